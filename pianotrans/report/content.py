"""The content of a report. `page/data.js` documents each key of its data."""

import hashlib
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.mistake_text import format_part_and_shift
from pianotrans.api.alignment import Alignment
from pianotrans.api.performance import Performance
from pianotrans.api.saving import encode_signed_json, encode_signed_midi
from pianotrans.api.sheet_music import notate
from pianotrans.formats.midi.writer import resolve_controls
from pianotrans.music.keyboard import A4_HZ
from pianotrans.music.notes import sort_notes
from pianotrans.music.tempo import DEFAULT_BPM
from pianotrans.music.tempo_map import MetricGrid
from pianotrans.pipeline.source_recording import get_frame_range
from pianotrans.report import annotations, charts, evidence
from pianotrans.report.audio import MP3_DELAY_SEC, compute_partial_amplitudes, encode_mp3
from pianotrans.report.template import PageContent
from pianotrans.runtime.errors import collect_warnings
from pianotrans.runtime.progress import ProgressCallback
from pianotrans.templates.piano import load_default_piano

DOUBTFUL_CONFIDENCE = 0.9  # A note with a lower confidence is doubtful.
_MIN_DURATION_SEC = 0.1


def build_page_content(
    result: Performance | Alignment, progress: ProgressCallback, bpm: float | str = DEFAULT_BPM
) -> PageContent:
    alignment = result if isinstance(result, Alignment) else None
    performance = result.performance if isinstance(result, Alignment) else result
    performance.validate()
    if not alignment:  # Its notes may have been edited out of order.
        performance = replace(performance, notes=sort_notes(performance.notes))
    source, time_range = performance.source_recording, (performance.start_sec, performance.end_sec)
    if not source or time_range[1] <= time_range[0]:
        return _describe_notes(replace(performance, source_recording=None), alignment, bpm)

    # The encoder and the solver release the GIL, so they overlap with the notation.
    with source.open(*time_range) as recording, ThreadPoolExecutor(2) as executor:
        audio = executor.submit(encode_mp3, recording, *time_range)
        description = executor.submit(_describe_notes, performance, alignment, bpm)
        frames = get_frame_range(*time_range)
        activations = evidence.compress_activations(source, recording, frames, progress)
        strings = source.measure_strings(recording, performance.notes)
        content = description.result()
        content.data["charts"] += charts.make_string_charts(strings, content.data["tuningHz"])
        content.data["audioStartSec"] = performance.start_sec - MP3_DELAY_SEC
        content.attachments.update(activations=activations, audio=audio.result())
        return content


def describe_performance(performance: Performance) -> dict:
    """Return `PerformanceData`, with no audio and no charts."""
    source, time_range = performance.source_recording, (performance.start_sec, performance.end_sec)
    rejected_notes = evidence.build_rejected_notes(performance)
    tables = performance.notes, performance.pedal, performance.controls, rejected_notes
    digest = hashlib.sha256(ascii(performance.title).encode() + b"".join(map(bytes, tables)))
    W = source.get_factorization(*time_range).W if source else load_default_piano().templates
    # A truth file has its recording's stem. The copy of a note file must not have that file's name.
    stem = (performance.title or "transcription") + ("" if source else ".corrected")
    return {
        "id": digest.hexdigest(),
        "startSec": performance.start_sec,
        "endSec": max(performance.end_sec, performance.start_sec + _MIN_DURATION_SEC),
        "audioStartSec": None,
        "tuningHz": performance.tuning_hz or A4_HZ,
        "doubtfulConfidence": DOUBTFUL_CONFIDENCE,
        "notes": _table_to_columns(performance.notes),
        "rejectedNotes": _table_to_columns(rejected_notes),
        "pedal": _table_to_columns(performance.pedal),
        "files": {"stem": stem, "channels": resolve_controls(performance)[1].tolist()},
        "evidence": source and evidence.describe_evidence(source, *time_range),
        "partials": compute_partial_amplitudes(W),
        "charts": [],
    }


def _describe_notes(
    performance: Performance, alignment: Alignment | None, bpm: float | str
) -> PageContent:
    """Return the content that does not need the audio."""
    with collect_warnings():  # They concern the sheet music, which is not written.
        notation = notate(performance) if bpm == "auto" or not alignment else None
    grid = notation.grid if notation and bpm == "auto" else MetricGrid.from_bpm(float(bpm))
    if alignment:
        written = annotations.annotate_alignment(alignment)
    else:
        assert notation
        written = annotations.annotate_notation(notation, performance.notes)
    data = describe_performance(performance) | written.describe()
    data["charts"] += charts.make_bar_charts(written.bars, alignment is not None)
    data["charts"] += charts.make_note_charts(performance, written.keys[0][1])
    summary = performance.summary() + (
        format_part_and_shift(alignment.pairing) if alignment else ""
    )
    files = {"mid": encode_signed_midi(performance, grid), "json": encode_signed_json(performance)}
    attachments = {suffix: zlib.compress(content, 1) for suffix, content in files.items()}
    return PageContent(performance.title or "Transcription", summary, data, attachments)


def _table_to_columns(table: NDArray[np.void]) -> dict[str, list]:
    """Keep full precision, so that the page saves an untouched row unchanged."""
    return {name: table[name].tolist() for name in table.dtype.names or ()}
