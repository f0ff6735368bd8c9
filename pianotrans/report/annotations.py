"""Bars, note names and mistakes for the page: from the score, or else estimated from the notes."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.mistake_text import format_mistake_counts
from pianotrans.api.alignment import Alignment
from pianotrans.api.notation import Notation
from pianotrans.music.notes import Notes
from pianotrans.music.spelling import C_MAJOR, Key, SpelledPitch, name_piano_key
from pianotrans.music.tables import make_table

_LOWEST_WRITTEN_PITCH = 12  # `notate` names a lower note an octave higher.
_MAX_SPREAD_SEC = 1.0  # Of a chord's notes before its bar line.
_MAJOR_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])


class Annotations(NamedTuple):
    """The written view of a performance.

    Attributes:
        bars: start_sec, bar, pass and tempo_bpm of each bar, in performed order.
        attacks_sec: For each bar, the earliest onset of its first chord, or else its start.
        beats_sec: The time of each beat.
        keys: Rows of (start time, key), in order. There is at least one.
        names, locations: For each note, its spelling and its bar and beat, or "" if unknown.
        mistakes, mistake_summary: `Mistake` rows of `page/data.js` and their counts, or None.
    """

    bars: NDArray[np.void]
    attacks_sec: NDArray
    beats_sec: NDArray
    keys: list[tuple[float, Key]]
    names: list[str]
    locations: list[str]
    mistakes: list[dict] | None = None
    mistake_summary: str | None = None

    def describe(self) -> dict:
        """Return `Annotations` of `page/data.js`."""
        bars = self.bars[["start_sec", "bar", "pass"]].tolist()
        return {
            "names": list(map(typeset_accidentals, self.names)),
            "locations": self.locations,
            "keys": [
                {
                    "startSec": start_sec,
                    "names": [typeset_accidentals(name_piano_key(x, key)) for x in range(128)],
                    "scale": ((_MAJOR_SCALE + 7 * key.fifths) % 12).tolist(),
                }
                for start_sec, key in self.keys
            ],
            "bars": [
                {
                    "startSec": start_sec,
                    "attackSec": attack_sec,
                    "number": bar,
                    "label": format_location(bar, pass_number),
                }
                for (start_sec, bar, pass_number), attack_sec in zip(
                    bars, self.attacks_sec.tolist(), strict=True
                )
            ],
            "beatsSec": self.beats_sec.round(3).tolist(),
            "mistakes": self.mistakes or [],
            "mistakeSummary": self.mistake_summary,
        }


def annotate_notation(notation: Notation, notes: Notes) -> Annotations:
    """Take the annotations of `notes` from their sheet music, which may leave some of them out."""
    if not len(notation.notes):
        no_bars = make_table(dict.fromkeys(["start_sec", "bar", "pass", "tempo_bpm"], ()))
        blank = [""] * len(notes)
        return Annotations(no_bars, np.zeros(0), np.zeros(0), [(0, C_MAJOR)], blank, blank)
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
    written = notation.notes
    names = np.where(written["pitch"] < _LOWEST_WRITTEN_PITCH, "", written["name"]).tolist()
    locations = [format_location(bar, 1, beat) for bar, beat in written[["bar", "beat"]].tolist()]
    rows = find_note_rows(notes, notation.performance.notes)
    return Annotations(
        make_table(bars),
        _find_attacks(bars["start_sec"], written["onset_sec"][written["beat"] == 1]),
        beats["time_sec"],
        [(float(grid.tempo_map.to_seconds(quarter)), key) for quarter, key in grid.key_signatures],
        [names[row] if row >= 0 else "" for row in rows],
        [locations[row] if row >= 0 else "" for row in rows],
    )


def find_note_rows(notes: Notes, table: Notes) -> list[int]:
    """Return, for each of `notes`, the row of `table` with its onset and pitch, or -1."""
    rows = {strike: row for row, strike in enumerate(table[["onset_sec", "pitch"]].tolist())}
    return [rows.get(strike, -1) for strike in notes[["onset_sec", "pitch"]].tolist()]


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
    mistakes, _, note_indices, *_ = alignment.indexed_mistakes
    for mistake, index in zip(mistakes, note_indices.tolist(), strict=True):
        if index >= 0:
            locations[index] = _format_mistake_location(mistake)
    key = Key(alignment.score.fifths, alignment.score.is_minor)
    if alignment.transposition:  # The page shows the keys that were played.
        names = [""] * note_count
        key = Key.from_tonic(7 * key.fifths + alignment.transposition)
    downbeat_onsets_sec = alignment.notes["onset_sec"][alignment.notes["beat"] == 1]
    return Annotations(
        bars,
        _find_attacks(bars["start_sec"], downbeat_onsets_sec),
        alignment.beats["time_sec"],
        [(0, key)],
        names,
        locations,
        _list_mistakes(alignment),
        format_mistake_counts(mistakes),
    )


def _find_attacks(starts_sec: NDArray, downbeat_onsets_sec: NDArray) -> NDArray:
    """Return, for each bar line, the minimum of its time and of the onsets nearest to it."""
    onsets_sec, attacks_sec = (
        downbeat_onsets_sec[np.isfinite(downbeat_onsets_sec)],
        starts_sec.copy(),
    )
    nearest = np.searchsorted((starts_sec[:-1] + starts_sec[1:]) / 2, onsets_sec)
    is_near = onsets_sec > starts_sec[nearest] - _MAX_SPREAD_SEC
    np.minimum.at(attacks_sec, nearest[is_near], onsets_sec[is_near])
    return attacks_sec


def _list_mistakes(alignment: Alignment) -> list[dict]:
    mistakes, _, note_indices, *_ = alignment.indexed_mistakes
    notes, shift = alignment.performance.notes, alignment.transposition
    return [
        {
            "type": str(mistake["mistake_type"]),
            "timeSec": float(mistake["time_sec"]),
            "endSec": float(mistake["time_sec"] + np.nan_to_num(mistake["duration_sec"])),
            "playedPitch": int(notes["pitch"][index]) if index >= 0 else None,
            "scorePitch": None if np.isnan(pitch := mistake["score_pitch"]) else int(pitch) + shift,
            "noteId": index if index >= 0 else None,
            "isConfident": bool(mistake["is_confident"]),
            "location": _format_mistake_location(mistake),
            "text": typeset_accidentals(str(mistake["description"])),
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
