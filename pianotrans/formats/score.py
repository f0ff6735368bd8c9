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
from pianotrans.formats.musicxml.document import check_count
from pianotrans.music.score import SCORE_BAR_DTYPE, SCORE_NOTE_DTYPE, TEMPO_MARK_DTYPE, Part, Score
from pianotrans.music.spelling import C_MAJOR, spell_pitch
from pianotrans.music.tempo_map import TempoMap
from pianotrans.music.tracks import Tracks
from pianotrans.outputs.writing import PathLike, check_suffix
from pianotrans.runtime.errors import (
    PianotransError,
    check_file_size,
    collect_warnings,
    wrap_file_errors,
)
from pianotrans.runtime.paths import make_absolute

SCORE_INPUT_SUFFIXES = (".musicxml", ".xml", ".mxl", *MIDI_SUFFIXES)
MAX_MEBIBYTES = 64
MAX_BARS = 50_000
MAX_MIDI_PARTS = 1_000
_MIN_TEMPO_CHANGE = 0.05  # The log ratio from which a MIDI tempo event counts as a tempo mark.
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
    pitches, keys = content.notes[:, 2].astype(int), tuple(content.grid.key_signatures)
    parts, part_indices = _list_midi_parts(content.tracks, path)
    is_keyboard = np.array([part.is_keyboard for part in parts], bool)[part_indices]
    staves = _assign_midi_staves(pitches, content.tracks.rows["track"], is_keyboard)
    key = keys[0][1] if keys else C_MAJOR
    key_indices = np.searchsorted([start for start, _ in keys[1:]], times[:, 0], "right")
    rows = []
    for index, ((onset, offset), pitch) in enumerate(
        zip(times.tolist(), pitches.tolist(), strict=True)
    ):
        step, alter, _ = spell_pitch(pitch, keys[key_indices[index]][1] if keys else key)
        duration = max(offset - onset, 1 / _MIDI_DIVISIONS_PER_QUARTER)
        rows.append(
            (
                f"n{index}",
                onset,
                duration,
                pitch,
                0,
                staves[index],
                1,
                step,
                alter,
                False,
                part_indices[index],
            )
        )
    bars = _make_midi_bars(path, content.grid.time_signatures, times.max(initial=0))
    return Score(
        *("", np.array(rows, SCORE_NOTE_DTYPE), bars, [], key.fifths),
        is_minor=key.is_minor,
        key_signatures=keys,
        tempo_marks=_find_tempo_changes(content.grid.tempo_map),
        parts=parts,
    )


def _list_midi_parts(tracks: Tracks, path: PathLike) -> tuple[tuple[Part, ...], NDArray]:
    """Return a Part for each channel of each track, and the index of each note's."""
    with collect_warnings():  # The alignment names the parts that it uses.
        is_keyboard = tracks.find_piano(None, path)
    keys = np.column_stack([tracks.rows["track"], tracks.rows["channel"], is_keyboard])
    unique_keys, indices = np.unique(keys, axis=0, return_inverse=True)
    check_count(path, "channels in all tracks", len(unique_keys), MAX_MIDI_PARTS)
    parts = tuple(
        Part(tracks.names.get(track, f"track {track}"), bool(flag), track)
        for track, _, flag in unique_keys.tolist()
    )
    return parts, indices.ravel()


def _assign_midi_staves(pitches: NDArray, tracks: NDArray, is_keyboard: NDArray) -> NDArray:
    """Return 2 for the lower of exactly two keyboard tracks, and 1 for all other notes."""
    numbers = np.unique(tracks[is_keyboard]).tolist()
    if len(numbers) != 2:
        return np.ones(len(pitches), int)
    lower_track = min(numbers, key=lambda track: pitches[tracks == track].mean())
    return np.where(tracks == lower_track, 2, 1)


def _find_tempo_changes(tempo_map: TempoMap) -> NDArray[np.void]:
    log_periods = np.log(np.diff(tempo_map.times_sec) / np.diff(tempo_map.quarters))
    onsets = tempo_map.quarters[1:-1][np.abs(np.diff(log_periods)) > _MIN_TEMPO_CHANGE]
    return np.array([(onset, False) for onset in onsets], TEMPO_MARK_DTYPE)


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
