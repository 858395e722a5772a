"""A window's transition probabilities, and its expected sufficient statistics given both ends.

With s the largest exit rate of the generator Q, and B = Q + s I, exp(Q) = exp(-s) sum_n B^n / n!
(uniformisation, Jensen 1953). No term is negative, so single precision loses nothing to
cancellation. The series is summed by Horner's rule, and differentiated in reverse mode from the
same partial sums.

Transition tables are (branches, child state, rate classes, parent state). A sparse matrix is
(64, 10): for each row, the entries of the nine moves and then the diagonal entry.
"""

import numpy as np
from numpy.typing import NDArray

from stiri.inference.context.moves import MOVE_COUNT, MOVE_MASKS, STATE_COUNT
from stiri.inference.context.sufficient_statistics import (
    DWELL_TIME,
    FLANK_EXPOSURE,
    MIDDLE_EXPOSURE,
)
from stiri.numeric.compilation import compile_kernel

MAX_TERMS = 48
# A middle site with this exit rate is independent of its initial base by the end of the branch, so
# a higher rate would only lengthen the series.
_MAX_EXIT_RATE = 12.0
# The Poisson probability of the terms that are truncated.
_TAIL_TOLERANCE = 2e-3
_DIAGONAL = MOVE_COUNT


@compile_kernel
def _build_shifted_generator(
    rates: NDArray[np.float64], multipliers: NDArray[np.float64]
) -> tuple[NDArray[np.float32], NDArray[np.float64], float, int]:
    """Build B = Q + s I for one rate class.

    Args:
        rates: (64, 9).
        multipliers: (2,) of the middle site's moves and of the flanks' moves.

    Returns:
        The sparse B; the (64,) multipliers of the middle site, capped by `_MAX_EXIT_RATE`; s; and
        the order of the last term that the series needs.
    """
    shifted = np.empty((STATE_COUNT, MOVE_COUNT + 1), np.float32)
    middle_multipliers, shift = np.empty(STATE_COUNT), 1e-6
    for state in range(STATE_COUNT):
        middle_multipliers[state] = min(
            multipliers[0], _MAX_EXIT_RATE / (rates[state, 0] + rates[state, 1] + rates[state, 2])
        )
        exit_rate = 0.0
        for move in range(MOVE_COUNT):
            shifted[state, move] = rates[state, move] * (
                middle_multipliers[state] if move < 3 else multipliers[1]
            )
            exit_rate += shifted[state, move]
        shifted[state, _DIAGONAL] = -exit_rate
        shift = max(shift, exit_rate)
    for state in range(STATE_COUNT):
        shifted[state, _DIAGONAL] += shift
    order, poisson_probability = 0, np.exp(-shift)
    tail_probability = 1 - poisson_probability
    while tail_probability > _TAIL_TOLERANCE and order < MAX_TERMS - 4:
        order += 1
        poisson_probability *= shift / order
        tail_probability -= poisson_probability
    # A transition that changes all three sites first appears in the term of order 3.
    return shifted, middle_multipliers, shift, max(order + 1, 4)


@compile_kernel
def _multiply_sparse(
    sparse: NDArray[np.float32],
    scale: np.float32,
    dense: NDArray[np.float32],
    product: NDArray[np.float32],
) -> None:
    """Set product = scale x sparse @ dense, where `dense` and `product` are (64, 64)."""
    for i in range(STATE_COUNT):
        c0, c1, c2 = scale * sparse[i, 0], scale * sparse[i, 1], scale * sparse[i, 2]
        c3, c4, c5 = scale * sparse[i, 3], scale * sparse[i, 4], scale * sparse[i, 5]
        c6, c7, c8 = scale * sparse[i, 6], scale * sparse[i, 7], scale * sparse[i, 8]
        diagonal = scale * sparse[i, _DIAGONAL]
        # Unrolled over `MOVE_MASKS`, since a loop over the moves would make nine passes in memory.
        for j in range(STATE_COUNT):
            middle = c0 * dense[i ^ 4, j] + c1 * dense[i ^ 8, j] + c2 * dense[i ^ 12, j]
            left = c3 * dense[i ^ 16, j] + c4 * dense[i ^ 32, j] + c5 * dense[i ^ 48, j]
            right = c6 * dense[i ^ 1, j] + c7 * dense[i ^ 2, j] + c8 * dense[i ^ 3, j]
            product[i, j] = diagonal * dense[i, j] + middle + left + right


@compile_kernel
def _accumulate_sparse_gradient(
    adjoint: NDArray[np.float32],
    term: NDArray[np.float32],
    scale: np.float32,
    gradient: NDArray[np.float32],
) -> None:
    """Add scale x adjoint @ term.T, both (64, 64), to the entries of the sparse `gradient`."""
    for i in range(STATE_COUNT):
        # One dot product per move, unrolled as in `_multiply_sparse`.
        d0 = d1 = d2 = d3 = d4 = d5 = d6 = d7 = d8 = diagonal = np.float32(0)
        for j in range(STATE_COUNT):
            x = adjoint[i, j]
            d0, d1, d2 = d0 + x * term[i ^ 4, j], d1 + x * term[i ^ 8, j], d2 + x * term[i ^ 12, j]
            d3, d4 = d3 + x * term[i ^ 16, j], d4 + x * term[i ^ 32, j]
            d5, d6 = d5 + x * term[i ^ 48, j], d6 + x * term[i ^ 1, j]
            d7, d8 = d7 + x * term[i ^ 2, j], d8 + x * term[i ^ 3, j]
            diagonal += x * term[i, j]
        for entry, dot_product in enumerate((d0, d1, d2, d3, d4, d5, d6, d7, d8, diagonal)):
            gradient[i, entry] += scale * dot_product


