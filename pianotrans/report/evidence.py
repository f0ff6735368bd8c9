"""What the page shows of a transcription's evidence: activations, templates and rejected notes."""

import zlib

import numpy as np

from pianotrans.api.performance import Performance
from pianotrans.audio.recording import Recording
from pianotrans.audio.spectrogram import FRAME_RATE, LONG, LONG_ROWS
from pianotrans.music.keyboard import A4_HZ
from pianotrans.music.notes import Notes, crop_notes, make_notes
from pianotrans.pipeline.sections import map_section_blocks
from pianotrans.pipeline.source_recording import SourceRecording, get_frame_range
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.progress import ProgressCallback
from pianotrans.templates.activations import Factorization
from pianotrans.templates.piano import DECAYS, sum_key_activations

_FRAME_STEP = 2  # The long window spans six frames, so this halves the time and loses little.
_ACTIVATION_SCALE = 12  # An activation is stored as uint8(scale * sqrt(activation)).


def describe_evidence(source: SourceRecording, start_sec: float, end_sec: float) -> dict:
    """Return `EvidenceData` of `page/data.js`."""
    factorization = source.get_factorization(start_sec, end_sec)
    templates = factorization.W[LONG_ROWS, DECAYS].T
    templates = 100 * templates / (templates.max(axis=1, keepdims=True) + 1e-30)
    return {
        "thresholdConfidence": source.analysis.threshold_confidence,
        "firstFrameSec": get_frame_range(start_sec, end_sec).start / FRAME_RATE,
        "frameRate": FRAME_RATE / _FRAME_STEP,
        "bandsHz": (LONG.band_hz * factorization.tuning_hz / A4_HZ).round(1).tolist(),
        "templates": templates.round().astype(int).tolist(),
    }


def compress_activations(
    source: SourceRecording, recording: Recording, frames: range, progress: ProgressCallback
) -> bytes:
    """Return a zlib stream of (frames, KEY_COUNT) bytes, for every _FRAME_STEP-th of `frames`."""

    def quantize_block(factorization: Factorization, block: range) -> tuple[int, Matrix]:
        block = block[(frames.start - block.start) % _FRAME_STEP :: _FRAME_STEP]
        if not block:
            return block.stop, np.zeros(0, np.uint8)
        _, H = factorization.compute_factors(recording, block)
        levels = np.minimum(_ACTIVATION_SCALE * np.sqrt(sum_key_activations(H)), 255)
        return block.stop, levels.T.round().astype(np.uint8)

    compressor, chunks = zlib.compressobj(strategy=zlib.Z_RLE), []
    for stop, levels in map_section_blocks(source.analysis.sections, frames, quantize_block):
        chunks.append(compressor.compress(levels.tobytes()))
        progress("Writing the report", (stop - frames.start) / FRAME_RATE, len(frames) / FRAME_RATE)
    return b"".join([*chunks, compressor.flush()])


def build_rejected_notes(performance: Performance) -> Notes:
    """Return the note that each rejected candidate would be, unless a score has accepted it."""
    if performance.source_recording is None:
        return make_notes()
    analysis = performance.source_recording.analysis
    proposals, pedal = analysis.build_notes(np.ones_like(analysis.is_accepted))
    rejected, _ = crop_notes(
        proposals[~analysis.is_accepted], pedal, performance.start_sec, performance.end_sec
    )
    present = set(performance.notes[["onset_sec", "pitch"]].tolist())
    is_absent = [strike not in present for strike in rejected[["onset_sec", "pitch"]].tolist()]
    return rejected[np.array(is_absent, bool)]
