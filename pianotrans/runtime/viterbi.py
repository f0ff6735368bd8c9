"""The cheapest sequence of states when every change of state has a cost."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def decode_viterbi(costs: NDArray, change_costs: ArrayLike) -> NDArray[np.int64]:
    """The state at each step, from `costs` (step_count, state_count).

    `change_costs` is a scalar, or the cost of a change into each step. Ties go to the lower state.
    """
    changes = np.broadcast_to(change_costs, len(costs))
    totals = costs.astype(float)
    for step in range(1, len(totals)):
        totals[step] += np.minimum(totals[step - 1], totals[step - 1].min() + changes[step])
    path = totals.argmin(axis=1)
    for step in reversed(range(len(totals) - 1)):
        if totals[step, path[step + 1]] <= totals[step, path[step]] + changes[step + 1]:
            path[step] = path[step + 1]
    return path
