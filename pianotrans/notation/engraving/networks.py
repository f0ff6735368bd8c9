"""Inference of the engraving networks in NumPy. `models/notation/engraving` trains them."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

WEIGHTS_PATH = Path(__file__).parents[2] / "data" / "engraving.npz"
LSTM_LAYER_COUNT = 2
# The LSTM runs on overlapping windows as one batch, which takes a fixed number of steps.
_WINDOW_STRIDE, _WINDOW_MARGIN = 96, 32


@cache
def load_weights() -> dict[str, NDArray[np.float32]]:
    """Arrays named `network.parameter`, with PyTorch's parameter names and shapes."""
    with np.load(WEIGHTS_PATH) as arrays:
        return {name: array.astype(np.float32) for name, array in arrays.items()}


def run_perceptron(network: str, features: NDArray) -> NDArray[np.float32]:
    """Linear layers `network.0`, `network.2` and so on, with ReLU between them."""
    weights, index = load_weights(), 0
    values = features.reshape(-1, features.shape[-1]).astype(np.float32, copy=False)
    while f"{network}.{index}.weight" in weights:
        values = np.maximum(values, 0) if index else values
        values = values @ weights[f"{network}.{index}.weight"].T
        values += weights[f"{network}.{index}.bias"]
        index += 2
    return values.reshape(*features.shape[:-1], -1)


def run_sequence_network(network: str, features: NDArray) -> NDArray[np.float32]:
    """A perceptron, a bidirectional LSTM and a linear layer over (note_count, feature_count)."""
    count = len(features)
    length = min(_WINDOW_STRIDE + 2 * _WINDOW_MARGIN, count)
    starts = np.clip(np.arange(0, count, _WINDOW_STRIDE) - _WINDOW_MARGIN, 0, count - length)
    values = run_perceptron(f"{network}.encoder", features)[np.arange(length)[:, None] + starts]
    for layer in range(LSTM_LAYER_COUNT):
        forward = _run_lstm(f"{network}.lstm.{{}}_l{layer}", values)
        backward = _run_lstm(f"{network}.lstm.{{}}_l{layer}_reverse", values[::-1])
        values = np.concatenate([forward, backward[::-1]], axis=-1)
    window = np.arange(count) // _WINDOW_STRIDE
    return run_perceptron(f"{network}.decoder", values[np.arange(count) - starts[window], window])


def _run_lstm(name_format: str, inputs: NDArray) -> NDArray[np.float32]:
    """One direction of one layer. `inputs` is (step_count, batch_size, input_size)."""
    input_weight, hidden_weight, input_bias, hidden_bias = (
        load_weights()[name_format.format(name)]
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    size = hidden_weight.shape[1]
    hidden = cell = np.zeros((inputs.shape[1], size), np.float32)
    outputs = np.empty((*inputs.shape[:2], size), np.float32)
    for step, values in enumerate(inputs):
        gates = values @ input_weight.T + hidden @ hidden_weight.T + (input_bias + hidden_bias)
        sigmoid = 0.5 + 0.5 * np.tanh(0.5 * gates)
        update = np.tanh(gates[:, 2 * size : 3 * size])
        cell = sigmoid[:, size : 2 * size] * cell + sigmoid[:, :size] * update
        outputs[step] = hidden = sigmoid[:, 3 * size :] * np.tanh(cell)
    return outputs
