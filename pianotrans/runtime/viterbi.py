"""The cheapest sequence of states when every change of state has a cost."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def decode_viterbi(
    costs: NDArray, change_costs: ArrayLike, distances: NDArray | None = None
) -> NDArray[np.int64]:
    """The state at each step, from `costs` (step_count, state_count).

    `change_costs` is a scalar, or the cost of a change into each step. The symmetric matrix
    `distances` scales it for each pair of states, by default by 1. Ties keep the state, or else go
    to the lower one.
    """
    changes = np.broadcast_to(change_costs, len(costs))
    totals = costs.astype(float)
    for step in range(1, len(totals)):
        previous = totals[step - 1]
        if distances is None:
            totals[step] += np.minimum(previous, previous.min() + changes[step])
        else:
            totals[step] += (previous + changes[step] * distances).min(axis=1)
    path = totals.argmin(axis=1)
    for step in reversed(range(len(totals) - 1)):
        state, change = path[step + 1], changes[step + 1]
        changed = totals[step] + (change if distances is None else change * distances[state])
        path[step] = state if totals[step, state] <= changed.min() else changed.argmin()
    return path
