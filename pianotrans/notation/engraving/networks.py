"""Inference with the engraving networks. `models/notation/engraving` trains them."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pianotrans.runtime.inference import create_session

MODEL_DIRECTORY = Path(__file__).parents[2] / "data" / "engraving"
_WINDOW_LENGTH, _CONTEXT_LENGTH = 2048, 64  # In steps of a sequence. They bound the memory.


@cache
def _load_session(name: str) -> Any:
    return create_session((MODEL_DIRECTORY / f"{name}.onnx").read_bytes())


def run_network(name: str, *inputs: NDArray) -> list[NDArray]:
    """The outputs of `name`.onnx, for `inputs` in the order of its graph."""
    session = _load_session(name)
    names = [argument.name for argument in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))  # type: ignore[no-any-return]


def iter_windows(step_count: int) -> Iterator[tuple[slice, slice]]:
    """Yield each window of a sequence with its context, and the window's rows within that."""
    for start in range(0, step_count, _WINDOW_LENGTH):
        before = min(start, _CONTEXT_LENGTH)
        stop = min(start + _WINDOW_LENGTH + _CONTEXT_LENGTH, step_count)
        yield slice(start - before, stop), slice(before, before + _WINDOW_LENGTH)


def run_sequence_network(name: str, features: NDArray) -> list[NDArray]:
    """The outputs for `features` (step_count, feature_count) of any length."""
    windows = [
        [output[rows] for output in run_network(name, features[context])]
        for context, rows in iter_windows(len(features))
    ]
    return [np.concatenate(outputs) for outputs in zip(*windows, strict=True)]
