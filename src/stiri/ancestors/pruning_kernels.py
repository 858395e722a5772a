"""Felsenstein's (1981) pruning over the 64 states, and the posteriors that follow from it.

A *partial* is a (classes, 64) array, known up to a factor, by rate class and state of one node.
"""

import numpy as np
from numpy.typing import NDArray

from stiri.ancestors.pattern_kernels import CODE_BITS, CODE_MASK, NO_OBSERVATION
from stiri.numeric.arrays import Int64Array, UInt8Array
from stiri.numeric.compilation import compile_kernel
from stiri.tile import ABSENT

type Float32Array = NDArray[np.float32]

_STATE_COUNT = 64
_BASE_INDICATORS = np.vstack([np.eye(4), np.ones(4)])
# (125, 64): 1 for each state that a window code allows.
CODE_INDICATORS = np.kron(np.kron(_BASE_INDICATORS, _BASE_INDICATORS), _BASE_INDICATORS).astype(
    np.float32
)
# A flank is reported if one base has this probability, given the substitution.
_MIN_FLANK_PROBABILITY = 0.5


@compile_kernel
def _propagate_partial(partial: Float32Array, matrices: Float32Array, output: Float32Array) -> None:
    """Set `output[c]` to `partial[c] @ matrices[c]`. Most entries of a leaf's partial are 0."""
    for rate_class in range(len(partial)):
        for target in range(_STATE_COUNT):
            output[rate_class, target] = 0
        for source in range(_STATE_COUNT):
            weight = partial[rate_class, source]
            if weight > 0:
                for target in range(_STATE_COUNT):
                    output[rate_class, target] += weight * matrices[rate_class, source, target]


@compile_kernel
def _multiply_partial(partial: Float32Array, factor: Float32Array) -> None:
    """Multiply `partial` by `factor`, and rescale it to a sum of 1 so that it cannot underflow."""
    total = np.float32(0)
    for rate_class in range(len(partial)):
        for state in range(_STATE_COUNT):
            partial[rate_class, state] *= factor[rate_class, state]
            total += partial[rate_class, state]
    for rate_class in range(len(partial)):
        for state in range(_STATE_COUNT):
            partial[rate_class, state] *= np.float32(1) / total


@compile_kernel
def _copy_partial(source: Float32Array, output: Float32Array) -> None:
    for rate_class in range(len(output)):
        for state in range(_STATE_COUNT):
            output[rate_class, state] = source[rate_class, state]


@compile_kernel
def prune_patterns(
    patterns: NDArray[np.int32],
    parents: Int64Array,
    off_path_nodes: Int64Array,
    path: Int64Array,
    transitions: Float32Array,
    path_matrices: Float32Array,
    marginals: Float32Array,
    leaf_partials: Float32Array,
    uppers: Float32Array,
    lowers: Float32Array,
) -> None:
    """Compute the partials at the two ends of one branch. Subtrees without data are skipped.

    Args:
        patterns: (patterns, slots).
        parents, transitions, marginals: As in `TreeModel`.
        off_path_nodes: The nodes that are not in `path`, with children before their parents.
        path: The branch's lower node, and then each of its ancestors.
        path_matrices: The `transitions` of `path`, with the parent's state before the child's.
        leaf_partials: (125, classes, 64) for each window code.
        uppers: Output, (patterns, classes, 64): P(class, upper state, data outside the branch).
        lowers: Output, likewise: P(data below the branch | class, lower state).
    """
    partials, message = np.empty_like(marginals), np.empty_like(marginals[0])
    has_data = np.empty(len(parents), np.bool_)
    for index in range(len(patterns)):
        has_data.fill(False)
        for observation in patterns[index]:
            if observation != NO_OBSERVATION:
                has_data[observation >> CODE_BITS] = True
                code = observation & CODE_MASK
                _copy_partial(leaf_partials[code], partials[observation >> CODE_BITS])
        for node in off_path_nodes:
            if has_data[node] and has_data[parents[node]]:
                _propagate_partial(partials[node], transitions[node], message)
                _multiply_partial(partials[parents[node]], message)
            elif has_data[node]:
                _propagate_partial(partials[node], transitions[node], partials[parents[node]])
                has_data[parents[node]] = True
        _copy_partial(partials[path[0]] if has_data[path[0]] else leaf_partials[-1], lowers[index])

        # Above the highest ancestor that has data, the prior is all that is known.
        top, upper = len(path) - 1, uppers[index]
        while top > 1 and not has_data[path[top]]:
            top -= 1
        _copy_partial(marginals[path[top]], upper)
        for depth in range(top, 0, -1):
            if depth < top:
                _propagate_partial(upper, path_matrices[depth], message)
                _copy_partial(message, upper)
            if has_data[path[depth]]:
                _multiply_partial(upper, partials[path[depth]])


