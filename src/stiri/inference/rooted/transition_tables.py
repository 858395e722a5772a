"""The transition probabilities of every branch over K states, with their derivatives.

Transition tables are (rate classes, branches, codes, 1 + D, K). Layer 0 of axis 3 holds the
probability of each observation (code) at the branch's child node, given each state of its parent.
The other layers are the derivatives of that probability with respect to D log parameters.
"""

import numpy as np
from numpy.typing import NDArray

from stiri.models.states import Moves
from stiri.numeric.compilation import compile_kernel

_SERIES_TOLERANCE = 1e-12


@compile_kernel
def _build_shifted_generator(
    sources: NDArray[np.int64],
    targets: NDArray[np.int64],
    move_rates: NDArray[np.float64],
    state_count: int,
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int64], float]:
    """Build the sparse matrix Q + s I from (M,) moves, where s is the largest exit rate.

    Returns:
        The (K, K + 3) column indices and values of each row, with the diagonal first and zeros as
        padding; the (K,) row lengths; and s.
    """
    columns = np.zeros((state_count, state_count + 3), np.int64)
    values = np.zeros((state_count, state_count + 3))
    row_lengths, shift = np.zeros(state_count, np.int64), 0.0
    for move in range(len(sources)):
        # Moves with the same source and target share an entry.
        row, entry = sources[move], 1
        while entry <= row_lengths[row] and columns[row, entry] != targets[move]:
            entry += 1
        row_lengths[row], columns[row, entry] = max(row_lengths[row], entry), targets[move]
        values[row, entry] += move_rates[move]
        values[row, 0] -= move_rates[move]
        shift = max(shift, -values[row, 0])
    for row in range(state_count):
        columns[row, 0] = row
        values[row, 0] += shift
        row_lengths[row] += 1
    return columns, values, row_lengths, shift


@compile_kernel
def _apply_exponential(
    sources: NDArray[np.int64],
    targets: NDArray[np.int64],
    move_rates: NDArray[np.float64],
    rate_derivatives: NDArray[np.float64],
    diagonal_weight: float,
    vectors: NDArray[np.float64],
    result: NDArray[np.float64],
) -> None:
    """Apply exp(Q), and its derivative in each of D directions, to V vectors over K states.

    This is uniformisation (Jensen 1953). With s the largest exit rate,
    exp(Q) = exp(-s) sum_n (Q + s I)^n / n!. No term is negative, so there is no cancellation, and
    the product rule propagates the derivatives along the same series.

    Args:
        sources, targets, move_rates: (M,) terms of Q's off-diagonal entries. Q's rows sum to 0.
        rate_derivatives: (M, D) derivatives of `move_rates`.
        diagonal_weight: 1 if a direction changes the diagonal too, so that the rows still sum to 0;
            0 if it does not.
        vectors: (V, K).
        result: (at least V, 1 + D, K) output.
    """
    vector_count, state_count = vectors.shape
    layer_count = 1 + rate_derivatives.shape[1]
    width = layer_count * vector_count
    columns, values, row_lengths, shift = _build_shifted_generator(
        sources, targets, move_rates, state_count
    )
    nonzero_moves, nonzero_directions = np.nonzero(rate_derivatives)

    # The factor exp(-s) is applied as two square roots, so that long branches do not underflow.
    sqrt_decay = np.exp(-shift / 2)
    term, next_term = np.zeros((state_count, width)), np.empty((state_count, width))
    total = np.zeros((state_count, width))
    for state in range(state_count):
        for vector in range(vector_count):
            total[state, vector] = term[state, vector] = sqrt_decay * vectors[vector, state]

    order, term_bound = 0, sqrt_decay
    while order < max(4, shift) or term_bound * sqrt_decay * shift > _SERIES_TOLERANCE:
        order += 1
        term_bound *= shift / order
        next_term.fill(0.0)
        for row in range(state_count):
            # Unrolled by four entries, since the loop is bound by memory and not by arithmetic.
            for entry in range(0, row_lengths[row], 4):
                c0, c1 = columns[row, entry], columns[row, entry + 1]
                c2, c3 = columns[row, entry + 2], columns[row, entry + 3]
                v0, v1 = values[row, entry] / order, values[row, entry + 1] / order
                v2, v3 = values[row, entry + 2] / order, values[row, entry + 3] / order
                for i in range(width):
                    next_term[row, i] += (
                        v0 * term[c0, i] + v1 * term[c1, i] + v2 * term[c2, i] + v3 * term[c3, i]
                    )
        layers = next_term.reshape(state_count, layer_count, vector_count)
        for entry in range(len(nonzero_moves)):
            move, direction = nonzero_moves[entry], nonzero_directions[entry]
            source, target = sources[move], targets[move]
            derivative = rate_derivatives[move, direction] / order
            for i in range(vector_count):
                layers[source, 1 + direction, i] += derivative * (
                    term[target, i] - diagonal_weight * term[source, i]
                )
        for row in range(state_count):
            for i in range(width):
                total[row, i] += next_term[row, i]
        term, next_term = next_term, term

    for vector, layer in np.ndindex(vector_count, layer_count):
        for state in range(state_count):
            result[vector, layer, state] = sqrt_decay * total[state, layer * vector_count + vector]


