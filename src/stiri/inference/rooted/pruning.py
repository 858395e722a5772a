"""Felsenstein's pruning, with derivatives, for a Markov chain over K states on a rooted tree.

Nodes are indexed as in `Tree`. The *message* of a branch is its child's partial likelihoods
multiplied by its transition table: (subpatterns, 1 + D, K), by the state of the parent.
"""

import numpy as np
from numpy.typing import NDArray

from stiri.inference.rooted.counting import Subpatterns
from stiri.numeric.compilation import compile_kernel


@compile_kernel
def _multiply_child_messages(
    partials: NDArray[np.float64],
    patterns: NDArray[np.int64],
    messages: list[NDArray[np.float64]],
    subpattern_ids: NDArray[np.int64],
    parents: NDArray[np.int64],
    node: int,
    excluded_child: int,
) -> None:
    """Multiply `partials` by layer 0 of the message of each child of `node` but `excluded_child`.

    Args:
        partials, patterns: (rows, K), and the (rows,) pattern of each row.
        subpattern_ids, parents: (branches, patterns) and (branches,).
        excluded_child: `node` itself to exclude none.
    """
    for child in range(node):
        if parents[child] == node and child != excluded_child:
            message, ids = messages[child], subpattern_ids[child]
            for row in range(len(partials)):
                subpattern = ids[patterns[row]]
                for state in range(partials.shape[1]):
                    partials[row, state] *= message[subpattern, 0, state]


@compile_kernel
def prune_tree(
    parents: NDArray[np.int64],
    parameter_indices: NDArray[np.int64],
    tables: NDArray[np.float64],
    root_frequencies: NDArray[np.float64],
    root_offset: int,
    class_weights: NDArray[np.float64],
    subpatterns: Subpatterns,
    scores: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Return the (patterns,) probabilities (eq. 27), and compute the gradients of their logarithms.

    A post-order pass computes each message once per subpattern. A pre-order pass computes the
    outside probabilities, whose product with a message's derivative layers is a branch's gradient.

    Args:
        parents, parameter_indices: (branches,) and (branches, D), as in `ParameterLayout`.
        tables: (classes, branches, codes, 1 + D, K) from `compute_transition_tables`.
        root_frequencies: (K,), the same in every rate class.
        root_offset: The index of the first of the root's K parameters, which follow the variance of
            the site rates if there is one. It is P if they are fixed.
        class_weights: (classes, 1 + S), as in `RateClasses`.
        scores: (patterns, P), zero on entry and the gradients on return; unused if D is 0.
    """
    ids, first_patterns, subpattern_counts = subpatterns
    # The root's index is the number of branches.
    root, pattern_count = ids.shape
    layer_count, state_count = tables.shape[3], tables.shape[4]
    probabilities, all_patterns = np.zeros(pattern_count), np.arange(pattern_count)
    root_prior = np.empty((pattern_count, state_count))
    for pattern in range(pattern_count):
        for state in range(state_count):
            root_prior[pattern, state] = root_frequencies[state]
    for class_index in range(len(class_weights)):
        weight, class_tables = class_weights[class_index, 0], tables[class_index]
        # A leaf's message is its transition table, and an inner node's is computed here.
        messages = [class_tables[branch] for branch in range(root)]
        for node in range(root):
            if subpattern_counts[node]:
                partials = np.ones((subpattern_counts[node], state_count))
                _multiply_child_messages(
                    partials, first_patterns[node], messages, ids, parents, node, node
                )
                table = class_tables[node, :state_count].reshape(state_count, -1)
                messages[node] = np.dot(partials, table).reshape(-1, layer_count, state_count)
        joint = root_prior.copy()
        _multiply_child_messages(joint, all_patterns, messages, ids, parents, root, root)
        for pattern in range(pattern_count):
            total = 0.0
            for state in range(state_count):
                total += joint[pattern, state]
            probabilities[pattern] += weight * total
            if layer_count > 1:
                if class_weights.shape[1] > 1:
                    scores[pattern, root_offset - 1] += class_weights[class_index, 1] * total
                if root_offset < scores.shape[1]:
                    root_scores = scores[pattern, root_offset:]
                    for state in range(state_count):
                        root_scores[state] += weight * (
                            joint[pattern, state] - root_frequencies[state] * total
                        )
        if layer_count == 1:
            continue

        # For each inner node, the joint probability of its state and of all leaves not below it.
        node_outside = [root_prior for _ in range(root + 1)]
        for node in range(root - 1, -1, -1):
            has_parameters = parameter_indices[node, 0] >= 0
            if not has_parameters and not subpattern_counts[node]:
                continue
            outside, message = node_outside[parents[node]].copy(), messages[node]
            _multiply_child_messages(
                outside, all_patterns, messages, ids, parents, parents[node], node
            )
            if has_parameters:
                for pattern in range(pattern_count):
                    subpattern = ids[node, pattern]
                    for layer in range(1, layer_count):
                        total = 0.0
                        for state in range(state_count):
                            total += outside[pattern, state] * message[subpattern, layer, state]
                        scores[pattern, parameter_indices[node, layer - 1]] += weight * total
            if subpattern_counts[node]:
                node_outside[node] = np.dot(outside, class_tables[node, :state_count, 0].copy().T)
    for pattern in range(pattern_count):
        scale = 1 / probabilities[pattern]
        for parameter in range(scores.shape[1]):
            scores[pattern, parameter] *= scale
    return probabilities
