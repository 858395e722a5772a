"""Approximate rates by parsimony, which initialise the optimisers."""

import numpy as np
from numpy.typing import NDArray

from stiri.models.states import Moves
from stiri.numeric.compilation import compile_kernel


@compile_kernel
def count_parsimony_transitions(
    parents: NDArray[np.int64],
    root_branches: NDArray[np.int64],
    codes: NDArray[np.uint8],
    weights: NDArray[np.float64],
    state_count: int,
) -> NDArray[np.float64]:
    """Return (branches, K, K) counts of the states at each branch's ends, by Fitch's algorithm.

    A substitution on the path through the root could lie on either root branch, so each of the two
    counts the whole path, from the other's child to its own. Ties are broken by a state that cycles
    from one pattern to the next.

    Args:
        parents, root_branches: (branches,) and (2,), as in `ParameterLayout`.
        codes, weights: (leaves, patterns) states, and (patterns,) counts.
    """
    root = len(parents)
    counts = np.zeros((root, state_count, state_count))
    origins = parents.copy()
    origins[root_branches[0]], origins[root_branches[1]] = root_branches[1], root_branches[0]
    # Bitsets: a node's Fitch set is the intersection of its children's, or else their union.
    fitch_sets, unions = np.empty(root + 1, np.int64), np.empty(root + 1, np.int64)
    states = np.empty(root + 1, np.int64)
    for pattern in range(len(weights)):
        for node in range(root + 1):
            fitch_sets[node] = 1 << codes[node, pattern] if node < len(codes) else -1
            unions[node] = 0
        for node in range(root + 1):
            fitch_sets[node] = fitch_sets[node] if fitch_sets[node] else unions[node]
            if node < root:
                fitch_sets[parents[node]] &= fitch_sets[node]
                unions[parents[node]] |= fitch_sets[node]
        for node in range(root, -1, -1):
            state = states[parents[node]] if node < root else pattern % state_count
            while not fitch_sets[node] >> state & 1:
                state = (state + 1) % state_count
            states[node] = state
        for node in range(root):
            counts[node, states[origins[node]], states[node]] += weights[pattern]
    return counts


@compile_kernel
def estimate_rates_from_counts(
    counts: NDArray[np.float64], moves: Moves, ties: NDArray[np.int64], parameter_count: int
) -> NDArray[np.float64]:
    """Return (branches, parameters) rates: (substitutions + 0.3) / (exposure + 1).

    Only the moves of the middle site count. A move's exposure is the count of its source state.

    Args:
        counts: (branches, K, K) counts of the states at each branch's two ends.
        ties: (16,) parameter of each rate.
    """
    rates = np.empty((len(counts), parameter_count))
    substitutions, exposure = np.empty(parameter_count), np.empty(parameter_count)
    for branch in range(len(counts)):
        substitutions.fill(0.3)
        exposure.fill(1.0)
        for move in range(len(moves.source)):
            if not moves.is_in_flank[move]:
                parameter, source = ties[moves.rate_index[move]], moves.source[move]
                substitutions[parameter] += counts[branch, source, moves.target[move]]
                for target in range(counts.shape[2]):
                    exposure[parameter] += counts[branch, source, target]
        for parameter in range(parameter_count):
            rates[branch, parameter] = substitutions[parameter] / exposure[parameter]
    return rates