@compile_kernel
def compute_transition_tables(
    rates: NDArray[np.float64],
    multipliers: NDArray[np.float64],
    partial_sums: NDArray[np.float32],
    tables: NDArray[np.float32],
) -> None:
    """Compute the transpose of exp(Q) for every branch and rate class.

    Horner's rule is H_n = exp(-s) I + B.T H_(n+1) / (n + 1), and H_0 is the result.

    Args:
        rates: (branches, 64, 9).
        multipliers: (classes, 2) of the middle site's moves and of the flanks' moves.
        partial_sums: (branches, classes, MAX_TERMS, 64, 64) output, every H_n.
        tables: (branches, 64, classes, 64) output.
    """
    transposed = np.empty((STATE_COUNT, MOVE_COUNT + 1), np.float32)
    for branch, class_index in np.ndindex(len(rates), len(multipliers)):
        shifted, _, shift, order = _build_shifted_generator(rates[branch], multipliers[class_index])
        for state in range(STATE_COUNT):
            transposed[state, _DIAGONAL] = shifted[state, _DIAGONAL]
            for move in range(MOVE_COUNT):
                transposed[state, move] = shifted[state ^ MOVE_MASKS[move], move]
        # The last term also takes the weight of the truncated ones, so that probabilities sum to 1.
        tail_weight = 1.0
        for n in range(order + MAX_TERMS, order, -1):
            tail_weight = 1 + tail_weight * shift / n
        terms, decay = partial_sums[branch, class_index], np.exp(-shift)
        terms[order].fill(0)
        for n in range(order, -1, -1):
            if n < order:
                _multiply_sparse(transposed, np.float32(1 / (n + 1)), terms[n + 1], terms[n])
            for state in range(STATE_COUNT):
                terms[n, state, state] += decay * (tail_weight if n == order else 1)
        for child_state in range(STATE_COUNT):
            for state in range(STATE_COUNT):
                tables[branch, child_state, class_index, state] = terms[0, child_state, state]


@compile_kernel
def compute_expected_statistics(
    rates: NDArray[np.float64],
    multipliers: NDArray[np.float64],
    partial_sums: NDArray[np.float32],
    table_gradients: NDArray[np.float32],
    statistics: NDArray[np.float64],
) -> None:
    """Compute every branch's expected events and dwell times (Hobolth & Jensen 2005).

    Reverse-mode differentiation of Horner's rule gives the gradient G of the log-likelihood with
    respect to Q. The expected count of events i -> j is Q_ij G_ij, and the dwell time in i is G_ii.

    Args:
        rates, multipliers, partial_sums: As in the preceding call of `compute_transition_tables`.
            `partial_sums` is overwritten.
        table_gradients: (branches, 64, classes, 64) gradient of the log-likelihood with respect to
            the transition tables.
        statistics: (branches, 64, 12) output, summed over the rate classes.
    """
    gradient = np.empty((STATE_COUNT, MOVE_COUNT + 1), np.float32)  # the transpose of G
    statistics.fill(0)
    for branch, class_index in np.ndindex(len(rates), len(multipliers)):
        shifted, middle_multipliers, _, order = _build_shifted_generator(
            rates[branch], multipliers[class_index]
        )
        terms = partial_sums[branch, class_index]
        # The reverse pass reads terms 1 to `order` only, so two other slots serve as its buffers.
        adjoint, next_adjoint = terms[0], terms[order + 1]
        for child_state in range(STATE_COUNT):
            for state in range(STATE_COUNT):
                adjoint[child_state, state] = table_gradients[
                    branch, child_state, class_index, state
                ]
        gradient.fill(0)
        for n in range(1, order + 1):
            _accumulate_sparse_gradient(adjoint, terms[n], np.float32(1 / n), gradient)
            if n < order:
                _multiply_sparse(shifted, np.float32(1 / n), adjoint, next_adjoint)
                adjoint, next_adjoint = next_adjoint, adjoint
        for state in range(STATE_COUNT):
            for move in range(MOVE_COUNT):
                statistics[branch, state, move] += (
                    shifted[state, move] * gradient[state ^ MOVE_MASKS[move], move]
                )
            dwell_time = gradient[state, _DIAGONAL]
            statistics[branch, state, DWELL_TIME] += dwell_time
            statistics[branch, state, MIDDLE_EXPOSURE] += dwell_time * middle_multipliers[state]
            statistics[branch, state, FLANK_EXPOSURE] += dwell_time * multipliers[class_index, 1]
