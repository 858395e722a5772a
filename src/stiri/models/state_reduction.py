"""Stationary distributions of many small chains, by GTH elimination (Grassmann et al. 1985)."""

import numpy as np
from numpy.typing import NDArray

from stiri.numeric.compilation import compile_kernel


@compile_kernel
def solve_by_state_reduction(
    sources: NDArray[np.int64],
    targets: NDArray[np.int64],
    move_rates: NDArray[np.float64],
    state_count: int,
) -> NDArray[np.float64]:
    """Return the (n, state_count) stationary distributions of n sparse generators.

    States are eliminated from last to first, with their flux rerouted through the remaining ones,
    and are then restored by back substitution. Nothing is subtracted, so small rates keep their
    precision.

    Args:
        sources, targets: (moves,) row and column of the generator entry that each move adds to.
        move_rates: (n, moves) rate of each move in each generator.
    """
    distributions = np.empty((len(move_rates), state_count))
    generator = np.empty((state_count, state_count))
    for chain in range(len(move_rates)):
        generator.fill(0.0)
        for move in range(len(sources)):
            generator[sources[move], targets[move]] += move_rates[chain, move]
        for last in range(state_count - 1, 0, -1):
            exit_rate = 0.0
            for target in range(last):
                exit_rate += generator[last, target]
            for source in range(last):
                generator[source, last] /= exit_rate
                for target in range(last):
                    generator[source, target] += generator[source, last] * generator[last, target]
        distributions[chain, 0] = total = 1.0
        for state in range(1, state_count):
            distributions[chain, state] = 0.0
            for source in range(state):
                distributions[chain, state] += (
                    distributions[chain, source] * generator[source, state]
                )
            total += distributions[chain, state]
        for state in range(state_count):
            distributions[chain, state] /= total
    return distributions
