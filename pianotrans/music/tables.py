"""Tables as structured arrays, which `pandas.DataFrame` takes as they are."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray


def make_table(columns: Mapping[str, ArrayLike]) -> NDArray[np.void]:
    arrays = [np.asarray(column) for column in columns.values()]
    return np.rec.fromarrays(arrays, names=list(columns)).view(np.ndarray)  # type: ignore[call-overload]


def compute_group_means(
    group: NDArray, values: NDArray, group_count: int = 0
) -> NDArray[np.float64]:
    """Return the mean of the non-NaN `values` for each index in `group`, or NaN if it has none."""
    is_valid = ~np.isnan(values)
    counts = np.bincount(group, is_valid, group_count)
    return np.bincount(group, np.where(is_valid, values, 0), group_count) / np.where(
        counts, counts, np.nan
    )
