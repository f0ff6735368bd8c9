"""Chord symbols: the recognized chords, spelled for the key."""

from bisect import bisect_right

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.spelling import Key
from pianotrans.notation.engraving.chord_qualities import QUALITIES, ChordSymbol
from pianotrans.notation.engraving.chord_recognition import list_steps, recognize_chords
from pianotrans.notation.engraving.quantized_notes import QuantizedNotes
from pianotrans.notation.engraving.score import Measure

_LOWEST_NAME, _HIGHEST_NAME = -8, 12  # From F flat to B sharp: no double accidentals.
_WHITE_KEY_COST = 2  # In fifths, for F flat, C flat, E sharp and B sharp outside the key.


def find_chord_symbols(notes: QuantizedNotes, measures: list[Measure]) -> dict[int, ChordSymbol]:
    """The symbol at each tick where the chord changes. `notes` are at their written pitch."""
    steps = list_steps(
        [
            (
                x.downbeat_tick,
                x.first_offset,
                x.time_signature.bar_ticks,
                x.time_signature.beat_ticks,
            )
            for x in measures
        ]
    )
    first_step = max(bisect_right(steps["tick"], notes["onset_tick"][0]) - 1, 0)
    steps = steps[first_step : bisect_right(steps["tick"], notes["onset_tick"][-1]) + 1]
    starts, symbols = [measure.start_tick for measure in measures], dict[int, ChordSymbol]()
    for index, root, quality, bass in recognize_chords(notes, steps):
        tick = int(steps["tick"][index + _is_anticipated(notes, steps[index : index + 2])])
        key = measures[bisect_right(starts, tick) - 1].key
        if quality >= 0:
            symbols[tick] = spell_chord(root, quality, bass, key)
        elif symbols and tick < notes["onset_tick"][-1]:
            symbols[tick] = ChordSymbol()
    return symbols


def _is_anticipated(notes: QuantizedNotes, steps: NDArray) -> bool:
    """Whether the bass enters between two `steps` and is tied over a bar line at the second."""
    if len(steps) < 2 or steps["bar_offset"][1]:
        return False
    start, stop = np.searchsorted(notes["onset_tick"], steps["tick"] + np.array([0, 1]))
    if start == stop:
        return False
    bass = notes[start + notes["pitch"][start:stop].argmin()]
    is_tied = (
        bass["onset_tick"] + bass["sounding_ticks"] > steps["tick"][1] + steps["beat_ticks"][1]
    )
    return bool(steps["tick"][0] < bass["onset_tick"] < steps["tick"][1] and is_tied)


def spell_chord(root: int, quality_index: int, bass: int, key: Key) -> ChordSymbol:
    """Name the pitch classes `root` and `bass` so that the chord's notes are nearest to `key`."""
    quality, center = QUALITIES[quality_index], key.fifths + 2 + 0.7 * key.is_minor

    def select_name(pitch_class: int, target: float) -> int:
        def compute_cost(name: int) -> float:
            is_odd = not -6 <= name <= 10 and abs(name - center) > 3
            return abs(name - target) + _WHITE_KEY_COST * is_odd

        names = range(_LOWEST_NAME + (7 * pitch_class - _LOWEST_NAME) % 12, _HIGHEST_NAME + 1, 12)
        return min(names, key=compute_cost)

    root_name = select_name(root, center - sum(quality.fifths[:3]) / 3)
    members = (root_name + x for x in quality.fifths if 7 * (root_name + x) % 12 == bass)
    bass_name = root_name if bass == root else select_name(bass, next(members, center))
    return ChordSymbol(root_name, quality, bass_name)
