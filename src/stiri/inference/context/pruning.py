"""Felsenstein's pruning at the ancestor of two sister species, with reverse-mode gradients.

Partial likelihoods are (rows, W) arrays, with W = rate classes x 64. A row belongs to one
observation, and holds its probability given, or jointly with, each rate class and ancestral state.
The *outside* partial likelihoods are those of all the species but the sisters.
"""

import numpy as np
from numpy.typing import NDArray

from stiri.inference.context.moves import STATE_COUNT
from stiri.numeric.compilation import compile_kernel


@compile_kernel
def prune_sisters(
    sisters: NDArray[np.float32],
    outside: NDArray[np.float32],
    states: NDArray[np.uint8],
    outside_rows: NDArray[np.int64],
    counts: NDArray[np.float64],
    sister_gradients: NDArray[np.float32],
    outside_gradients: NDArray[np.float32],
    probabilities: NDArray[np.float64],
) -> None:
    """Compute each pattern's probability, and the gradients of the log-likelihood.

    A pattern with sister states a and b and outside row r has the probability
    sum_w sisters[0, a, w] sisters[1, b, w] outside[r, w]. The sisters' product is computed once per
    run of patterns with the same a and b.

    Args:
        sisters: (2, 64, W) partial likelihoods.
        outside: (R, W) partial likelihoods, multiplied by the root's prior.
        states, outside_rows, counts: (patterns, 4), (patterns,) and (patterns,).
        sister_gradients, outside_gradients: Outputs, shaped like `sisters` and `outside`.
        probabilities: (patterns,) output.
    """
    width, pattern_count = outside.shape[1], len(counts)
    product, product_gradient = np.empty(width, np.float32), np.empty(width, np.float32)
    sister_gradients.fill(0)
    outside_gradients.fill(0)
    pattern = 0
    while pattern < pattern_count:
        state0, state1 = states[pattern, 0], states[pattern, 1]
        for column in range(width):
            product[column] = sisters[0, state0, column] * sisters[1, state1, column]
            product_gradient[column] = 0
        while pattern < pattern_count and (
            (states[pattern, 0], states[pattern, 1]) == (state0, state1)
        ):
            row, probability = np.uint64(outside_rows[pattern]), np.float32(1e-30)
            for column in range(width):
                probability += product[column] * outside[row, column]
            probabilities[pattern] = probability
            weight = np.float32(counts[pattern]) / probability
            for column in range(width):
                outside_gradients[row, column] += weight * product[column]
                product_gradient[column] += weight * outside[row, column]
            pattern += 1
        for column in range(width):
            sister_gradients[0, state0, column] += (
                product_gradient[column] * sisters[1, state1, column]
            )
            sister_gradients[1, state1, column] += (
                product_gradient[column] * sisters[0, state0, column]
            )


@compile_kernel
def propagate_pair_gradients(
    leaves: NDArray[np.float32],
    state_pairs: NDArray[np.int64],
    pair_gradients: NDArray[np.float32],
    gradients: NDArray[np.float32],
) -> None:
    """Apply the product rule to the gradient with respect to leaves[0, a] x leaves[1, b].

    Args:
        leaves: (2, 64, W) partial likelihoods of two species.
        state_pairs: (R,) values of 64 a + b.
        pair_gradients: (R, W) gradients with respect to each pair's product.
        gradients: (2, 64, W) output, with respect to `leaves`.
    """
    gradients.fill(0)
    for row in range(len(state_pairs)):
        state0, state1 = divmod(state_pairs[row], STATE_COUNT)
        for column in range(leaves.shape[2]):
            gradients[0, state0, column] += pair_gradients[row, column] * leaves[1, state1, column]
            gradients[1, state1, column] += pair_gradients[row, column] * leaves[0, state0, column]
