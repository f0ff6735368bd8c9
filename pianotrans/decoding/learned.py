"""The learned decoder: one network drafts the evidence, and a second reviews each onset peak.

The draft is computed from H and the magnitudes at each key's partials, one window at a time. The
review also reads the peaks of adjacent windows, so results do not depend on window boundaries.
"""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.decoding.evidence import LEVEL, DecoderParameters, get_planes
from pianotrans.decoding.velocity import VelocityCalibration
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.inference import create_session

MODEL_DIRECTORY = Path(__file__).parents[1] / "data"
MODEL_FILES = ("draft.onnx", "review.onnx")
PARAMETERS_FILE = "network.json"
REVIEW_CONTEXT = 384  # The review's receptive field, in frames on each side.
MU_STEPS = 4  # The network is no more accurate when H has converged further.
# The network measures real pianos too loud, especially in the bass.
VELOCITY_CALIBRATION = VelocityCalibration(
    bass_correction_db=-4.7, treble_correction_db=-0.9, contrast=0.97
)
_DRAFT_LEVEL_WEIGHT = 0.5  # On real pianos, the mean of both stages estimates level best.


class Draft(NamedTuple):
    """Evidence, and the key, frame and embedding of each onset peak. Fields are graph inputs."""

    evidence: Matrix
    keys: NDArray[np.int64]
    frames: NDArray[np.int64]
    embeddings: Matrix

    def select_peaks(self, start: int, stop: int, origin: int) -> tuple[NDArray, NDArray, Matrix]:
        """Return the peaks from frame `start` to `stop`, with frames counted from `origin`."""
        mask = (start <= self.frames) & (self.frames < stop)
        return self.keys[mask], self.frames[mask] - origin, self.embeddings[mask]


class Network:
    """The two ONNX graphs in `directory`. Instances are thread-safe.

    Each draft runs on `thread_count` threads.

    Attributes:
        context_frames: The draft's receptive field, in frames before and after.
    """

    def __init__(self, directory: Path, thread_count: int = 1) -> None:
        draft_model, review_model = ((directory / name).read_bytes() for name in MODEL_FILES)
        before, after = json.loads((directory / PARAMETERS_FILE).read_bytes())["context_frames"]
        self.context_frames = before, after
        self._draft_session = create_session(draft_model, thread_count)
        self._review_session = create_session(review_model)

    def compute_draft(self, features: Matrix) -> Draft:
        """Return the draft for a window of `compute_network_input`, without its context."""
        frame_count = features.shape[1]
        output = Draft(*self._draft_session.run(None, {"features": features[None]}))
        start, stop = self.context_frames[0], frame_count - self.context_frames[1]
        return Draft(output.evidence[0, :, start:stop], *output.select_peaks(start, stop, start))

    def rescore_peaks(self, drafts: Iterable[Draft]) -> Iterator[Matrix]:
        """Yield the evidence of consecutive drafts, each once REVIEW_CONTEXT frames follow it."""
        context: deque[tuple[int, Draft]] = deque()  # Each entry has its first frame.
        pending: deque[tuple[int, Matrix]] = deque()
        end = 0
        for draft in chain(drafts, [None]):
            if draft:
                context.append((end, draft))
                pending.append((end, draft.evidence))
                end += draft.evidence.shape[1]
            while pending:
                start, evidence = pending[0]
                first, last = start - REVIEW_CONTEXT, start + evidence.shape[1] + REVIEW_CONTEXT
                if draft and last > end:
                    break
                while len(context) > 1 and context[1][0] <= first:
                    context.popleft()
                peaks = [
                    other.select_peaks(first - offset, last - offset, start - offset)
                    for offset, other in context
                ]
                columns = map(np.concatenate, zip(*peaks, strict=True))
                yield self._run_review(Draft(evidence, *columns))
                pending.popleft()

    def compute_window_evidence(self, features: Matrix) -> Matrix:
        """Return the reviewed evidence for every frame of a window that has no context."""
        evidence, *peaks = self._draft_session.run(None, {"features": features[None]})
        draft = Draft(evidence[0], *peaks)
        return self._run_review(Draft(draft.evidence, *draft.select_peaks(0, features.shape[1], 0)))

    def _run_review(self, draft: Draft) -> Matrix:
        if not len(draft.keys):
            return draft.evidence
        inputs = draft._replace(evidence=draft.evidence[None])._asdict()
        reviewed = self._review_session.run(None, inputs)[0][0]
        levels, draft_levels = (get_planes(x)[LEVEL:] for x in (reviewed, draft.evidence))
        levels += _DRAFT_LEVEL_WEIGHT * (draft_levels - levels)
        return reviewed


@cache
def load_network(directory: Path, thread_count: int) -> Network:
    return Network(directory, thread_count)


@cache
def load_decoder_parameters() -> DecoderParameters:
    return DecoderParameters(
        **json.loads((MODEL_DIRECTORY / PARAMETERS_FILE).read_bytes())["reading"]
    )
