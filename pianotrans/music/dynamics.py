"""Dynamic marks. This module must not import NumPy."""

from typing import Literal, get_args

DynamicMark = Literal["pp", "p", "mp", "mf", "f", "ff"]
MEAN_VELOCITIES: dict[str, int] = dict(zip(get_args(DynamicMark), range(32, 103, 14), strict=True))
