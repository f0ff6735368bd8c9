"""Validation of scalar arguments. This module must not import NumPy."""

import math
from numbers import Integral, Real
from typing import get_args

from pianotrans.runtime.errors import PianotransError


def validate_time_range(start: float, end: float | None) -> tuple[float, float]:
    """Return `start` and `end` in seconds, with infinity for an `end` of None."""
    end = math.inf if end is None else end
    check_range("start", start, 0, math.inf)
    check_range("end", end, 0, math.inf)
    if end <= start:
        raise PianotransError(f"end ({end:g} s) must come after start ({start:g} s)")
    return float(start), float(end)


def check_range(name: str, value: object, minimum: float, maximum: float) -> None:
    if not isinstance(value, Real) or not minimum <= float(value) <= maximum:
        bounds = f"{minimum} or more" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise PianotransError(f"{name} must be a number, {bounds}, not {value!r}")


def check_choice(name: str, value: object, choices: object) -> None:
    if value not in get_args(choices):
        raise PianotransError(f"{name} must be {' or '.join(get_args(choices))}, not {value!r}")


def check_count(value: object, name: str, maximum: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= maximum:
        bounds = "1 or more" if maximum == math.inf else f"from 1 to {maximum}"
        raise PianotransError(f"{name} must be a whole number, {bounds}, not {value!r}")


def check_non_negative(value: object, name: str) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise PianotransError(f"{name} must be a number, 0 or more, not {value!r}")
