"""The level, bandwidth and templates of one segment, from a sample of bounded length."""

from dataclasses import dataclass, replace

import numpy as np

from pianotrans.audio.recording import Recording
from pianotrans.audio.spectrogram import FRAME_RATE, LONG, LONG_ROWS, compute_band_magnitudes
from pianotrans.decoding import threshold
from pianotrans.decoding.candidates import find_candidates
from pianotrans.decoding.note_construction import build_notes
from pianotrans.music.keyboard import A4_HZ
from pianotrans.music.notes import make_sounding_roll
from pianotrans.pipeline.scanning import MIN_LEVEL_HZ, TRUNCATED_FRAMES, MapFunction
from pianotrans.pipeline.segmentation import SAMPLE_BLOCK_COUNT, Segment, find_segments
from pianotrans.runtime.arrays import Matrix
from pianotrans.templates.activations import Factorization
from pianotrans.templates.adaptation import adapt_templates, order_templates
from pianotrans.templates.piano import Piano
from pianotrans.templates.solvers import SolverName

_MIN_ENERGY_RATIO = 1e-4  # Energy below this fraction of the maximum is a pause.
_MIN_LEVEL = 1e-7
_MIN_PROMINENCE = 5.0  # Steady noise reaches about 3.5 times its median by chance.
_MAX_HUM_HZ = 190
_CUTOFF_RATIO = 10 ** (-25 / 20)  # A lasting drop this steep comes from a low-pass filter.


@dataclass(frozen=True, eq=False)
class CalibratedSpectrogram:
    """V of one segment, computed block by block on demand.

    Attributes:
        factorization: The segment's calibration, with the initial templates.
        sample: V of the blocks from which the calibration was estimated.
    """

    recording: Recording
    factorization: Factorization
    sample: dict[range, Matrix]
    is_noise_only: bool

    def compute_block(self, frames: range) -> Matrix:
        V = self.sample.get(frames)
        return self.factorization.compute_spectrogram(self.recording, frames) if V is None else V


def calibrate_spectrogram(
    recording: Recording,
    segment: Segment,
    piano: Piano,
    solver: SolverName = "mu",
    map_blocks: MapFunction = map,
) -> CalibratedSpectrogram:
    """Estimate the level and the bandwidth that normalize the spectrogram of `segment`."""

    def compute_magnitudes(block: range) -> Matrix:
        return compute_band_magnitudes(recording.read_frames(block), segment.tuning_hz)

    blocks = select_sample_blocks(recording, segment.sample_blocks, SAMPLE_BLOCK_COUNT)
    parts = list(map_blocks(compute_magnitudes, blocks))
    magnitudes = np.hstack(parts)
    level, top_hz = estimate_level(magnitudes), estimate_bandwidth(magnitudes)
    factorization = Factorization(piano.templates, segment.tuning_hz, level, top_hz, solver)
    sample = dict(zip(blocks, map_blocks(factorization.compress_magnitudes, parts), strict=True))
    return CalibratedSpectrogram(recording, factorization, sample, _is_noise_only(magnitudes))


def refit_templates(spectrogram: CalibratedSpectrogram, map_blocks: MapFunction = map) -> Matrix:
    """Run one round of KL-NMF on the sample: solve for H, then for W under the clearest notes."""
    factorization = spectrogram.factorization
    if spectrogram.is_noise_only:
        return factorization.W
    V = np.hstack(list(spectrogram.sample.values()))
    parts = np.array_split(V, len(spectrogram.sample), axis=1)
    H = np.hstack(list(map_blocks(factorization.compute_activations, parts)))
    evidence = threshold.compute_evidence(H, factorization.solver)
    candidates = find_candidates([evidence], 0, threshold.PARAMETERS, max_sensitivity=0.5)
    is_accepted = np.ones(len(candidates.peaks), bool)
    notes, _ = build_notes(candidates, is_accepted, threshold.VELOCITY_CALIBRATION)
    is_sounding = make_sounding_roll(notes, range(H.shape[1]), FRAME_RATE, margin=2)
    return adapt_templates(
        V[:, ::2], factorization.W, H[:, ::2], is_sounding[:, ::2], factorization.rows
    )


def fit_factorization(
    recording: Recording, piano: Piano, *, adapt: bool = True, tuning_hz: float | None = None
) -> Factorization:
    """Calibrate the whole of `recording` as one section, as training does for its clips."""
    (segment,) = find_segments(recording, piano.tuning_hz or A4_HZ, tuning_hz, split=False)
    spectrogram = calibrate_spectrogram(recording, segment, piano)
    W = refit_templates(spectrogram) if adapt else piano.templates
    return replace(spectrogram.factorization, W=order_templates(W, piano.templates))


def select_sample_blocks(recording: Recording, blocks: list[range], count: int) -> list[range]:
    """Return up to `count` of `blocks`, spread evenly over those that are not pauses."""
    if len(blocks) <= count:
        return blocks
    first_frame = recording.frames.start
    energy = np.array([recording.energy[x.start - first_frame :][: len(x)].sum() for x in blocks])
    audible = np.flatnonzero(energy >= _MIN_ENERGY_RATIO * energy.max())
    selected = audible[np.unique(np.linspace(0, len(audible) - 1, count).round().astype(int))]
    return [blocks[index] for index in selected]


def _is_noise_only(magnitudes: Matrix) -> bool:
    """Return whether every band stays near its median, and any steady tone is mains hum.

    V is normalized by the segment's own level, so hiss alone would be as loud as music.
    """
    bands = magnitudes[LONG_ROWS, TRUNCATED_FRAMES:-TRUNCATED_FRAMES]
    if not bands.size:
        return True
    group_starts = np.arange(0, bands.shape[1], 8)[: max(1, bands.shape[1] // 8)]
    sums = np.add.reduceat(bands, group_starts, axis=1)
    medians = np.sort(sums, axis=1)[:, sums.shape[1] // 2] + _MIN_LEVEL
    if (sums.max(axis=1) > _MIN_PROMINENCE * medians).any():
        return False
    peak = int(medians.argmax())
    is_tone = medians[peak] > _MIN_PROMINENCE * medians[max(0, peak - 12) : peak + 12].min()
    return not (is_tone and LONG.band_hz[peak] > _MAX_HUM_HZ)


def estimate_level(magnitudes: Matrix) -> float:
    """Return the 90th percentile of the norms of the frames that are not pauses."""
    norms = np.linalg.norm(magnitudes[LONG_ROWS][LONG.band_hz > MIN_LEVEL_HZ], axis=0)
    norms = np.sort(norms[norms**2 >= _MIN_ENERGY_RATIO * norms.max() ** 2])
    return max(float(norms[int(0.9 * len(norms))]), _MIN_LEVEL)


def estimate_bandwidth(magnitudes: Matrix) -> float:
    """Return the cutoff in Hz that a low sample rate or a codec imposed, or infinity."""
    envelope = np.maximum.accumulate(magnitudes[LONG_ROWS].mean(axis=1)[::-1])[::-1]
    width = LONG.bands_per_octave // 8
    cutoffs = np.flatnonzero(
        (envelope[width:] < _CUTOFF_RATIO * envelope[:-width]) & (LONG.band_hz[:-width] > 3000)
    )
    if not len(cutoffs):
        return np.inf
    rolloff = envelope[cutoffs[0] : cutoffs[0] + width + 1]
    return float(LONG.band_hz[cutoffs[0] + np.flatnonzero(rolloff > 0.3 * rolloff[0])[-1]])
