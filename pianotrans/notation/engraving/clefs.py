"""Clefs and octave signs: few changes, and few ledger lines."""

import numpy as np

from pianotrans.notation.engraving.score import Mark, Measure
from pianotrans.runtime.viterbi import decode_viterbi

# (clef, octave shift), and the MIDI pitch on the middle line under each.
_STATES = (("treble", ""), ("bass", ""), ("treble", "down"), ("bass", "up"))
_MIDDLE_PITCHES = np.array([71, 50, 83, 38])
# Semitones from the middle line that cost nothing: three ledger lines on the staff's outer side,
# and two on the side of the other staff. Rows are hands.
_FREE_ABOVE = np.array([[17, 14, 17, 14], [12, 15, 12, 15]])
_FREE_BELOW = np.array([[15, 12, 15, 12], [14, 19, 14, 19]])
_CHORD_COSTS = np.array([[0, 0.6, 0.8, 50], [0.3, 0, 4, 3]])  # Of each chord in each state.
_CHANGE_COST, _MID_BAR_CHANGE_COST, _TIED_CHANGE_COST = 7.0, 10.0, 25.0
_LOW_PITCH = 58  # A single staff with a lower median is the left hand's.
_LEDGER_SEMITONES = 3.5  # A chord costs the square of its extra ledger lines.


def add_clefs(measures: list[Measure]) -> None:
    """Append clef and octave marks. A measure with one voice may also change them on a beat."""
    staff_count = len(measures[0].voices)
    for staff in range(staff_count):
        segments, chords = _list_segments(measures, staff)
        is_low = staff_count == 1 and np.median([pitch for _, pitch, _ in chords]) < _LOW_PITCH
        hand = int(staff or is_low)
        segment, lowest, highest = np.array(chords, int).reshape(-1, 3).T[:, :, None]
        above = np.maximum(highest - _MIDDLE_PITCHES - _FREE_ABOVE[hand], 0)
        below = np.maximum(_MIDDLE_PITCHES - lowest - _FREE_BELOW[hand], 0)
        chord_costs = ((above + below) / _LEDGER_SEMITONES + 0.5) ** 2 * (above + below > 0)
        costs = np.zeros((len(segments), len(_STATES)))
        np.add.at(costs, segment[:, 0], chord_costs + _CHORD_COSTS[hand])
        is_silent = np.bincount(segment[:, 0], minlength=len(segments)) == 0
        costs[is_silent] = 1e-3 * _CHORD_COSTS[hand]
        costs[is_silent, 2:] = np.inf  # An octave sign needs a note to start and end on.
        costs[0] += _CHANGE_COST / 2 * (np.arange(len(_STATES)) != hand)
        path = decode_viterbi(costs, [_get_change_cost(*x, staff) for x in segments])
        _append_marks(segments, [_STATES[state] for state in path], staff)


def _get_change_cost(measure: Measure, offset: int, staff: int) -> float:
    if offset > measure.first_offset:
        return _MID_BAR_CHANGE_COST
    is_tied = any(symbols[0].stops_tie for symbols in measure.voices[staff].values())
    return _TIED_CHANGE_COST if is_tied else _CHANGE_COST


def _list_segments(
    measures: list[Measure], staff: int
) -> tuple[list[tuple[Measure, int]], list[tuple[int, int, int]]]:
    """(measure, offset) where a change may stand, and each chord's (segment, lowest, highest)."""
    segments, chords = [], []
    for measure in measures:
        segments.append((measure, measure.first_offset))
        voices = measure.voices[staff]
        for symbols in voices.values():
            has_notes = False
            for symbol in symbols:
                if not symbol.noteheads:
                    continue
                is_on_beat = symbol.value.offset % measure.time_signature.beat_ticks == 0
                starts_beam = symbol.beams[:1] in ((), ("begin",))
                is_attack = not (symbol.stops_tie or symbol.grace_notes)
                if len(voices) == 1 and has_notes and is_on_beat and starts_beam and is_attack:
                    segments.append((measure, symbol.value.offset))
                lowest, highest = (symbol.noteheads[i].pitch.pitch for i in (0, -1))
                chords.append((len(segments) - 1, lowest, highest))
                has_notes = True
    return segments, chords


def _append_marks(
    segments: list[tuple[Measure, int]], states: list[tuple[str, str]], staff: int
) -> None:
    previous_clef = previous_shift = ""
    for index, ((measure, offset), (clef, shift)) in enumerate(zip(segments, states, strict=True)):
        if clef != previous_clef:
            measure.marks.append(Mark(clef, offset, staff))
        if shift and shift != previous_shift:
            measure.marks.append(Mark("octave_start", offset, staff, shift))
        if shift and states[index + 1 : index + 2] != [(clef, shift)]:
            following = segments[min(index + 1, len(segments) - 1)]
            is_inside = following[0] is measure and following[1] > offset
            end = following[1] if is_inside else measure.time_signature.bar_ticks
            measure.marks.append(Mark("octave_stop", end, staff))
        previous_clef, previous_shift = clef, shift
