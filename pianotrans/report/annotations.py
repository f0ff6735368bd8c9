"""Bars, note names and mistakes for the page: from the score, or else estimated from the notes."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.mistake_text import describe_mistake
from pianotrans.api.alignment import Alignment
from pianotrans.api.performance import Performance
from pianotrans.api.sheet_music import notate
from pianotrans.music.spelling import C_MAJOR, Key, SpelledPitch
from pianotrans.music.tables import make_table
from pianotrans.runtime.errors import collect_warnings

_LOWEST_WRITTEN_PITCH = 12  # `notate` names a lower note an octave higher.


class Annotations(NamedTuple):
    """The written view of a performance.

    Attributes:
        bars: start_sec, bar, pass and tempo_bpm of each bar, in performed order.
        beats_sec: The time of each beat.
        keys: Rows of (start time, key), in order. There is at least one.
        names, locations: For each note, its spelling and its bar and beat, or "" if unknown.
    """

    bars: NDArray[np.void]
    beats_sec: NDArray
    keys: list[tuple[float, Key]]
    names: list[str]
    locations: list[str]


def annotate_performance(performance: Performance) -> Annotations:
    """Estimate the annotations as `notate` does, so that the page and the sheet music agree."""
    if not len(performance.notes):
        no_bars = make_table(dict.fromkeys(["start_sec", "bar", "pass", "tempo_bpm"], ()))
        return Annotations(no_bars, np.zeros(0), [(0, C_MAJOR)], [], [])
    with collect_warnings():  # They concern the sheet music, which is not written.
        notation = notate(performance)
    beats, grid = notation.beats, notation.grid
    numbers, first_beats = np.unique(beats["bar"], return_index=True)
    edges = np.r_[first_beats, len(beats) - 1]
    durations_sec = np.diff(beats["time_sec"][edges])
    bars = {
        "start_sec": beats["time_sec"][first_beats],
        "bar": numbers,
        "pass": np.ones_like(numbers),
        "tempo_bpm": 60 * np.diff(edges) / np.where(durations_sec > 0, durations_sec, np.nan),
    }
    return Annotations(
        make_table(bars),
        beats["time_sec"],
        [(float(grid.tempo_map.to_seconds(quarter)), key) for quarter, key in grid.key_signatures],
        np.where(
            notation.notes["pitch"] < _LOWEST_WRITTEN_PITCH, "", notation.notes["name"]
        ).tolist(),
        [format_location(bar, 1, beat) for bar, beat in notation.notes[["bar", "beat"]].tolist()],
    )


def annotate_alignment(alignment: Alignment) -> Annotations:
    """Take the annotations from the score. A note that it does not hold has no name here."""
    note_count, pairing = len(alignment.performance.notes), alignment.pairing
    names, locations = [""] * note_count, [""] * note_count
    positions = alignment.notes[alignment.notes["status"] != "skipped"][["bar", "pass", "beat"]]
    spellings = pairing.timeline.notes[["pitch", "step", "alter"]]
    for index, position, spelling in zip(
        pairing.matches.tolist(), positions.tolist(), spellings.tolist(), strict=True
    ):
        if index >= 0:
            names[index] = SpelledPitch.from_step(*spelling).name
            locations[index] = format_location(*position)
    bars = alignment.bars
    for index in pairing.ornament_indices.tolist():
        onset_sec = alignment.performance.notes["onset_sec"][index]
        bar = bars[np.searchsorted(bars["start_sec"][1:], onset_sec)]
        locations[index] = f"{format_location(bar['bar'], bar['pass'])}, part of an ornament"
    mistakes, _, note_indices = alignment.indexed_mistakes
    for mistake, index in zip(mistakes, note_indices.tolist(), strict=True):
        if index >= 0:
            locations[index] = _format_mistake_location(mistake)
    key = Key(alignment.score.fifths, alignment.score.is_minor)
    return Annotations(bars, alignment.beats["time_sec"], [(0, key)], names, locations)


def list_mistakes(alignment: Alignment) -> list[dict]:
    """Return a `Mistake` of `page/data.js` for each row of `alignment.mistakes`."""
    mistakes, _, note_indices = alignment.indexed_mistakes
    return [
        {
            "type": str(mistake["mistake_type"]),
            "timeSec": float(mistake["time_sec"]),
            "scorePitch": None if np.isnan(pitch := mistake["score_pitch"]) else int(pitch),
            "noteId": index if index >= 0 else None,
            "isConfident": bool(mistake["is_confident"]),
            "location": _format_mistake_location(mistake),
            "text": typeset_accidentals(describe_mistake(mistake)),
        }
        for mistake, index in zip(mistakes, note_indices.tolist(), strict=True)
    ]


def format_location(bar: int, pass_number: int, beat: float | None = None) -> str:
    """Return text such as `bar 5 (pass 2), beat 1.5`."""
    text = f"bar {bar}" + f" (pass {pass_number})" * bool(pass_number > 1)
    return text if beat is None else f"{text}, beat {round(beat, 2):g}"


def typeset_accidentals(text: str) -> str:
    """Replace the ASCII accidentals in the names of pitches and keys: `Ab4` becomes `A♭4`."""
    return re.sub("(?<=[A-G])b+", lambda match: "♭" * len(match[0]), text).replace("#", "♯")


def _format_mistake_location(mistake: np.void) -> str:
    return format_location(*mistake[["bar", "pass", "beat"]].item())
