"""The subproblem in H for fixed V and W. The subproblem in W is its transpose."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

_BLOCK_ENTRIES = 1 << 17  # A block of V and its temporaries fit in the CPU cache.
_MIN_BLOCK_COLUMNS = 100  # Narrower matrix products are slow.


class Subproblem:
    """V and W, with cached products that successive updates of H reuse."""

    def __init__(self, V: NDArray, W: NDArray) -> None:
        self.V, self.W = V, W
        # Prevents zero-locking, and keeps products of three entries out of the denormal range.
        self.floor = V.dtype.type(1e-12 if V.itemsize == 4 else 1e-16)

    @cached_property
    def gram(self) -> NDArray:
        """WᵀW."""
        return self.W.T @ self.W

    @cached_property
    def cross(self) -> NDArray:
        """WᵀV."""
        return self.W.T @ self.V

    @cached_property
    def column_sums(self) -> NDArray:
        """Wᵀ1, as a column."""
        return self.W.sum(axis=0)[:, None] + self.floor

    def iter_blocks(self) -> Iterator[slice]:
        """Yield slices that partition the columns of V, which are independent problems."""
        row_count, column_count = self.V.shape
        block_count = max(
            1, min(row_count * column_count // _BLOCK_ENTRIES, column_count // _MIN_BLOCK_COLUMNS)
        )
        block_size = math.ceil(column_count / block_count)
        return (slice(start, start + block_size) for start in range(0, column_count, block_size))

    def compute_model(self, H: NDArray) -> NDArray:
        """Return WH in the memory order of V."""
        return self.W @ H if self.V.flags.c_contiguous else (H.T @ self.W.T).T

    def compute_ratio(self, H: NDArray, block: slice) -> NDArray:
        """Return V[:, block] / WH. `H` holds only the columns in `block`."""
        model = self.compute_model(H)
        model += self.floor
        return np.divide(self.V[:, block], model, out=model)
