"""Momentum: extrapolation of an iterate along its last update."""

import numpy as np
from numpy.typing import NDArray

_MAX_RATIO = 4
_MAX_MOMENTUM = 0.95
_MIN_FRACTION = 0.25


def extrapolate_linear(new: NDArray, old: NDArray, momentum: float) -> NDArray:
    """max(0, new + β·(new − old)) (Ang and Gillis 2019)."""
    extrapolated = new - old
    extrapolated *= momentum
    extrapolated += new
    return np.maximum(extrapolated, 0, out=extrapolated)


def extrapolate_linear_positive(new: NDArray, old: NDArray, momentum: float) -> NDArray:
    """Extrapolate linearly, but to at least new / 4: the KL divergence is infinite at zero."""
    return np.maximum(extrapolate_linear(new, old, momentum), _MIN_FRACTION * new)


def extrapolate_multiplicative(new: NDArray, old: NDArray, momentum: float) -> NDArray:
    """new · clip(new / old, ¼, 4)^β, for multiplicative updates."""
    extrapolated = new / old
    np.clip(extrapolated, 1 / _MAX_RATIO, _MAX_RATIO, out=extrapolated)
    np.log(extrapolated, out=extrapolated)  # exp(β·log x) is several times faster than power.
    extrapolated *= momentum
    np.exp(extrapolated, out=extrapolated)
    extrapolated *= new
    return extrapolated


def get_nesterov_momentum(step: int) -> float:
    """Return β for the 1-based `step`."""
    return min(_MAX_MOMENTUM, max(0, (step - 2) / (step + 1)))


class Momentum:
    """Adaptive β: increased while the loss falls, decreased when it rises (Ang and Gillis 2019)."""

    def __init__(self, initial: float, maximum: float) -> None:
        self.value, self._ceiling, self._maximum = initial, maximum, maximum

    def increase(self) -> None:
        self.value = min(self._ceiling, 1.05 * self.value)
        self._ceiling = min(self._maximum, 1.01 * self._ceiling)

    def decrease(self) -> None:
        self.value, self._ceiling = self.value / 1.5, self.value
