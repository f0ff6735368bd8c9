"""Inference with the beat network."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.rhythm.beat_classes import CLASS_COUNTS
from pianotrans.runtime.inference import create_session

MODEL_PATH = Path(__file__).parents[2] / "data" / "beats.onnx"
_WINDOW_LENGTH = 2048  # In onset groups. It bounds the network's memory.
_CONTEXT_LENGTH = 128

Predictions = dict[str, NDArray[np.float32]]


@cache
def _load_session(path: Path) -> Any:
    return create_session(path.read_bytes())


def predict_classes(features: NDArray, conditions: NDArray) -> Predictions:
    """Return (group_count, class_count) log probabilities for each name in `CLASS_COUNTS`."""
    session, windows = _load_session(MODEL_PATH), []
    for start in range(0, len(features), _WINDOW_LENGTH):
        before = min(start, _CONTEXT_LENGTH)
        rows = slice(start - before, start + _WINDOW_LENGTH + _CONTEXT_LENGTH)
        outputs = session.run(None, {"features": np.hstack([features[rows], conditions[rows]])})
        windows.append([output[before : before + _WINDOW_LENGTH] for output in outputs])
    return dict(zip(CLASS_COUNTS, map(np.concatenate, zip(*windows, strict=True)), strict=True))
