"""Tempo, dynamics, pedal and staccato marks, chord symbols and note names."""

from bisect import bisect_right
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.dynamics import MEAN_VELOCITIES
from pianotrans.music.notes import Notes, Pedal
from pianotrans.notation.engraving.chord_qualities import ChordSymbol
from pianotrans.notation.engraving.quantized_notes import QuantizedNotes, group_chords
from pianotrans.notation.engraving.score import Mark, Measure
from pianotrans.notation.engraving.staves import UPPER_STAFF
from pianotrans.notation.meter import TICKS_PER_QUARTER
from pianotrans.notation.rhythm.estimation import Rhythm
from pianotrans.runtime.viterbi import decode_viterbi

_DYNAMIC_STEP = MEAN_VELOCITIES["p"] - MEAN_VELOCITIES["pp"]
# MIDI instruments differ in their velocity scale, so a file's mean moves part of the way to this.
_TYPICAL_VELOCITY, _LEVEL_SHRINKAGE = 60, 0.5
_DYNAMIC_CHANGE_SEC = 5.0  # A new level must make up for this long an error of one level.
_TEMPO_TOLERANCE = 0.2  # In log tempo. Rubato stays within it.
_TEMPO_CHANGE_SEC = 20.0  # A new tempo must make up for this long an error of the tolerance.
# A press is marked if it lasts this long and this share of a bar. Shorter ones only join notes.
_MIN_PEDAL_SEC, _MIN_PEDAL_BARS = 0.9, 0.45
_MAX_UNMARKED_PEDAL_SHARE = 0.3  # Above this, "con Ped." stands for all but the longest presses.
_LONG_PEDAL_BARS = 1.6
# A transcribed press is audible if this many pairs of a released and a later note sound together
# for this long. The pedal was used if such presses have this share of its time.
_MIN_BLEND_COUNT, _MIN_BLEND_SEC, _MIN_AUDIBLE_SHARE = 2, 0.2, 0.35
_MIN_SUSTAIN_SEC = 0.1  # A note that sounds this long after its release is held by the pedal.
# Upper limits on how long a key is held: in seconds, and as a share of the written value.
_STACCATO_SEC, _STACCATO_SHARE, _DETACHED_SHARE = 0.14, 0.4, 0.6


def add_tempo_marks(measures: list[Measure], rhythm: Rhythm) -> None:
    """A metronome mark at the start, and wherever the tempo or the beat changes for long."""
    edges = np.array([*(measure.start_tick for measure in measures), measures[-1].end_tick])
    beat_ticks = np.array([measure.time_signature.beat_ticks for measure in measures])
    duration_sec = np.diff(rhythm.convert_to_seconds(edges))
    log_bpm = np.log(60 * np.diff(edges) / beat_ticks / duration_sec)
    levels = np.arange(log_bpm.min(), log_bpm.max() + 0.05, 0.05)
    costs = np.minimum(((log_bpm[:, None] - levels) / _TEMPO_TOLERANCE) ** 2, 2)
    weight = np.minimum(duration_sec, np.median(duration_sec))  # A fermata is no slow passage.
    path = decode_viterbi(costs * weight[:, None], _TEMPO_CHANGE_SEC)
    for _, grouped in groupby(range(len(measures)), lambda i: (path[i], beat_ticks[i])):
        rows = list(grouped)
        is_whole_piece = len(rows) == len(measures)
        bpm = rhythm.tempo_bpm if is_whole_piece else np.exp(np.median(log_bpm[rows]))
        first = measures[rows[0]]
        first.marks.append(Mark("tempo", first.first_offset, UPPER_STAFF, f"{max(bpm, 1):.0f}"))
    if rhythm.is_swung:
        measures[0].marks.append(Mark("style", measures[0].first_offset, UPPER_STAFF, "Swing"))


def add_chord_marks(measures: list[Measure], symbols: dict[int, ChordSymbol]) -> None:
    starts = [measure.start_tick for measure in measures]
    for tick, symbol in symbols.items():
        measure = measures[bisect_right(starts, tick) - 1]
        measure.marks.append(Mark("chord", tick - measure.downbeat_tick, UPPER_STAFF, chord=symbol))


def add_note_names(measures: list[Measure]) -> None:
    """The notes that start together on a staff get successive lines of text, the highest first."""
    for voices in (voices for measure in measures for voices in measure.voices):
        heads = [
            (symbol.value.offset, -head.pitch.pitch, head)
            for symbols in voices.values()
            for symbol in symbols
            for head in symbol.noteheads
            if not symbol.stops_tie
        ]
        for _, group in groupby(sorted(heads, key=lambda x: x[:2]), lambda x: x[0]):
            for line, (_, _, head) in enumerate(group, 1):
                head.name_line = line


def add_dynamic_marks(
    measures: list[Measure], notes: Notes, onset_tick: NDArray, is_transcription: bool
) -> None:
    """Marks from the velocities, unless they are unknown or all equal."""
    if not np.ptp(notes["velocity"]):
        return
    order = np.argsort(onset_tick, kind="stable")
    ticks, time_sec = onset_tick[order], notes["onset_sec"][order]
    bar = np.searchsorted([measure.start_tick for measure in measures], ticks, "right") - 1
    bars, bar_first, bar_index = np.unique(bar, return_index=True, return_inverse=True)
    velocity = np.bincount(bar_index, notes["velocity"][order]) / np.bincount(bar_index)
    if not is_transcription:
        velocity -= _LEVEL_SHRINKAGE * (velocity.mean() - _TYPICAL_VELOCITY)
    error = (velocity[:, None] - list(MEAN_VELOCITIES.values())) / _DYNAMIC_STEP
    duration_sec = np.clip(np.diff(time_sec[bar_first], append=time_sec[-1] + 1), 0, 3)
    path = decode_viterbi(error**2 * duration_sec[:, None], _DYNAMIC_CHANGE_SEC)
    for row in np.flatnonzero(np.diff(path, prepend=-1)):
        measure, name = measures[bars[row]], list(MEAN_VELOCITIES)[path[row]]
        offset = int(ticks[bar_first[row]]) - measure.downbeat_tick
        measure.marks.append(Mark("dynamic", offset, UPPER_STAFF, name))


