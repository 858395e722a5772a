"""The score vector of each pattern, accumulated by block and into an information matrix.

The P = 48 x branches + 4 parameters are, in order:

- per branch, a log multiplier for each of the 12 substitutions in each of the 4 context groups;
- three log weights of the root's middle base;
- the variance of the site rates.

Twelve more columns count the middle base in the first species, the second, and their ancestor.

Standard errors need only a few digits, which permits two approximations. An ancestor has only
bases that some species has at that site. And the derivative of P = exp(Q) in a direction E is
(E P + P E) / 2, by the trapezoid rule.
"""

import numpy as np
from numpy.typing import NDArray

from stiri.inference.context.moves import MOVE_MASKS
from stiri.inference.context.windows import Stratum
from stiri.numeric.compilation import compile_kernel

PARAMETERS_PER_BRANCH = 48
# Ancestral states with a lower posterior probability add nothing to the scores of the rates.
_MIN_POSTERIOR = 1e-3
# A score is *small* if its square, summed over the sites of its pattern, is at most this.
_SMALL_SCORE_THRESHOLD = 2e-4
_EPSILON = np.float32(1e-30)
# The moves of the middle site.
_MASKS = tuple(map(np.uint64, MOVE_MASKS[:3]))


@compile_kernel
def _list_candidate_states(leaf_states: NDArray[np.uint8], candidates: NDArray[np.int64]) -> int:
    """List the Cartesian product, over the three sites, of the bases in the (4,) leaf states.

    The states are written to the start of the (64,) `candidates`, and their number is returned.
    """
    candidates[0], count = leaf_states[0], 1
    for site_mask in (3, 12, 48):
        previous_count, change_bitset = count, 1
        for leaf in range(1, 4):
            change = (leaf_states[leaf] ^ leaf_states[0]) & site_mask
            if not change_bitset >> change & 1:
                change_bitset |= 1 << change
                for index in range(previous_count):
                    candidates[count + index] = candidates[index] ^ change
                count += previous_count
    return count


