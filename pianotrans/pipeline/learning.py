"""Fitting a piano profile to recordings whose notes are known."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.analysis.evaluation import estimate_lag
from pianotrans.audio.recording import Recording
from pianotrans.audio.spectrogram import FRAME_RATE, compute_band_magnitudes
from pianotrans.datasets.recordings import DatasetItem, get_isolated_pitch
from pianotrans.music.keyboard import KEY_COUNT, LOWEST_PITCH, PITCHES
from pianotrans.music.notes import Notes, make_notes, make_sounding_roll
from pianotrans.music.sequence import NoteSequence
from pianotrans.pipeline.calibration import select_sample_blocks
from pianotrans.pipeline.sections import Section, split_by_section
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.blocks import BLOCK_FRAMES, split_range
from pianotrans.runtime.errors import emit_warning
from pianotrans.runtime.progress import ProgressCallback
from pianotrans.templates.activations import Factorization
from pianotrans.templates.adaptation import adapt_templates, order_templates
from pianotrans.templates.piano import Piano, load_default_piano

_ITERATION_COUNT = 3
_MIN_CONFIDENCE = 0.85  # Without truth, only notes with this confidence are used.
_MIN_NOTE_COUNT = 20  # Needed to estimate a tuning, or to reject a truth file.
_MIN_MATCH_FRACTION = 0.3


class ProfileStatistics(NamedTuple):
    """A sample of one section of a recording.

    Attributes:
        samples, sounding_rolls: For each sampled block, its audio and the keys that sound.
        pitches: The pitch of each onset in those blocks.
    """

    factorization: Factorization
    samples: list[Matrix]
    sounding_rolls: list[NDArray]
    pitches: NDArray

    def compute_spectrograms(self, default_tuning_hz: float) -> list[Matrix]:
        """Return V for each block. With too few notes for an estimate, use the default tuning."""
        has_tuning = len(self.pitches) >= _MIN_NOTE_COUNT
        tuning_hz = self.factorization.tuning_hz if has_tuning else default_tuning_hz
        magnitudes = (compute_band_magnitudes(block, tuning_hz) for block in self.samples)
        return list(map(self.factorization.compress_magnitudes, magnitudes))


def select_known_notes(item: DatasetItem, transcription: NoteSequence, energy: NDArray) -> Notes:
    """Return the notes of the truth file, else of the file name, else the confident ones."""
    notes = transcription.notes
    if truth := item.load_truth():
        lag_sec, match_count = estimate_lag(truth.notes, notes)
        if len(notes) < _MIN_NOTE_COUNT or match_count >= _MIN_MATCH_FRACTION * len(notes):
            truth.notes["onset_sec"] += lag_sec
            return truth.notes
        emit_warning(
            f"{item.audio}: its truth file matches only {match_count} of {len(notes)} "
            "transcribed notes, and is ignored"
        )
    if (pitch := get_isolated_pitch(item.audio)) and energy.any():
        onset_sec = np.argmax(energy > 0.05 * energy.max()) / FRAME_RATE
        return make_notes([onset_sec], [transcription.end_sec], [pitch])
    return notes[notes["confidence"] >= _MIN_CONFIDENCE]


def collect_statistics(
    recording: Recording, sections: Sequence[Section], notes: Notes, block_count: int
) -> list[ProfileStatistics]:
    """Sample up to `block_count` blocks that hold onsets of `notes`, grouped by section."""
    notes = notes[np.isin(notes["pitch"], PITCHES)]
    onset_frames = (notes["onset_sec"] * FRAME_RATE).astype(int)
    ranges = split_by_section(sections, recording.frames)
    blocks = [block for _, frames in ranges for block in split_range(frames, BLOCK_FRAMES)]
    if len(blocks) > block_count:
        limits = np.searchsorted(onset_frames, [(block.start, block.stop) for block in blocks])
        blocks = [block for block, (a, b) in zip(blocks, limits, strict=True) if a < b]
    selected = select_sample_blocks(recording, blocks, block_count)

    statistics = []
    for section, frames in ranges:
        blocks = [block for block in selected if block.start in frames]
        pitches = notes["pitch"][np.isin(onset_frames, [x for block in blocks for x in block])]
        if len(pitches):
            samples = [recording.read_frames(block) for block in blocks]
            rolls = [make_sounding_roll(notes, block, FRAME_RATE, margin=2) for block in blocks]
            statistics.append(ProfileStatistics(section.factorization, samples, rolls, pitches))
    return statistics


def fit_profile(statistics: list[ProfileStatistics], progress: ProgressCallback) -> Piano:
    """Alternate between H and W. Keys with no onset keep the default templates."""
    tuning_hz = float(np.median([x.factorization.tuning_hz for x in statistics]))
    is_sounding = np.hstack([roll for x in statistics for roll in x.sounding_rolls])
    has_notes = is_sounding.any(axis=0)
    V = np.hstack([block for x in statistics for block in x.compute_spectrograms(tuning_hz)])
    V, is_sounding = V[:, has_notes], is_sounding[:, has_notes]
    top_hz = sorted(x.factorization.top_hz for x in statistics)[len(statistics) // 2]
    default_W = load_default_piano().templates
    factorization = replace(statistics[0].factorization, W=default_W, top_hz=top_hz)
    for iteration in range(_ITERATION_COUNT):
        progress("Fitting", iteration, _ITERATION_COUNT)
        H = factorization.compute_activations(V, key_mask=is_sounding)
        W = adapt_templates(V, default_W, H, is_sounding, factorization.rows)
        factorization = replace(factorization, W=order_templates(W, default_W))

    keys = np.concatenate([x.pitches for x in statistics]) - LOWEST_PITCH
    strike_counts = np.bincount(keys, minlength=KEY_COUNT)
    unplayed_columns = np.flatnonzero(np.tile(strike_counts == 0, 2))
    W = factorization.W.copy()
    W[:, unplayed_columns] = default_W[:, unplayed_columns]
    return Piano(W, strike_counts, tuning_hz)
