"""Dispatch of `save` to an encoder by file suffix, and signing of unedited transcriptions."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pianotrans.formats import tables
from pianotrans.formats.json_notes import encode_json
from pianotrans.formats.loading import MIDI_SUFFIXES
from pianotrans.formats.midi import encode_midi
from pianotrans.music.tempo import BPM_RANGE
from pianotrans.music.tempo_map import MetricGrid
from pianotrans.outputs.signature import is_transcription_of, make_signature_comment, sign_content
from pianotrans.outputs.writing import PathLike, check_suffix, write_default_output, write_outputs
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.progress import ProgressCallback, ignore_progress
from pianotrans.runtime.validation import check_range

if TYPE_CHECKING:
    from pianotrans.api.notation import Notation
    from pianotrans.api.performance import Performance

SCORE_SUFFIXES = (".musicxml", ".mxl", ".pdf", ".svg", ".beats.csv")


def encode_signed_midi(performance: "Performance", grid: MetricGrid) -> bytes:
    """Encode MIDI, with a signature if `performance` is an unedited transcription."""
    comment = make_signature_comment(performance.get_recording_id())
    return sign_content(encode_midi(performance, grid, comment=comment))


def encode_derived_midi(performance: "Performance", grid: MetricGrid, **options: Any) -> bytes:
    """Encode MIDI that adds to a transcription, such as with a score's bars.

    Its signature has no recording id, so a plain transcription never replaces it by default.
    """
    comment = make_signature_comment(None if performance.get_recording_id() is None else "")
    return sign_content(encode_midi(performance, grid, comment=comment, **options))


def encode_signed_json(performance: "Performance") -> bytes:
    """Encode JSON, with a signature if `performance` is an unedited transcription."""
    comment = make_signature_comment(performance.get_recording_id())
    return sign_content(encode_json(performance, comment=comment))


PERFORMANCE_ENCODERS: dict[str, Callable[["Performance", MetricGrid], bytes]] = {
    **dict.fromkeys(MIDI_SUFFIXES, encode_signed_midi),
    ".csv": lambda performance, _: tables.encode_table_csv(performance.notes),
    ".json": lambda performance, _: encode_signed_json(performance),
    ".labels.txt": lambda performance, _: tables.encode_labels(performance.notes),
    ".lab": lambda performance, _: tables.encode_labels(performance.notes),
    ".txt": lambda performance, _: tables.encode_maps_text(performance.notes),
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


def save_performance(
    performance: "Performance",
    paths: Sequence[PathLike],
    bpm: float | str,
    *,
    default_path: Path | None = None,
    progress: ProgressCallback = ignore_progress,
) -> "Notation | None":
    """Write notes or sheet music to each path. Return the notation, if the outputs need one.

    Args:
        bpm: The constant tempo of MIDI files, or "auto" for the notation's bars and tempo map.
        default_path: A further MIDI output, whose name pianotrans chose.
    """
    check_bpm(bpm)
    performance.validate()
    suffixes = {check_suffix(path, [*PERFORMANCE_ENCODERS, *SCORE_SUFFIXES]) for path in paths}
    encoders, notation = dict(PERFORMANCE_ENCODERS), None
    if bpm == "auto" or suffixes.intersection(SCORE_SUFFIXES):
        from pianotrans.api.notation import bind_encoder, notate

        notation = notate(performance, progress=progress)
        encoders |= {suffix: bind_encoder(suffix, notation, progress) for suffix in SCORE_SUFFIXES}
    grid = notation.grid if notation and bpm == "auto" else MetricGrid.from_bpm(float(bpm))
    save_by_suffix(paths, performance.inputs, encoders, performance, grid)
    if default_path:
        save_default_midi(performance, default_path, grid)
    return notation


def save_default_midi(
    performance: "Performance",
    path: Path,
    bpm: float | MetricGrid,
    is_own: bool | None = None,
) -> None:
    """Write a transcription to `path`, whose name pianotrans chose, without losing another file.

    Args:
        is_own: Whether an existing file is an unedited transcription of the same recording. By
            default its signature decides.
    """

    def is_replaceable(path: Path) -> bool:
        if is_own is None:
            return is_transcription_of(path, performance.get_recording_id())
        return is_own

    grid = bpm if isinstance(bpm, MetricGrid) else MetricGrid.from_bpm(bpm)
    content = encode_signed_midi(performance, grid)
    write_default_output(path, content, is_replaceable)