@compile_kernel
def accumulate_scores(
    stratum: Stratum,
    rates: NDArray[np.float32],
    tables: NDArray[np.float32],
    prior: NDArray[np.float32],
    multipliers: NDArray[np.float32],
    probabilities: NDArray[np.float64],
    variance_scores: NDArray[np.float64],
    parameter_indices: NDArray[np.uint8],
    half_information: NDArray[np.float32],
    block_scores: NDArray[np.float32],
) -> None:
    """Add the scores of one stratum's patterns to the block sums and to the information matrix.

    The score of a rate's log multiplier is the posterior mean of events - rate x exposure, over the
    rate classes and the candidate states of the inner nodes. The information is the sum over the
    sites of the outer product of the score vector. W is P + 12, or more with padding.

    Args:
        rates: (branches, 64, 3) of the middle site's moves.
        tables, prior: (branches, 64, classes, 64) and (classes, 64), as in the E-step.
        multipliers: (classes,) rate multipliers of the middle site.
        probabilities, variance_scores: (patterns,).
        parameter_indices: (64, 3) index of each move's parameter among those of its branch.
        half_information: (P, W) accumulator H. With H cut to (P, P), the information is H + H.T.
        block_scores: (blocks, W) accumulator.
    """
    states, counts, entry_offsets, entries = stratum
    branch_count, width = len(rates), block_scores.shape[1]
    root_offset = PARAMETERS_PER_BRANCH * branch_count
    variance_index = root_offset + 3
    root_composition = np.zeros(4, np.float32)
    for state in range(64):
        root_composition[state >> 2 & 3] += prior[:, state].sum()
    score, candidates = np.zeros(width, np.float32), np.empty(64, np.int64)
    parent_states, child_states = np.empty(5, np.uint64), np.empty(5, np.uint64)
    half_score, small_score = np.empty(width, np.float32), np.empty(width, np.float32)
    diagonal, large_indices = np.zeros(width, np.float32), np.empty(width, np.uint64)
    class_exposures = np.empty(len(multipliers), np.float32)
    for pattern in range(len(counts)):
        candidate_count = _list_candidate_states(states[pattern], candidates)
        normaliser = np.float32(1 / probabilities[pattern])
        score.fill(0)
        for leaf in range(4):
            child_states[leaf] = states[pattern, leaf]
        # Candidate i is the sisters' ancestor, and j the root. In a star they are one node.
        for i in range(candidate_count):
            for j in range(candidate_count) if branch_count > 3 else range(i, i + 1):
                parent_states[0] = parent_states[1] = child_states[4] = candidates[i]
                parent_states[2] = parent_states[3] = parent_states[4] = candidates[j]
                posterior = np.float32(0)
                for class_index in range(len(multipliers)):
                    class_posterior = prior[class_index, parent_states[2]] * normaliser
                    for branch in range(branch_count):
                        class_posterior *= tables[
                            branch, child_states[branch], class_index, parent_states[branch]
                        ]
                    # The trapezoid rule gives each end of a branch half of the exposure.
                    class_exposures[class_index] = (
                        class_posterior * multipliers[class_index] * np.float32(0.5)
                    )
                    posterior += class_posterior
                score[variance_index + 9 + (candidates[i] >> 2 & 3)] += posterior
                score[root_offset + (candidates[j] >> 2 & 3)] += posterior
                if posterior < _MIN_POSTERIOR:
                    continue
                for branch in range(branch_count):
                    parent, child = parent_states[branch], child_states[branch]
                    offset = np.uint64(PARAMETERS_PER_BRANCH * branch)
                    # Events per unit rate, for each move at the start and at the end of the branch.
                    exposure = start0 = start1 = start2 = end0 = end1 = end2 = np.float32(0)
                    for class_index in range(len(multipliers)):
                        weight = class_exposures[class_index] / (
                            tables[branch, child, class_index, parent] + _EPSILON
                        )
                        exposure += class_exposures[class_index]
                        start0 += weight * tables[branch, child, class_index, parent ^ _MASKS[0]]
                        start1 += weight * tables[branch, child, class_index, parent ^ _MASKS[1]]
                        start2 += weight * tables[branch, child, class_index, parent ^ _MASKS[2]]
                        end0 += weight * tables[branch, child ^ _MASKS[0], class_index, parent]
                        end1 += weight * tables[branch, child ^ _MASKS[1], class_index, parent]
                        end2 += weight * tables[branch, child ^ _MASKS[2], class_index, parent]
                    start_events, end_events = (start0, start1, start2), (end0, end1, end2)
                    for move in range(3):
                        source, parent_rate = child ^ _MASKS[move], rates[branch, parent, move]
                        score[offset + parameter_indices[parent, move]] += parent_rate * (
                            start_events[move] - exposure
                        )
                        score[offset + parameter_indices[source, move]] += (
                            rates[branch, source, move] * end_events[move]
                        )
                        score[offset + parameter_indices[child, move]] -= (
                            rates[branch, child, move] * exposure
                        )
        # Until it is overwritten below, `score[variance_index]` is the posterior of a root T.
        total_posterior = (
            score[root_offset]
            + score[root_offset + 1]
            + score[root_offset + 2]
            + score[root_offset + 3]
        )
        for base in range(3):
            score[root_offset + base] -= total_posterior * root_composition[base]
        score[variance_index] = variance_scores[pattern]
        for leaf in range(2):
            score[variance_index + 1 + 4 * leaf + (states[pattern, leaf] >> 2 & 3)] = 1

        # Only rows with a large score are updated. The outer product of the small scores s is
        # replaced by its upper bound diag(|s| sum |s|), which keeps the matrix positive definite.
        threshold = np.float32(np.sqrt(_SMALL_SCORE_THRESHOLD / counts[pattern]))
        small_sum, large_count = np.float32(0), np.uint64(0)
        for column in range(width):
            magnitude = abs(score[column])
            half_score[column] = (
                score[column] * np.float32(0.5) if magnitude > threshold else score[column]
            )
            small_score[column] = np.float32(0) if magnitude > threshold else magnitude
            small_sum += small_score[column]
        small_sum *= np.float32(counts[pattern] / 2)
        for column in range(width):
            diagonal[column] += small_sum * small_score[column]
        for row in range(variance_index + 1):
            large_indices[large_count] = row
            large_count += np.uint64(abs(score[row]) > threshold)
        for row in large_indices[:large_count]:
            weight = np.float32(counts[pattern]) * score[row]
            for column in range(width):
                half_information[row, column] += weight * half_score[column]
        for entry in range(entry_offsets[pattern], entry_offsets[pattern + 1]):
            block, weight = np.uint64(entries[entry, 0]), np.float32(entries[entry, 1])
            for column in range(width):
                block_scores[block, column] += weight * score[column]
    for row in range(variance_index + 1):
        half_information[row, row] += diagonal[row]
