"""The content of a report. `page/data.js` documents each key of its data."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.mistake_text import format_mistake_counts
from pianotrans.api.alignment import Alignment
from pianotrans.api.performance import Performance
from pianotrans.formats.json_notes import make_json_header
from pianotrans.formats.midi.ticks import MIDI_TICKS_PER_QUARTER
from pianotrans.formats.midi.writer import resolve_controls
from pianotrans.music.keyboard import A4_HZ
from pianotrans.music.notes import sort_notes
from pianotrans.music.spelling import name_piano_key
from pianotrans.music.tempo import DEFAULT_BPM
from pianotrans.outputs.signature import Origin, make_signature_comment
from pianotrans.pipeline.source_recording import SourceRecording, get_frame_range
from pianotrans.report import annotations, charts, evidence
from pianotrans.report.annotations import format_location, typeset_accidentals
from pianotrans.report.audio import MP3_DELAY_SEC, compute_partial_amplitudes, encode_mp3
from pianotrans.report.template import PageContent
from pianotrans.runtime.progress import ProgressCallback
from pianotrans.templates.piano import load_default_piano

DOUBTFUL_CONFIDENCE = 0.9  # A note with a lower confidence is doubtful.
_MIN_DURATION_SEC = 0.1


def build_page_content(result: Performance | Alignment, progress: ProgressCallback) -> PageContent:
    alignment = result if isinstance(result, Alignment) else None
    performance = result.performance if isinstance(result, Alignment) else result
    performance.validate()
    if not alignment:  # Its notes may have been edited out of order.
        performance = replace(performance, notes=sort_notes(performance.notes))
    title = performance.title or "Transcription"
    summary = "; ".join(item.summary() for item in (performance, alignment) if item)
    source, time_range = performance.source_recording, (performance.start_sec, performance.end_sec)
    if not source or time_range[1] <= time_range[0]:
        return PageContent(title, summary, _describe_notes(performance, alignment, None))

    # The encoder and the solver release the GIL, so they overlap with the notation.
    with source.open(*time_range) as recording, ThreadPoolExecutor(2) as executor:
        audio = executor.submit(encode_mp3, recording, *time_range)
        description = executor.submit(_describe_notes, performance, alignment, source)
        frames = get_frame_range(*time_range)
        activations = evidence.compress_activations(source, recording, frames, progress)
        strings = source.measure_strings(recording, performance.notes)
        data = description.result()
        data["charts"] += charts.make_string_charts(strings, data["tuningHz"])
        return PageContent(title, summary, data, activations, audio.result())


def _describe_notes(
    performance: Performance, alignment: Alignment | None, source: SourceRecording | None
) -> dict:
    """Return `PageData`, less the charts that need the audio."""
    time_range = performance.start_sec, performance.end_sec
    rejected_notes = evidence.build_rejected_notes(performance)
    tables = performance.notes, performance.pedal, performance.controls, rejected_notes
    digest = hashlib.sha256(ascii(performance.title).encode() + b"".join(map(bytes, tables)))
    bars, beats_sec, keys, names, locations = (
        annotations.annotate_alignment(alignment)
        if alignment
        else annotations.annotate_performance(performance)
    )
    W = source.get_factorization(*time_range).W if source else load_default_piano().templates
    return {
        "id": digest.hexdigest(),
        "startSec": performance.start_sec,
        "endSec": max(performance.end_sec, performance.start_sec + _MIN_DURATION_SEC),
        "audioStartSec": performance.start_sec - MP3_DELAY_SEC,
        "tuningHz": performance.tuning_hz or A4_HZ,
        "doubtfulConfidence": DOUBTFUL_CONFIDENCE,
        "notes": _table_to_columns(performance.notes),
        "rejectedNotes": _table_to_columns(rejected_notes),
        "pedal": _table_to_columns(performance.pedal),
        "files": _describe_files(performance),
        "names": list(map(typeset_accidentals, names)),
        "locations": locations,
        "keys": [
            {
                "startSec": start_sec,
                "names": [typeset_accidentals(name_piano_key(x, key)) for x in range(128)],
            }
            for start_sec, key in keys
        ],
        "bars": [
            {"startSec": start_sec, "number": bar, "label": format_location(bar, pass_number)}
            for start_sec, bar, pass_number in bars[["start_sec", "bar", "pass"]].tolist()
        ],
        "beatsSec": beats_sec.round(3).tolist(),
        "mistakes": annotations.list_mistakes(alignment) if alignment else [],
        "mistakeSummary": format_mistake_counts(alignment.mistakes) if alignment else None,
        "evidence": source and evidence.describe_evidence(source, *time_range),
        "partials": compute_partial_amplitudes(W),
        "charts": charts.make_bar_charts(bars, alignment is not None)
        + charts.make_note_charts(performance, keys[0][1]),
    }


def _describe_files(performance: Performance) -> dict:
    """Return `FileData`: what the saved files hold apart from the notes and the pedal."""
    midi_controls, channels = resolve_controls(performance)
    # A truth file has its recording's stem. The copy of a note file must not have that file's name.
    suffix = "" if performance.source_recording else ".corrected"
    return {
        "stem": (performance.title or "transcription") + suffix,
        "jsonHeader": make_json_header(performance),
        "signatureComment": ""
        if (recording_id := performance.get_recording_id()) is None
        else make_signature_comment(Origin.TRANSCRIBED, recording_id),
        "controls": _table_to_columns(performance.controls),
        "midiControls": _table_to_columns(midi_controls),
        "channels": channels.tolist(),
        "ticksPerQuarter": MIDI_TICKS_PER_QUARTER,
        "quarterSec": 60 / DEFAULT_BPM,
    }


def _table_to_columns(table: NDArray[np.void]) -> dict[str, list]:
    """Keep full precision, so that the page saves an untouched row unchanged."""
    return {name: table[name].tolist() for name in table.dtype.names or ()}