@compile_kernel
def compute_end_posteriors(
    uppers: Float32Array, lowers: Float32Array, transitions: Float32Array
) -> tuple[Float32Array, UInt8Array]:
    """Return the joint posterior of the middle bases at a branch's ends, with the upper flanks.

    P(s, t) is proportional to the sum over classes of upper(s) x transition(s, t) x lower(t).

    Args:
        transitions: (classes, lower state, upper state) transition probabilities of the branch.

    Returns:
        The (patterns, upper base, lower base) probabilities; and, given each pair of bases, the
        (patterns, 4, 4, 2) likeliest left and right flank at the upper end, or `ABSENT`.
    """
    probabilities = np.zeros((len(uppers), 4, 4), np.float32)
    flanks = np.full((len(uppers), 4, 4, 2), ABSENT, np.uint8)
    joint, flank_sums = np.empty((4, _STATE_COUNT), np.float32), np.empty((2, 4), np.float32)
    for index in range(len(uppers)):
        joint.fill(0)
        for rate_class in range(len(transitions)):
            for lower in range(_STATE_COUNT):
                weight = lowers[index, rate_class, lower]
                if weight > 0:
                    for upper in range(_STATE_COUNT):
                        joint[lower >> 2 & 3, upper] += (
                            weight
                            * transitions[rate_class, lower, upper]
                            * uppers[index, rate_class, upper]
                        )
        total = joint.sum()
        for ancestral in range(4):
            for derived in range(4):
                flank_sums.fill(0)
                pair_sum = np.float32(0)
                for left in range(4):
                    for right in range(4):
                        value = joint[derived, 16 * left + 4 * ancestral + right]
                        flank_sums[0, left] += value
                        flank_sums[1, right] += value
                        pair_sum += value
                probabilities[index, ancestral, derived] = pair_sum / total
                for side in range(2):
                    for base in range(4):
                        if flank_sums[side, base] > _MIN_FLANK_PROBABILITY * pair_sum:
                            flanks[index, ancestral, derived, side] = base
    return probabilities, flanks


@compile_kernel
def compute_allele_posteriors(
    uppers: Float32Array,
    lowers: Float32Array,
    matrices: Float32Array,
    mutation_weights: NDArray[np.float64],
    allele_masks: UInt8Array,
) -> NDArray[np.float64]:
    """Return the (patterns, 4) posterior of each base as the ancestral allele at a leaf.

    Args:
        matrices: (classes, upper state, lower state) transition probabilities of the leaf's branch.
        mutation_weights: (16, classes, 64): for each set of alleles, how readily the leaf's state
            gives rise to the others.
        allele_masks: (patterns,) the set of alleles, with bit b for base b.
    """
    posteriors, leaf = (
        np.zeros((len(uppers), 4)),
        np.empty((len(matrices), _STATE_COUNT), np.float32),
    )
    for index in range(len(uppers)):
        _propagate_partial(uppers[index], matrices, leaf)
        total = 0.0
        for rate_class in range(len(leaf)):
            for state in range(_STATE_COUNT):
                if lowers[index, rate_class, state] > 0:
                    weight = mutation_weights[allele_masks[index], rate_class, state]
                    posteriors[index, state >> 2 & 3] += weight * leaf[rate_class, state]
                    total += weight * leaf[rate_class, state]
        for base in range(4):
            posteriors[index, base] /= total
    return posteriors
