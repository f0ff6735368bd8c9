"""The pitches and time ranges in which ornament signs and invisible notes allow further notes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from pianotrans.formats.musicxml.written_note import POSITION_DECIMALS, WrittenNote

# Each neighbour is a semitone or a tone away, since editions often leave its accidental implied.
_UPPER, _LOWER = (0, 1, 2), (0, -1, -2)
_BOTH = (*_UPPER, *_LOWER)
_INTERVALS = {
    "tremolo": (0,),
    "mordent": _LOWER,
    "inverted-mordent": _UPPER,
    **dict.fromkeys(("trill-mark", "wavy-line", "shake", "schleifer", "haydn"), _BOTH),
    **dict.fromkeys(("turn", "inverted-turn", "delayed-turn", "delayed-inverted-turn"), _BOTH),
    **dict.fromkeys(("vertical-turn", "inverted-vertical-turn"), _BOTH),
}
_TREMOLO_STROKE_QUARTERS = 0.125

_Chord = list[WrittenNote]


def expand_ornaments(notes: list[WrittenNote]) -> list[tuple]:
    """Return ORNAMENT_DTYPE rows, and move the second chord of each tremolo to its first strike."""
    voices: dict[int, list[_Chord]] = defaultdict(list)
    for note in notes:
        chords = voices[note.voice]
        if note.is_chord_member and chords:
            chords[-1].append(note)
        else:
            chords.append([note])
    rows = [
        _make_row(note, note.pitch, note.onset, note.end) for note in notes if not note.is_visible
    ]
    for chords in voices.values():
        rows += _expand_signs(chords)
        for first, second in pairwise(chords):
            marks = _get_marks(first)
            if ("glissando", "start") in marks:
                rows += _expand_glissando(first, second)
            if ("tremolo", "start") in marks and ("tremolo", "stop") in _get_marks(second):
                rows += _expand_tremolo(first, second)
    return [row for row in rows if 0 <= row[2] < 128]


def _make_row(note: WrittenNote, pitch: int, onset: float, end: float) -> tuple:
    onset, duration = round(onset, POSITION_DECIMALS), round(end - onset, POSITION_DECIMALS)
    return onset, duration, pitch, note.staff, note.part_index


def _get_marks(notes: Iterable[WrittenNote]) -> set:
    return set().union(*(note.marks for note in notes))


def _expand_signs(chords: list[_Chord]) -> Iterator[tuple]:
    """A sign applies to its whole chord, and a wavy line to each chord up to its stop."""
    chord_marks = list(map(_get_marks, chords))
    line_start = None
    for index, marks in enumerate(chord_marks):
        if ("wavy-line", "stop") in marks and line_start is not None:
            for inner_marks in chord_marks[line_start:index]:
                inner_marks.add("wavy-line")
            line_start = None
        elif ("wavy-line", "start") in marks:
            line_start = None if ("wavy-line", "stop") in marks else index
    for chord, marks in zip(chords, chord_marks, strict=True):
        for interval in {x for mark in marks for x in _INTERVALS.get(mark, ())}:
            yield from (_make_row(x, x.pitch + interval, x.onset, x.end) for x in chord)


def _expand_glissando(first: _Chord, second: _Chord) -> Iterator[tuple]:
    pitches = [note.pitch for note in (*first, *second)]
    onset, end = first[0].onset, max(first[0].end, second[0].onset)
    for pitch in range(max(min(pitches) + 1, 0), min(max(pitches), 128)):
        yield _make_row(first[0], pitch, onset, end)


def _expand_tremolo(first: _Chord, second: _Chord) -> Iterator[tuple]:
    """The file writes the chords in succession, but they alternate over both durations."""
    onset, end = first[0].onset, second[0].end
    for note in second:
        note.onset = min(note.onset, onset + _TREMOLO_STROKE_QUARTERS)
    yield from (_make_row(note, note.pitch, onset, end) for note in (*first, *second))
