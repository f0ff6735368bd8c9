"""From performed notes to bars, beats and each note's onset in the score."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.music.notes import Notes, Pedal
from pianotrans.music.tempo_map import MetricGrid, TempoMap
from pianotrans.notation.meter import TICKS_PER_QUARTER, TimeSignature
from pianotrans.notation.rhythm.beat_tracking import track_beats
from pianotrans.notation.rhythm.given_beats import MAX_BEAT_ERROR_SEC
from pianotrans.notation.rhythm.grid import quantize_on_grid
from pianotrans.notation.rhythm.hints import RhythmHints
from pianotrans.notation.rhythm.ornaments import NoteRole, assign_roles, find_rolled_notes
from pianotrans.notation.rhythm.passage import Passage
from pianotrans.notation.rhythm.quantized_onsets import QuantizedOnsets
from pianotrans.runtime.errors import PianotransError, emit_warning

__all__ = ["BAR_DTYPE", "BEAT_DTYPE", "NoteRole", "Rhythm", "estimate_rhythm"]

_MAX_TEMPO_RATIO = 1.45  # A result that is further from a hint than this gives a warning.
_MAX_LEAD_SEC = 3.0  # A given beat can place an onset that follows it this closely.

BAR_DTYPE = np.dtype(
    [(name, "i8") for name in ("number", "start_tick", "tick_count", "numerator", "denominator")]
)
BEAT_DTYPE = np.dtype([("bar", "i8"), ("beat", "i8"), ("time_sec", "f8"), ("tick", "i8")])


@dataclass(frozen=True, eq=False)
class Rhythm:
    """The written onsets of a performance. Tick 0 is the start of the first bar as written.

    Attributes:
        onset_tick: (note_count,) in the order of the notes. No two written notes of one pitch
            share a tick, and an ornament has the tick of its main note.
        role: (note_count,) NoteRole.
        main_index: (note_count,) the main note of a GRACE or TRILL note, else the note itself.
        is_rolled: (note_count,) the note belongs to a rolled chord.
        bars: BAR_DTYPE rows up to the bar of the last onset. An upbeat is a short bar numbered 0.
        beats: BEAT_DTYPE rows from the first note to the last chord. Beat 1 is the downbeat.
        tempo_map: Quarter notes from tick 0 against seconds, through every written onset.
        is_from_grid: The MIDI file's own grid was kept.
        is_swung: The written eighths are played unequally, long then short.
        fermata_ticks: The onsets that are held well beyond their written value.
        alternatives: The next best readings, each as keywords for `notate`.
    """

    onset_tick: NDArray[np.int64]
    role: NDArray[np.int8]
    main_index: NDArray[np.int64]
    is_rolled: NDArray[np.bool_]
    bars: NDArray
    beats: NDArray
    tempo_map: TempoMap
    is_from_grid: bool = False
    is_swung: bool = False
    fermata_ticks: tuple[int, ...] = ()
    alternatives: tuple[dict[str, object], ...] = ()

    @property
    def time_signature(self) -> TimeSignature:
        """The signature of the most bars."""
        counts = Counter(self.bars[["numerator", "denominator"]].tolist())
        return TimeSignature(*counts.most_common(1)[0][0])

    @property
    def tempo_bpm(self) -> float:
        """The median tempo, in beats of `time_signature` a minute."""
        tick = self.beats["tick"][: max(len(self.beats) - 1, 1)]
        end_sec = self.convert_to_seconds(tick + self.time_signature.beat_ticks)
        return float(60 / np.median(end_sec - self.convert_to_seconds(tick)))

    def convert_to_ticks(self, time_sec: ArrayLike) -> NDArray[np.float64]:
        return self.tempo_map.to_quarters(time_sec) * TICKS_PER_QUARTER

    def convert_to_seconds(self, ticks: ArrayLike) -> NDArray[np.float64]:
        return self.tempo_map.to_seconds(np.divide(ticks, TICKS_PER_QUARTER))


def estimate_rhythm(
    notes: Notes, pedal: Pedal, *, grid: MetricGrid | None = None, **hint_values: Any
) -> Rhythm:
    """Find the bars, the beats and the written onsets of `notes`, which are in order of onset.

    Args:
        grid: The tempo map and signatures of the MIDI file, which are kept if `notes` follow them.
        hint_values: The fields of `RhythmHints`.
    """
    hints = RhythmHints(**hint_values)
    if not len(notes):
        raise PianotransError("cannot find beats: there are no notes")
    passage = Passage.from_notes(notes, pedal)
    on_grid = quantize_on_grid(notes, passage, grid, hints) if grid else None
    onsets = on_grid or track_beats(passage, hints)
    tick, role, main_index = assign_roles(notes, onsets.tick, onsets.ornament_probability)
    bars, skipped_ticks = _make_bars(onsets.signatures, tick, hints)
    if grid and on_grid and not onsets.is_swung:
        tempo_map = _shift_tempo_map(grid.tempo_map, notes, onsets.tick - skipped_ticks)
    else:
        tempo_map = _fit_tempo_map(notes, onsets, skipped_ticks)
    tick -= skipped_ticks
    rhythm = Rhythm(
        tick,
        role,
        main_index,
        find_rolled_notes(notes, tick, role),
        bars,
        _make_beats(bars, tick, tempo_map),
        tempo_map,
        on_grid is not None,
        onsets.is_swung,
        tuple(np.unique(tick[onsets.fermata_indices]).tolist()),
        onsets.alternatives,
    )
    _warn_of_unmet_hints(rhythm, hints)
    return rhythm


def _warn_of_unmet_hints(rhythm: Rhythm, hints: RhythmHints) -> None:
    """Hints can contradict each other or the notes. Given beats then take precedence."""
    beats, signature = rhythm.beats, rhythm.time_signature
    if len(beats) > 4 and hints.tempo_bpm:
        ratio = rhythm.tempo_bpm / hints.tempo_bpm
        if not 1 / _MAX_TEMPO_RATIO < ratio < _MAX_TEMPO_RATIO:
            emit_warning(
                f"tempo is {hints.tempo_bpm:g}, but the bars fit only {rhythm.tempo_bpm:.0f}"
            )
    if hints.upbeat_beats is not None and len(rhythm.bars) > 1:
        upbeat = (rhythm.bars["tick_count"][0] - rhythm.onset_tick.min()) / signature.beat_ticks
        error = abs(upbeat - hints.upbeat_beats) % signature.beat_count
        if min(error, signature.beat_count - error) > 0.1:
            emit_warning(f"upbeat_beats is {hints.upbeat_beats:g}, but only {upbeat:.3g} fits")
    if hints.beats is not None:
        time_sec = hints.beats["time_sec"][hints.beats["beat"] == 1]
        first_sec, last_sec = beats["time_sec"][[0, -1]] + [
            -MAX_BEAT_ERROR_SEC,
            MAX_BEAT_ERROR_SEC,
        ]
        if not (
            (hints.beats["time_sec"] > first_sec - _MAX_LEAD_SEC)
            & (hints.beats["time_sec"] < last_sec)
        ).any():
            emit_warning(f"beats has no time among the notes, which end at {last_sec:.1f} s")
        time_sec = time_sec[(time_sec > first_sec) & (time_sec < last_sec)]
        downbeat_sec = np.r_[-np.inf, beats["time_sec"][beats["beat"] == 1], np.inf]
        after = np.searchsorted(downbeat_sec, time_sec)
        error_sec = np.minimum(downbeat_sec[after] - time_sec, time_sec - downbeat_sec[after - 1])
        if len(missed := time_sec[error_sec > MAX_BEAT_ERROR_SEC]):
            emit_warning(f"beats: no bar can start at {missed[0]:g} s ({len(missed)} such in all)")


def _make_bars(
    signatures: list[TimeSignature], tick: NDArray, hints: RhythmHints
) -> tuple[NDArray, int]:
    """Return the bars that span `tick`, and the number of ticks before the first one."""
    bars = np.array(
        [(0, 0, x.bar_ticks, x.numerator, x.denominator) for x in signatures], BAR_DTYPE
    )
    bars["start_tick"] = np.cumsum(bars["tick_count"]) - bars["tick_count"]
    first, last = np.searchsorted(bars["start_tick"], [tick.min(), tick.max()], "right") - 1
    bars, signature = bars[first : last + 1], signatures[first]
    # A first note in the first half of its bar follows a rest; a later one starts an upbeat.
    rest_ticks = int(tick.min() - bars["start_tick"][0])
    is_upbeat = len(bars) > 1 and (
        2 * rest_ticks >= signature.bar_ticks or bool(hints.upbeat_beats)
    )
    unit_ticks = signature.beat_ticks // (3 if signature.is_compound else 2)
    cut_ticks = rest_ticks - rest_ticks % unit_ticks if is_upbeat else 0
    if (tick[tick < bars["start_tick"][0] + signature.bar_ticks] % 3).any():
        cut_ticks -= cut_ticks % signature.beat_ticks  # Keep a triplet whole.
    skipped_ticks = int(bars["start_tick"][0]) + cut_ticks
    bars["number"] = np.arange(len(bars)) + (cut_ticks == 0)
    bars["tick_count"][0] -= cut_ticks
    bars["start_tick"] = np.maximum(bars["start_tick"] - skipped_ticks, 0)
    return bars, skipped_ticks


def _fit_tempo_map(notes: Notes, onsets: QuantizedOnsets, skipped_ticks: int) -> TempoMap:
    is_anchor = onsets.ornament_probability <= 0.5
    silent_tick, silent_sec = onsets.silent_beats.T
    quarters = (np.r_[onsets.tick[is_anchor], silent_tick] - skipped_ticks) / TICKS_PER_QUARTER
    time_sec = np.r_[notes["onset_sec"][is_anchor], silent_sec]
    if np.ptp(quarters) == 0:
        quarters = np.r_[
            quarters, quarters[0] + onsets.signatures[0].beat_ticks / TICKS_PER_QUARTER
        ]
        time_sec = np.r_[time_sec, time_sec[-1] + onsets.period_sec]
    return TempoMap.from_anchors(quarters, time_sec)


def _shift_tempo_map(tempo_map: TempoMap, notes: Notes, tick: NDArray) -> TempoMap:
    """Move quarter 0 of the file's `tempo_map` to tick 0 of the score."""
    shift = np.median(tempo_map.to_quarters(notes["onset_sec"]) * TICKS_PER_QUARTER - tick)
    return TempoMap(tempo_map.quarters - np.round(shift) / TICKS_PER_QUARTER, tempo_map.times_sec)


def _make_beats(bars: NDArray, tick: NDArray, tempo_map: TempoMap) -> NDArray:
    rows = []
    for number, start_tick, tick_count, numerator, denominator in bars.tolist():
        signature = TimeSignature(numerator, denominator)
        downbeat_tick = start_tick + tick_count - signature.bar_ticks
        rows += [
            (number, index + 1, 0.0, downbeat_tick + index * signature.beat_ticks)
            for index in range(signature.beat_count)
        ]
    beats = np.array(rows, BEAT_DTYPE)
    beats["time_sec"] = tempo_map.to_seconds(beats["tick"] / TICKS_PER_QUARTER)
    stop = np.searchsorted(beats["tick"], tick.max(), "right")
    return beats[min(np.searchsorted(beats["tick"], tick.min()), stop - 1) : stop]
