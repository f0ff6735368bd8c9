"""Quantization of a MIDI file that was sequenced, or recorded to a metronome, on its own grid."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import Notes
from pianotrans.music.tempo import DEFAULT_BPM
from pianotrans.music.tempo_map import MetricGrid
from pianotrans.notation.meter import TICKS_PER_QUARTER, TimeSignature, is_valid_time_signature
from pianotrans.notation.rhythm.beat_classes import UNITS_PER_BEAT, list_phases
from pianotrans.notation.rhythm.hints import RhythmHints
from pianotrans.notation.rhythm.passage import Passage
from pianotrans.notation.rhythm.quantized_onsets import QuantizedOnsets

# Notes are on the grid if, for one of these divisions of a quarter note, the mean cosine of their
# phases exceeds both _MIN_COHERENCE and what chance gives for so few onsets.
_DIVISIONS = np.array([1, 2, 3, 4, 6, 8, 12, 24])
_MIN_COHERENCE = 0.45
_CHANCE_COHERENCE = 3.0  # Divided by the square root of the number of onsets.
_EXACT_COHERENCE = 0.995
# A sequenced file has nearly all onsets this close, in quarter notes, to one of these divisions.
_EXACT_DIVISIONS = np.array([5, 7, 10, 48])
_EXACT_TOLERANCE = 0.0025
# Playing at three quarters of the file's tempo is coherent too, but leaves most beats silent.
_MIN_STRUCK_BEAT_SHARE = 0.6
_MAX_TEMPO_RATIO = 1.15  # A tempo hint further than this from the file's tempo overrides the grid.
_MAX_BEAT_ERROR_TICKS = 12  # A given beat further than this from the file's does too.
_MAX_SILENCE_QUARTERS = 256  # So does a longer silence, which is then written as a few bars.
_SWING_PHASES = 0.56, 0.72  # Of a quarter note.
_MIN_SWUNG_COUNT, _MIN_SWUNG_SHARE = 8, 0.8  # Of the onsets between beats.
# The file's bar lines yield to others only if the ranking network's mean logit is this much higher.
_REBARRING_MARGIN = 4.0
_RATED_GROUP_COUNTS = 24, 400
_MIN_DEVIATION_TICKS = 0.6
_MAX_BAR_COUNT = 100_000
_COMMON_TIME = TimeSignature(4, 4)
Changes = dict[int, TimeSignature]  # By tick.


def quantize_on_grid(
    notes: Notes, passage: Passage, grid: MetricGrid, hints: RhythmHints
) -> QuantizedOnsets | None:
    """Return None if `notes` do not follow `grid`, or if the hints contradict it."""
    quarters = grid.tempo_map.to_quarters(notes["onset_sec"])
    changes = _read_changes(grid)
    signatures = [hints.time_signature] if hints.time_signature else [*changes.values()]
    is_swung = hints.swing is not False and all(
        x.beat_ticks >= 48 and not x.is_compound for x in signatures
    )
    midpoint = _measure_swing(quarters, bool(hints.swing)) if is_swung else None
    if midpoint:
        quarters = quarters // 1 + np.interp(quarters % 1, (0, midpoint, 1), (0, 0.5, 1))
    if not _is_on_grid(quarters, grid, signatures[-1]):
        return None
    exact = quarters * TICKS_PER_QUARTER
    changes = _choose_bar_lines(changes, exact, passage, grid, hints)
    starts, signatures = _list_bars(changes, exact.max())
    if len(starts) > _MAX_BAR_COUNT or not _has_given_beats(starts, signatures, grid, hints):
        return None
    bar = np.maximum(np.searchsorted(starts, exact, "right") - 1, 0)
    beat_ticks = np.array([signature.beat_ticks for signature in signatures])[bar]
    beat_start_sec, beat_end_sec = (
        grid.tempo_map.to_seconds(quarters + x) for x in (0, beat_ticks / TICKS_PER_QUARTER)
    )
    period_sec = float(np.median(beat_end_sec - beat_start_sec))
    if hints.tempo_bpm and abs(np.log(hints.tempo_bpm * period_sec / 60)) > np.log(
        _MAX_TEMPO_RATIO
    ):
        return None
    tick = np.empty(len(notes), np.int64)
    for signature in {x.beat_ticks: x for x in signatures}.values():
        rows = beat_ticks == signature.beat_ticks
        if rows.any():
            start = starts[bar[rows]]
            tick[rows] = start + _round_offsets(
                exact[rows] - start, signature, hints.min_note_value
            )
    first, last = np.searchsorted(starts, [tick.min(), tick.max()], "right") - 1
    signatures = signatures[first : last + 1]
    is_upbeat = len(set(signatures[:3])) == 2 and signatures[1:2] == signatures[2:3]
    missing_ticks = max(signatures[1].bar_ticks - signatures[0].bar_ticks, 0) if is_upbeat else 0
    if missing_ticks:  # Notation programs export an upbeat as a bar with a shorter signature.
        signatures[0] = signatures[1]
    tick += missing_ticks - starts[first]
    return QuantizedOnsets(
        tick, np.zeros(len(notes)), signatures, period_sec, bool(midpoint or hints.swing)
    )


def _read_changes(grid: MetricGrid) -> Changes:
    return {0: _COMMON_TIME} | {
        round(quarter * TICKS_PER_QUARTER): TimeSignature(numerator, denominator)
        for quarter, numerator, denominator in grid.time_signatures
        if is_valid_time_signature(numerator, denominator)
    }


def _measure_swing(quarters: NDArray, is_given: bool) -> float | None:
    """Return the phase of the swung eighths, or None if the off-beats are not swung."""
    phase = np.unique(quarters.round(2)) % 1
    phase = phase[(phase > 0.15) & (phase < 0.85)]
    swung = phase[(phase > _SWING_PHASES[0]) & (phase < _SWING_PHASES[1] + 0.05 * is_given)]
    min_count = (
        max(len(phase) / 3, 1) if is_given else max(_MIN_SWUNG_SHARE * len(phase), _MIN_SWUNG_COUNT)
    )
    return float(np.median(swung)) if len(swung) >= min_count else None


def _is_on_grid(quarters: NDArray, grid: MetricGrid, signature: TimeSignature) -> bool:
    if np.diff(quarters).max(initial=0) > _MAX_SILENCE_QUARTERS:
        return False
    scaled = quarters[:, None] * _EXACT_DIVISIONS
    is_exact = (abs(scaled - scaled.round()) < _EXACT_TOLERANCE * _EXACT_DIVISIONS).any(axis=1)
    onset_count = len(np.unique(np.round(quarters * 8)))
    is_sequenced = is_exact.mean() > 0.95 and onset_count > 8
    coherence = np.cos(2 * np.pi * quarters[:, None] * _DIVISIONS).mean(axis=0).max()
    threshold = np.clip(_CHANCE_COHERENCE / np.sqrt(onset_count), _MIN_COHERENCE, _EXACT_COHERENCE)
    if coherence <= threshold and not is_sequenced:
        return False
    # A grid that is shifted against the music has few onsets on its eighth notes.
    counts = np.bincount(np.round(quarters * 12).astype(int) % 6)
    beat, phase = np.divmod(quarters * TICKS_PER_QUARTER + 6, min(signature.beat_ticks, 72))
    struck_share = len(np.unique(beat[phase < 12])) / len(np.unique(beat))
    bpm = 60 * np.diff(grid.tempo_map.quarters) / np.diff(grid.tempo_map.times_sec)
    has_own_tempo = is_exact.all() and not np.allclose(bpm, DEFAULT_BPM)
    return counts[0] >= 0.7 * counts.max() and (
        has_own_tempo or struck_share >= _MIN_STRUCK_BEAT_SHARE
    )


def _choose_bar_lines(
    changes: Changes, exact: NDArray, passage: Passage, grid: MetricGrid, hints: RhythmHints
) -> Changes:
    """Return the file's `changes`, or those of the hints or of a clearly better reading."""
    opening = changes[max(x for x in changes if x <= max(exact[0], 0) + 4 * TICKS_PER_QUARTER)]
    signature = hints.time_signature or opening
    downbeat = None
    if hints.upbeat_beats is not None:
        downbeat = exact[0] + hints.upbeat_beats * signature.beat_ticks
    elif hints.beats is not None and not _has_given_beats(
        *_list_bars(changes, exact.max()), grid, hints
    ):
        time_sec, beat, _ = hints.beats[0].item()
        downbeat = (
            TICKS_PER_QUARTER * grid.tempo_map.to_quarters(time_sec)
            - (beat - 1) * signature.beat_ticks
        )
        downbeat = 24 * np.round(downbeat / 24)
    if downbeat is not None:
        return {
            6 * round(float(downbeat) / 6) % signature.bar_ticks - signature.bar_ticks: signature
        }
    is_restated = signature != opening
    if (len(set(changes.values())) > 1 and not hints.time_signature) or (
        hints.beats is not None and not is_restated
    ):
        return changes
    origin = min(x for x in changes if changes[x] == opening) % opening.bar_ticks
    candidates = [(signature, origin)]
    # A file whose first note is at its very start may have lost the rests before an upbeat.
    if is_restated or exact[0] < 3:
        step = signature.beat_ticks // (3 if signature.is_compound else 2)
        candidates += [
            (signature, x) for x in range(0, signature.bar_ticks, step)[:16] if x != origin
        ]
    if signature == _COMMON_TIME and not hints.time_signature:  # The default of every sequencer.
        candidates += [(TimeSignature(3, 4), x) for x in (0, 48, 96)]
    low, high = _RATED_GROUP_COUNTS
    if len(candidates) > 1 and len(passage) >= low:
        logits = _rate_bar_lines(passage.select(slice(high)), exact, candidates)
        logits[0] += _REBARRING_MARGIN / (4 if is_restated else 1)
        signature, origin = candidates[logits.argmax()]
    return {origin - signature.bar_ticks: signature}


