"""Dispatch of `save` to an encoder by file suffix, and signing of the outputs."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pianotrans.formats import tables
from pianotrans.formats.json_notes import encode_json
from pianotrans.formats.loading import MIDI_SUFFIXES
from pianotrans.formats.midi import encode_midi
from pianotrans.music.sequence import NoteSequence
from pianotrans.music.tempo import BPM_RANGE
from pianotrans.music.tempo_map import MetricGrid
from pianotrans.outputs.signature import (
    Origin,
    make_signature_comment,
    read_recording_id,
    sign_content,
    sign_maps_text,
)
from pianotrans.outputs.writing import PathLike, check_suffix, write_default_output, write_outputs
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.validation import check_range

SCORE_SUFFIXES = (".musicxml", ".mxl", ".pdf", ".svg", ".beats.csv")


def encode_signed_midi(performance: NoteSequence, grid: MetricGrid) -> bytes:
    return sign_content(encode_midi(performance, grid, comment=_make_comment(performance)))


def encode_derived_midi(performance: NoteSequence, grid: MetricGrid, **options: Any) -> bytes:
    """Encode MIDI that adds to a performance, such as with a score's bars.

    Its signature has no recording id, so a plain transcription never replaces it by default.
    """
    origin = Origin.DERIVED if performance.get_recording_id() is None else Origin.TRANSCRIBED
    comment = make_signature_comment(origin)
    return sign_content(encode_midi(performance, grid, comment=comment, **options))


def encode_signed_json(performance: NoteSequence) -> bytes:
    return sign_content(encode_json(performance, comment=_make_comment(performance)))


def _encode_signed_text(performance: NoteSequence, _: MetricGrid) -> bytes:
    content = tables.encode_maps_text(performance.notes)
    return content if performance.get_recording_id() is None else sign_maps_text(content)


def _make_comment(performance: NoteSequence) -> str:
    recording_id = performance.get_recording_id()
    origin = Origin.SAVED if recording_id is None else Origin.TRANSCRIBED
    return make_signature_comment(origin, recording_id)


PERFORMANCE_ENCODERS: dict[str, Callable[[NoteSequence, MetricGrid], bytes]] = {
    **dict.fromkeys(MIDI_SUFFIXES, encode_signed_midi),
    ".csv": lambda performance, _: tables.encode_table_csv(performance.notes),
    ".json": lambda performance, _: encode_signed_json(performance),
    ".labels.txt": lambda performance, _: tables.encode_labels(performance.notes),
    ".lab": lambda performance, _: tables.encode_labels(performance.notes),
    ".txt": _encode_signed_text,
}


def save_by_suffix(
    paths: Sequence[PathLike],
    inputs: Sequence[PathLike],
    encoders: Mapping[str, Callable[..., bytes]],
    *arguments: object,
) -> None:
    """Write each path with its suffix's encoder. If one is refused, none is written."""
    selected_encoders = [encoders[check_suffix(path, encoders)] for path in paths]
    contents = [encode(*arguments) for encode in selected_encoders]
    write_outputs(list(zip(paths, contents, strict=True)), inputs)


def check_bpm(bpm: float | str) -> None:
    if not isinstance(bpm, str):
        check_range("bpm", bpm, *BPM_RANGE)
    elif bpm != "auto":
        raise PianotransError(f"bpm must be a number or 'auto', not {bpm!r}")


def save_default_midi(
    performance: NoteSequence,
    path: Path,
    bpm: float | MetricGrid,
    is_unmodified_output: bool | None = None,
) -> None:
    """Write a transcription to `path`, whose name pianotrans chose, without losing another file.

    Args:
        is_unmodified_output: Whether an existing file is an unedited transcription of the same
            recording. By default its signature decides.
    """

    def is_replaceable(path: Path) -> bool:
        if is_unmodified_output is None:
            recording_id = performance.get_recording_id()
            return bool(recording_id) and read_recording_id(path) == recording_id
        return is_unmodified_output

    grid = bpm if isinstance(bpm, MetricGrid) else MetricGrid.from_bpm(bpm)
    content = encode_signed_midi(performance, grid)
    write_default_output(path, content, is_replaceable)
