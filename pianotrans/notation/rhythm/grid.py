"""Quantization of a MIDI file that was sequenced, or recorded to a metronome, on its own grid."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import Notes
from pianotrans.music.tempo_map import MetricGrid
from pianotrans.notation.meter import TICKS_PER_QUARTER, TimeSignature, is_valid_time_signature
from pianotrans.notation.rhythm.quantized_onsets import QuantizedOnsets, RhythmHints

# Notes are on the grid if, for one of these divisions of a quarter note, the mean cosine of their
# phases exceeds both _MIN_COHERENCE and what chance gives for so few onsets.
_DIVISIONS = np.array([1, 2, 3, 4, 6, 8, 12, 24])
_MIN_COHERENCE = 0.45
_CHANCE_COHERENCE = 3.0  # Divided by the square root of the number of onsets.
_EXACT_COHERENCE = 0.995
_MAX_TEMPO_RATIO = 1.4  # A tempo hint further than this from the file's tempo overrides the grid.
_MIN_DEVIATION_TICKS = 0.6
_MAX_BAR_COUNT = 100_000


def quantize_on_grid(notes: Notes, grid: MetricGrid, hints: RhythmHints) -> QuantizedOnsets | None:
    """Return None if `notes` do not follow `grid`, or if the tempo hint contradicts it."""
    exact = grid.tempo_map.to_quarters(notes["onset_sec"]) * TICKS_PER_QUARTER
    if not _is_on_grid(exact):
        return None
    starts, signatures = _list_bars(grid, hints, exact.min(), exact.max())
    if len(starts) > _MAX_BAR_COUNT:
        return None
    bar = np.maximum(np.searchsorted(starts, exact, "right") - 1, 0)
    beat_ticks = np.array([signature.beat_ticks for signature in signatures])[bar]
    beat_end_sec = grid.tempo_map.to_seconds((exact + beat_ticks) / TICKS_PER_QUARTER)
    period_sec = float(np.median(beat_end_sec - notes["onset_sec"]))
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
    return QuantizedOnsets(
        tick - starts[first] + missing_ticks, np.zeros(len(notes)), signatures, period_sec
    )


def _is_on_grid(exact_ticks: NDArray) -> bool:
    quarters = exact_ticks / TICKS_PER_QUARTER
    onset_count = len(np.unique(np.round(quarters * 8)))
    coherence = np.cos(2 * np.pi * quarters[:, None] * _DIVISIONS).mean(axis=0).max()
    threshold = np.clip(_CHANCE_COHERENCE / np.sqrt(onset_count), _MIN_COHERENCE, _EXACT_COHERENCE)
    # A grid that is shifted against the music has few onsets on its eighth notes.
    counts = np.bincount(np.round(quarters * 12).astype(int) % 6)
    return bool(coherence > threshold and counts[0] >= 0.7 * counts.max())


def _list_bars(
    grid: MetricGrid, hints: RhythmHints, first_tick: float, last_tick: float
) -> tuple[NDArray, list[TimeSignature]]:
    """Return the start and the signature of each bar, to beyond `last_tick`."""
    changes = {0: TimeSignature(4, 4)}
    for quarter, numerator, denominator in grid.time_signatures:
        if is_valid_time_signature(numerator, denominator):
            changes[round(quarter * TICKS_PER_QUARTER)] = TimeSignature(numerator, denominator)
    if hints.time_signature and hints.time_signature not in changes.values():
        changes = {0: hints.time_signature}
    if hints.upbeat_beats is not None:
        signature = (
            hints.time_signature
            or changes[max(x for x in changes if x <= max(first_tick, 0) + 4 * TICKS_PER_QUARTER)]
        )
        downbeat = 6 * round((first_tick + hints.upbeat_beats * signature.beat_ticks) / 6)
        changes = {downbeat - signature.bar_ticks: signature}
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
