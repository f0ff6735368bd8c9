"""The interface of a decoder, and its evaluation over a stream in overlapping windows."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from pianotrans.decoding import learned, threshold
from pianotrans.decoding.evidence import DecoderParameters
from pianotrans.decoding.features import STRIDE, compute_network_input
from pianotrans.decoding.names import DecoderName
from pianotrans.decoding.velocity import VelocityCalibration
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.blocks import BLOCK_FRAMES, iter_windows
from pianotrans.runtime.workers import WorkerPool
from pianotrans.templates.solvers import SolverName

_MAX_WINDOW_FRAMES = 1536  # Longer windows recompute less context, but need more memory.
_MAX_CONCURRENT_WINDOWS = 2  # Bounds memory. Further cores work within these windows.


@dataclass(frozen=True)
class Decoder:
    """The stages and the calibration of one decoder.

    Attributes:
        compute_features: Maps V, W and H to the decoder's input, frame by frame.
        compute_draft: Maps a window of features to a draft of its evidence.
        rescore_peaks: Maps consecutive drafts to evidence.
        compute_window_evidence: Maps a window of features, with no context, to its evidence.
        context_frames: The frames at the start and end of a window that its draft omits.
        solver_steps: The steps that H needs for this decoder, or None for the solver's default.
    """

    compute_features: Callable[[Matrix, Matrix, Matrix], Matrix]
    compute_draft: Callable[[Matrix], Any]
    rescore_peaks: Callable[[Iterable], Iterator[Matrix]]
    compute_window_evidence: Callable[[Matrix], Matrix]
    context_frames: tuple[int, int]
    parameters: DecoderParameters
    velocity_calibration: VelocityCalibration
    solver_steps: int | None = None

    def compute_evidence(
        self,
        factors: Iterable[tuple[Matrix, Matrix, Matrix]],
        frame_count: int,
        workers: WorkerPool,
    ) -> Iterator[Matrix]:
        """Yield evidence for consecutive blocks of (V, W, H) that total `frame_count` frames."""
        features = workers.map(lambda block: self.compute_features(*block), factors)
        return self.decode_features(features, frame_count, workers)

    def decode_features(
        self, features: Iterable[Matrix], frame_count: int, workers: WorkerPool
    ) -> Iterator[Matrix]:
        """Yield exactly `frame_count` frames of evidence for consecutive blocks of `features`.

        This is the only place where input is padded for context and to the network's stride.
        """
        semaphore = threading.Semaphore(_MAX_CONCURRENT_WINDOWS)

        def draft_window(window: Matrix) -> object:
            with semaphore:
                return self.compute_draft(window)

        blocks, size = iter(features), _choose_window_size(frame_count)
        first, (before, after) = next(blocks), self.context_frames
        padding_lengths = before, -frame_count % size + after
        head, tail = (np.zeros((len(first), length), np.float32) for length in padding_lengths)
        windows = iter_windows(chain([head, first], blocks, [tail]), size, before, after)
        for index, evidence in enumerate(self.rescore_peaks(workers.map(draft_window, windows))):
            yield evidence[:, : frame_count - index * size]


def load_decoder(name: DecoderName, solver: SolverName, worker_count: int = 1) -> Decoder:
    if name == "threshold":
        before, after = threshold.CONTEXT
        return Decoder(
            lambda V, W, H: H,
            lambda H: threshold.compute_evidence(H, solver)[:, before:-after],
            iter,
            lambda H: threshold.compute_evidence(H, solver),
            threshold.CONTEXT,
            threshold.PARAMETERS,
            threshold.VELOCITY_CALIBRATION,
        )
    threads_per_window = math.ceil(worker_count / _MAX_CONCURRENT_WINDOWS)
    network = learned.load_network(learned.MODEL_DIRECTORY, threads_per_window)
    return Decoder(
        compute_network_input,
        network.compute_draft,
        network.rescore_peaks,
        network.compute_window_evidence,
        network.context_frames,
        learned.load_decoder_parameters(),
        learned.VELOCITY_CALIBRATION,
        learned.MU_STEPS if solver == "mu" else None,
    )


def _choose_window_size(frame_count: int) -> int:
    """Return a multiple of STRIDE that gives an even window count, so two cores finish together."""
    pair_count = math.ceil(frame_count / (2 * _MAX_WINDOW_FRAMES))
    window_count = 2 * pair_count if frame_count > BLOCK_FRAMES else 1
    return STRIDE * math.ceil(frame_count / (window_count * STRIDE))