@compile_kernel
def compute_transition_tables(
    log_parameters: NDArray[np.float64],
    design: NDArray[np.float64],
    parameter_indices: NDArray[np.int64],
    moves: Moves,
    multipliers: NDArray[np.float64],
    indicators: NDArray[np.float64],
    code_counts: NDArray[np.int64],
    direction_count: int,
    should_count_substitutions: bool,
) -> NDArray[np.float64]:
    """Return exp(multiplier x Q) @ indicators for every rate class and branch, with derivatives.

    Args:
        log_parameters: (P,).
        design, parameter_indices: (16, R) and (branches, R + S). The log rates of a branch are
            `design @ log_parameters[parameter_indices[branch, :R]]`. Negative indices mark a branch
            of length 0.
        multipliers: (classes, 1 + S), as in `RateClasses`.
        indicators: (branches, codes, K), 1 where a code allows a state.
        code_counts: (branches,) number of rows of `indicators` in use.
        direction_count: D, which is R + S for all derivatives and 0 for none.
        should_count_substitutions: With D = 1, make layer 1 the transition probability times the
            expected number of substitutions at the middle site, instead of a derivative.
    """
    branch_count, max_code_count, state_count = indicators.shape
    tables = np.zeros(
        (len(multipliers), branch_count, max_code_count, 1 + direction_count, state_count)
    )
    rates, move_rates = np.empty(len(design)), np.empty(len(moves.source))
    derivatives = np.empty((len(move_rates), direction_count))
    for branch, indices in enumerate(parameter_indices):
        vectors = indicators[branch, : code_counts[branch]]
        if indices[0] < 0:
            for class_index, code in np.ndindex(len(multipliers), len(vectors)):
                for state in range(state_count):
                    tables[class_index, branch, code, 0, state] = vectors[code, state]
            continue
        for rate_index in range(len(design)):
            log_rate = 0.0
            for direction in range(design.shape[1]):
                log_rate += design[rate_index, direction] * log_parameters[indices[direction]]
            rates[rate_index] = np.exp(log_rate)
        for class_index in range(len(multipliers)):
            for move in range(len(move_rates)):
                rate_index = moves.rate_index[move]
                unscaled_rate = moves.weight[move] * rates[rate_index]
                move_rate = move_rates[move] = unscaled_rate * multipliers[class_index, 0]
                for direction in range(direction_count):
                    if should_count_substitutions:
                        derivatives[move, direction] = 0.0 if moves.is_in_flank[move] else move_rate
                    elif direction < design.shape[1]:
                        derivatives[move, direction] = move_rate * design[rate_index, direction]
                    else:
                        derivatives[move, direction] = unscaled_rate * multipliers[class_index, 1]
            _apply_exponential(
                moves.source,
                moves.target,
                move_rates,
                derivatives,
                0.0 if should_count_substitutions else 1.0,
                vectors,
                tables[class_index, branch],
            )
    return tables
