"""Inference with the engraving networks. `models/notation/engraving` trains them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pianotrans.runtime.inference import iter_context_windows, load_session

MODEL_DIRECTORY = Path(__file__).parents[2] / "data" / "engraving"
_WINDOW_LENGTH, _CONTEXT_LENGTH = 2048, 64  # In steps of a sequence. They bound the memory.


def run_network(name: str, *inputs: NDArray) -> list[NDArray]:
    """The outputs of `name`.onnx, for `inputs` in the order of its graph."""
    session = load_session(MODEL_DIRECTORY / f"{name}.onnx")
    names = [argument.name for argument in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))  # type: ignore[no-any-return]


def iter_windows(step_count: int) -> Iterator[tuple[slice, slice]]:
    """Yield each window of a sequence with its context, and the window's rows within that."""
    return iter_context_windows(step_count, _WINDOW_LENGTH, _CONTEXT_LENGTH)


def run_sequence_network(name: str, features: NDArray) -> list[NDArray]:
    """The outputs for `features` (step_count, feature_count) of any length."""
    windows = [
        [output[rows] for output in run_network(name, features[context])]
        for context, rows in iter_windows(len(features))
    ]
    return [np.concatenate(outputs) for outputs in zip(*windows, strict=True)]