def add_pedal_marks(
    measures: list[Measure], notes: Notes, pedal: Pedal, rhythm: Rhythm, is_transcription: bool
) -> None:
    """A bracket from the first chord that each long press holds, to its release."""
    pedal = _select_audible_presses(notes, pedal) if is_transcription else pedal
    starts = [measure.start_tick for measure in measures]

    def append_mark(kind: str, tick: int, value: str = "") -> None:
        measure = measures[bisect_right(starts, tick) - 1]
        measure.marks.append(
            Mark(kind, tick - measure.downbeat_tick, len(measure.voices) - 1, value)
        )

    onsets, end_tick = np.unique(rhythm.onset_tick), measures[-1].end_tick
    down, up = (rhythm.convert_to_ticks(pedal[name]) for name in ("down_sec", "up_sec"))
    # The foot follows the hands: it lifts at a new chord and presses again just after.
    first = np.maximum(np.searchsorted(onsets, down + 3, "right") - 1, 0)
    following = onsets.take(first + 1, mode="clip")
    first += (following > down) & (following - down < (down - onsets[first]) / 3)
    is_strong = (onsets - np.array(starts)[np.searchsorted(starts, onsets, "right") - 1]) == 0
    first -= (first > 0) & is_strong[first - 1] & (down - onsets[first - 1] < TICKS_PER_QUARTER)
    start = onsets[first]
    edges = np.r_[onsets, end_tick]
    stop = edges[np.rint(np.interp(up - 3, edges, np.arange(len(edges)))).astype(int)]
    stop = np.minimum(stop, np.r_[start[1:], end_tick][: len(start)])

    bar_ticks, length = rhythm.time_signature.bar_ticks, np.maximum(stop - start, 0)
    tick_sec = 60 / rhythm.tempo_bpm / rhythm.time_signature.beat_ticks
    is_marked = length * tick_sec >= _MIN_PEDAL_SEC  # At one tempo, so that equal spans look alike.
    is_marked &= length >= _MIN_PEDAL_BARS * bar_ticks
    if length[~is_marked].sum() > _MAX_UNMARKED_PEDAL_SHARE * end_tick:
        append_mark("words", int(start[0]), "con Ped.")
        is_marked &= (length >= _LONG_PEDAL_BARS * bar_ticks) & (start > start[0] + bar_ticks)
    for first_tick, stop_tick in np.c_[start, stop][is_marked].tolist():
        append_mark("pedal_start", first_tick)
        append_mark("pedal_stop", max(stop_tick - 6, first_tick + 1))


def _select_audible_presses(notes: Notes, pedal: Pedal) -> Pedal:
    """The presses that hold released notes over later ones. Legato sounds like the others.

    If few presses do, the pedal was not used.
    """
    onset_sec = notes["onset_sec"]
    release_sec, end_sec = onset_sec + notes["duration_sec"], onset_sec + notes["sounding_sec"]
    first, stop = np.searchsorted(onset_sec, [release_sec, end_sec - _MIN_BLEND_SEC])
    press = np.searchsorted(pedal["down_sec"], release_sec, "right")
    blend_counts = np.bincount(press, np.maximum(stop - first, 0), len(pedal) + 1)[1:]
    is_audible = blend_counts >= _MIN_BLEND_COUNT
    duration_sec = pedal["up_sec"] - pedal["down_sec"]
    is_used = duration_sec[is_audible].sum() >= _MIN_AUDIBLE_SHARE * duration_sec.sum()
    return pedal[is_audible & is_used]


def find_staccato_notes(notes: QuantizedNotes, duration_ticks: NDArray) -> NDArray[np.bool_]:
    """The detached eighths and quarters of one staff, in bars where most of them are very short."""
    is_sustained = notes["sounding_sec"] > notes["duration_sec"] + _MIN_SUSTAIN_SEC
    is_eligible = np.isin(duration_ticks, (TICKS_PER_QUARTER // 2, TICKS_PER_QUARTER))
    share = np.where(is_sustained, 1, notes["held_ticks"] / duration_ticks)
    is_short = is_eligible & (share < _STACCATO_SHARE) & (notes["duration_sec"] < _STACCATO_SEC)
    bar = np.unique(notes["onset_tick"] - notes["bar_offset"], return_inverse=True)[1]
    chord, first, _ = group_chords(notes["onset_tick"])
    weight = 1 / np.bincount(chord)[chord]
    short_count, eligible_count = (np.bincount(bar, x * weight) for x in (is_short, is_eligible))
    is_staccato_bar = (short_count > 1.5) & (short_count >= 0.5 * eligible_count)
    is_detached = np.logical_and.reduceat(is_eligible & (share < _DETACHED_SHARE), first)
    return is_staccato_bar[bar] & is_detached[chord]