def _rate_bar_lines(
    passage: Passage, exact: NDArray, candidates: list[tuple[TimeSignature, int]]
) -> NDArray:
    """Return the ranking network's score for each pair of a signature and a downbeat's tick."""
    readings = []
    for signature, origin in candidates:
        beat, phase = np.divmod(
            exact[passage.groups.starts] - origin + signature.bar_ticks, signature.beat_ticks
        )
        phases = np.r_[list_phases(signature.is_compound), UNITS_PER_BEAT]
        errors = abs(phase[:, None] * UNITS_PER_BEAT / signature.beat_ticks - phases)
        unit = (
            beat.astype(int) * UNITS_PER_BEAT
            + phases[(errors + 4 * (phases % 12 > 0)).argmin(axis=1)]
        )
        unit = np.maximum.accumulate(unit)
        bar_units = signature.beat_count * UNITS_PER_BEAT
        readings.append((signature, unit - unit[0] // bar_units * bar_units, unit % bar_units))
    return passage.rate_readings(readings)


def _has_given_beats(
    starts: NDArray, signatures: list[TimeSignature], grid: MetricGrid, hints: RhythmHints
) -> bool:
    """Whether each given beat is that beat of one of the bars, and no two taps skip a bar."""
    if hints.beats is None:
        return True
    tick = grid.tempo_map.to_quarters(hints.beats["time_sec"]) * TICKS_PER_QUARTER
    bar = np.maximum(np.searchsorted(starts, tick + _MAX_BEAT_ERROR_TICKS, "right") - 1, 0)
    offset = (hints.beats["beat"] - 1) * np.array([x.beat_ticks for x in signatures])[bar]
    bar_steps = np.diff(bar)
    is_regular_skip = len(bar_steps) > 4 and np.median(bar_steps) > 1
    return not is_regular_skip and bool(
        (abs(tick - starts[bar] - offset) <= _MAX_BEAT_ERROR_TICKS).all()
    )


def _list_bars(changes: Changes, last_tick: float) -> tuple[NDArray, list[TimeSignature]]:
    """Return the start and the signature of each bar, to beyond `last_tick`."""
    pending = sorted(changes.items(), key=lambda change: -change[0])
    start, signature = pending.pop()
    starts: list[int] = []
    signatures = []
    while start <= last_tick + 4 * TICKS_PER_QUARTER and len(starts) <= _MAX_BAR_COUNT:
        while pending and pending[-1][0] <= start:
            signature = pending.pop()[1]
        bar = signature
        if pending and pending[-1][0] < start + signature.bar_ticks:  # The change cuts this bar.
            for denominator in (32, 16, 8, signature.denominator):
                numerator, rest = divmod(
                    (pending[-1][0] - start) * denominator, 4 * TICKS_PER_QUARTER
                )
                if not rest and is_valid_time_signature(numerator, denominator):
                    bar = TimeSignature(numerator, denominator)
        starts.append(start)
        signatures.append(bar)
        start += bar.bar_ticks
    return np.array(starts), signatures


def _round_offsets(exact: NDArray, signature: TimeSignature, min_note_value: int | None) -> NDArray:
    """Round ticks from a bar line to the most probable writable ones.

    Timing errors are Gaussian. Their size and the prior over positions in the beat are fitted to
    the file, so exact input is kept and loose playing is simplified.
    """
    beat_ticks = signature.beat_ticks
    beat, offset = np.divmod(np.maximum(exact, 0), beat_ticks)
    candidates = np.array([*signature.list_beat_offsets(min_note_value), beat_ticks])
    squared_errors = (offset[:, None] - candidates).astype(np.float32) ** 2
    simplicity = (np.gcd(candidates, beat_ticks) / beat_ticks) ** 2
    prior, variance = simplicity, 4.0
    for _ in range(4):
        choice = (np.log(prior) - squared_errors / (2 * variance)).argmax(axis=1)
        chosen_errors = squared_errors[np.arange(len(choice)), choice]
        variance = max(np.median(chosen_errors) / 0.45, _MIN_DEVIATION_TICKS**2)
        prior = simplicity + np.bincount(choice, minlength=len(candidates)) / len(choice)
    return beat.astype(int) * beat_ticks + candidates[choice]
