"""Scores, from MusicXML or MIDI, as plain arrays. Positions are in quarter notes."""

import os
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pianotrans.formats.loading import MIDI_SUFFIXES, get_title
from pianotrans.formats.midi import read_midi
from pianotrans.formats.musicxml import read_musicxml
from pianotrans.music.score import SCORE_BAR_DTYPE, SCORE_NOTE_DTYPE, Score
from pianotrans.music.spelling import C_MAJOR, spell_pitch
from pianotrans.outputs.writing import PathLike, check_suffix
from pianotrans.runtime.errors import (
    PianotransError,
    check_file_size,
    wrap_file_errors,
)
from pianotrans.runtime.paths import make_absolute

SCORE_INPUT_SUFFIXES = (".musicxml", ".xml", ".mxl", *MIDI_SUFFIXES)
MAX_MEBIBYTES = 64
MAX_BARS = 50_000
_MIDI_DIVISIONS_PER_QUARTER = 24  # The quantization grid of a MIDI score.


def load_score(path: PathLike) -> Score:
    is_midi = check_suffix(path, SCORE_INPUT_SUFFIXES) in MIDI_SUFFIXES
    with wrap_file_errors(path, "not a score, or corrupt", zipfile.BadZipFile):
        size = os.path.getsize(path)
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
    check_file_size(path, size, MAX_MEBIBYTES)
    score = _read_midi_score(path) if is_midi else read_musicxml(path)
    notes = score.notes[(score.notes["pitch"] >= 0) & (score.notes["pitch"] < 128)]
    bars = score.bars[score.bars["end"] > score.bars["start"]]
    if not (len(notes) and len(bars)):
        raise PianotransError(f"{path}: the score has no notes")
    bars["end"][-1] = max(bars["end"][-1], notes["onset"].max() + 1 / _MIDI_DIVISIONS_PER_QUARTER)
    bars["index"] = np.arange(len(bars))
    notes = notes[
        np.lexsort(
            (
                -notes["duration"],
                notes["is_optional"],
                notes["pitch"],
                -notes["grace"],
                notes["onset"],
            )
        )
    ]
    return replace(score, title=get_title(path), notes=notes, bars=bars, path=make_absolute(path))


def _read_midi_score(path: PathLike) -> Score:
    content = read_midi(path)
    times = (
        content.notes[:, :2] * _MIDI_DIVISIONS_PER_QUARTER
    ).round() / _MIDI_DIVISIONS_PER_QUARTER
    key = content.grid.key_signatures[0][1] if content.grid.key_signatures else C_MAJOR
    pitches = content.notes[:, 2].astype(int)
    staves = _assign_midi_staves(pitches, content.track_indices)
    rows = []
    for index, ((onset, offset), pitch, staff) in enumerate(
        zip(times.tolist(), pitches.tolist(), staves.tolist(), strict=True)
    ):
        step, alter, _ = spell_pitch(pitch, key)
        duration = max(offset - onset, 1 / _MIDI_DIVISIONS_PER_QUARTER)
        rows.append((f"n{index}", onset, duration, pitch, 0, staff, 1, step, alter, False, 0))
    bars = _make_midi_bars(path, content.grid.time_signatures, times.max(initial=0))
    return Score("", np.array(rows, SCORE_NOTE_DTYPE), bars, [], key.fifths, is_minor=key.is_minor)


def _assign_midi_staves(pitches: NDArray, track_indices: NDArray) -> NDArray:
    """Return 2 for the notes of the lower of exactly two tracks, and 1 for all other notes."""
    tracks = np.unique(track_indices).tolist()
    if len(tracks) != 2:
        return np.ones(len(pitches), int)
    lower_track = min(tracks, key=lambda track: pitches[track_indices == track].mean())
    return np.where(track_indices == lower_track, 2, 1)


def _make_midi_bars(
    path: PathLike, time_signatures: Sequence[tuple[float, int, int]], end: float
) -> NDArray[np.void]:
    changes = [
        (0.0, 4, 4),
        *(signature for signature in time_signatures if signature[1] and signature[2] <= 64),
        (end + 1e-6, 4, 4),
    ]
    rows: list[tuple] = []
    for (start, numerator, denominator), (stop, _, _) in pairwise(changes):
        length = 4 * numerator / denominator
        if len(rows) + (stop - start) / length > MAX_BARS:
            raise PianotransError(f"{path}: the bar count exceeds the limit of {MAX_BARS}")
        for bar_start in np.arange(start, stop - 1e-9, length):
            bar_end = min(bar_start + length, stop)
            is_upbeat = not rows and bar_end < end
            offset = round(length - (bar_end - bar_start), 5) * is_upbeat
            rows.append((len(rows) + 1, bar_start, bar_end, numerator, denominator, offset, 0, 1))
    return np.array(rows, SCORE_BAR_DTYPE)
