"""The notes of a piece from its recording or its note file, and the page's data about them."""

import json
from dataclasses import replace
from pathlib import Path

import pianotrans
from pianotrans.api.performance import Performance
from pianotrans.api.saving import encode_signed_json
from pianotrans.app.library import Library, Piece
from pianotrans.app.playback import find_audio, get_playback_path, measure_playback
from pianotrans.formats.loading import MIDI_SUFFIXES
from pianotrans.outputs.writing import write_state_file
from pianotrans.pipeline.source_recording import get_frame_range
from pianotrans.report.content import describe_performance
from pianotrans.report.evidence import compress_activations
from pianotrans.runtime.errors import PianotransError, collect_warnings
from pianotrans.runtime.progress import ProgressCallback

EVIDENCE_NAME, ACTIVATIONS_NAME = "evidence.json", "activations.bin"
_EVIDENCE_KEYS = ("rejectedNotes", "evidence", "partials")


def store_notes(library: Library, piece: Piece, progress: ProgressCallback) -> Performance:
    """Write the notes and their evidence, unless another server's notes have been edited."""
    audio_path = find_audio(piece)
    notes_path = piece.find_file("source") or (None if audio_path else piece.find_file("recording"))
    with collect_warnings() as warnings:
        if notes_path:
            performance = pianotrans.load(notes_path).extract_piano()
            if audio_path:
                duration_sec = measure_playback(get_playback_path(piece))
                performance = replace(performance, end_sec=max(performance.end_sec, duration_sec))
        elif audio_path:
            performance = _transcribe_audio(audio_path, library.find_score(piece), progress)
        else:
            raise PianotransError("the piece has no recording")
    data = describe_performance(performance)
    evidence = {key: data[key] for key in _EVIDENCE_KEYS}
    evidence["warnings"] = [x.replace(f"{notes_path or audio_path}: ", "") for x in warnings]
    with library.lock:
        if not (piece.find_file("notes") and piece.read_state()["revision"]):
            write_state_file(piece.get_derived_path(EVIDENCE_NAME), json.dumps(evidence).encode())
            write_state_file(piece.notes_path, encode_signed_json(performance))
    return performance


def store_activations(piece: Piece, performance: Performance, progress: ProgressCallback) -> None:
    source, time_range = performance.source_recording, (performance.start_sec, performance.end_sec)
    if source and len(performance.notes):
        with source.open(*time_range) as recording:
            content = compress_activations(
                source, recording, get_frame_range(*time_range), progress
            )
        write_state_file(piece.get_derived_path(ACTIVATIONS_NAME), content)


def load_notes(piece: Piece) -> Performance:
    """Return the unedited notes, with the grid and the tracks of a MIDI source."""
    if not (path := piece.find_file("notes")):
        raise PianotransError("the recording has not been transcribed yet")
    performance, source_path = pianotrans.load(path), piece.find_file("source")
    if not source_path or source_path.suffix not in MIDI_SUFFIXES:
        return performance
    with collect_warnings():  # `store_notes` has kept them.
        source = pianotrans.load(source_path).extract_piano()
    return replace(
        performance,
        grid=source.grid,
        tracks=source.tracks,
        is_transcription=source.is_transcription,
    )


def describe_notes(piece: Piece) -> dict:
    """Return `PerformanceData` of the page, and the `warnings` of the transcription."""
    data, path = describe_performance(load_notes(piece)), piece.get_derived_path(EVIDENCE_NAME)
    evidence = json.loads(path.read_bytes()) if path.is_file() else {"warnings": []}
    return data | evidence | {"audioStartSec": 0 if find_audio(piece) else None}


def _transcribe_audio(path: Path, score: Path | None, progress: ProgressCallback) -> Performance:
    """A score recovers notes that are too soft to be transcribed without it."""
    if score:
        try:
            return pianotrans.align(path, score, progress=progress).performance
        except PianotransError:  # The lesson shows why the take does not fit.
            pass
    return pianotrans.transcribe(path, progress=progress)
