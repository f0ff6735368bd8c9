"""Inference with the beat network and the ranking network."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.rhythm.beat_classes import CLASS_COUNTS
from pianotrans.notation.rhythm.beat_features import CONDITION_COUNT
from pianotrans.runtime.inference import iter_context_windows, load_session

MODEL_DIRECTORY = Path(__file__).parents[2] / "data"
_WINDOW_LENGTH = 2048  # In onset groups. It bounds the networks' memory.
_CONTEXT_LENGTH = 128

Predictions = dict[str, NDArray[np.float32]]


def _run_network(file_name: str, **inputs: NDArray) -> list[NDArray]:
    """Run on overlapping windows along the first axis of `inputs`."""
    session, windows = load_session(MODEL_DIRECTORY / file_name), []
    group_count = len(next(iter(inputs.values())))
    for context, rows in iter_context_windows(group_count, _WINDOW_LENGTH, _CONTEXT_LENGTH):
        outputs = session.run(None, {name: values[context] for name, values in inputs.items()})
        windows.append([output[rows] for output in outputs])
    return [np.concatenate(parts) for parts in zip(*windows, strict=True)]


def predict_classes(features: NDArray, conditions: NDArray | None = None) -> Predictions:
    """Return (group_count, class_count) probabilities for each name in `CLASS_COUNTS`."""
    if conditions is None:
        conditions = np.zeros((len(features), CONDITION_COUNT), np.float32)
    outputs = _run_network("beats.onnx", inputs=np.hstack([features, conditions])[:, None])
    return {name: output[:, 0] for name, output in zip(CLASS_COUNTS, outputs, strict=True)}


def predict_correctness(features: NDArray, descriptions: list[tuple[NDArray, NDArray]]) -> NDArray:
    """Return (group_count, len(descriptions)) logits that a reading has the true position."""
    categories, values = (np.stack(arrays, axis=1) for arrays in zip(*descriptions, strict=True))
    inputs = {"features": features[:, None], "indices": categories, "values": values}
    return _run_network("readings.onnx", **inputs)[0][..., 0]
