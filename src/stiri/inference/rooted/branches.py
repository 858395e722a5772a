"""The per-branch quantities of a fit: transition matrices, substitutions and column counts."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stiri.inference.rooted.counting import Subpatterns, find_subpatterns
from stiri.inference.rooted.likelihood import RootedFit
from stiri.inference.rooted.pruning import prune_tree
from stiri.trees.tree import Tree

# The code, after those of the four bases, of a leaf that is marginalised out.
_UNOBSERVED = 4


class BranchProperties(NamedTuple):
    """The fitted process on every branch, averaged over the rate classes.

    Attributes:
        joint: (branches, 4, 4) joint probabilities of the parent's and the child's base.
        substitutions: (branches,) expected substitutions per site, as the composition drifts.
        observed, expected: (identifiable branches, 64) column counts of the three species around
            each branch's parent.
    """

    joint: NDArray[np.float64]
    substitutions: NDArray[np.float64]
    observed: NDArray[np.float64]
    expected: NDArray[np.float64]

    @property
    def matrices(self) -> NDArray[np.float64]:
        """The (branches, 4, 4) probabilities of the child's base given the parent's."""
        return self.joint / self.joint.sum(axis=2, keepdims=True)


@cache
def _enumerate_triple_columns(tree: Tree) -> tuple[NDArray[np.int64], Subpatterns]:
    """List the 64 columns of each identifiable branch's triple, with the other leaves unobserved.

    Returns:
        The (identifiable branches, leaves) matrix that maps a column of all species to its index
        among each triple's 64, and the subpatterns of all the listed columns.
    """
    encoding = np.zeros((len(tree.identifiable_branches), len(tree.species)), dtype=np.int64)
    codes = np.full((len(tree.species), len(encoding), 64), _UNOBSERVED, dtype=np.uint8)
    for row, node in enumerate(tree.identifiable_branches):
        triple = list(tree.find_triple_around(node))
        encoding[row, triple] = 16, 4, 1
        codes[triple, row] = np.indices((4, 4, 4)).reshape(3, 64)
    return encoding, find_subpatterns(np.array(tree.parents), codes.reshape(len(codes), -1))


def describe_branches(fit: RootedFit, tree: Tree) -> BranchProperties:
    layout, patterns = fit.likelihood.layout, fit.likelihood.patterns
    window, leaf_count = patterns.window, len(tree.species)
    classes = layout.compute_rate_classes(fit.log_parameters)
    tables = fit.likelihood.compute_tables(
        fit.log_parameters, classes, with_substitution_counts=True
    )
    # (classes, branches, parent state, child state)
    matrices = tables[:, :, :, 0].swapaxes(2, 3)

    # (classes, branches, K) joint probabilities of the rate class and the parent's state.
    root_frequencies = layout.compute_root_frequencies(fit.log_parameters)
    parent_priors = np.empty(matrices.shape[:3])
    parent_priors[:, layout.root_branches] = classes.weights[:, :1, None] * root_frequencies
    for node in reversed(tree.identifiable_branches):
        parent = tree.parents[node]
        parent_priors[:, node] = (parent_priors[:, parent, None] @ matrices[:, parent])[:, 0]
    joint = (
        window.middle_base_indicator.T
        @ (parent_priors[..., None] * matrices).sum(axis=0)
        @ window.middle_base_indicator
    )
    substitutions = np.einsum("cbk,cbjk->b", parent_priors, tables[:, :, :, 1])

    # Tables in which a leaf's code is its middle base or `_UNOBSERVED`, not its state.
    indicators = np.vstack([window.middle_base_indicator.T, np.ones(window.state_count)])
    base_tables = np.zeros(
        (*tables.shape[:2], max(window.state_count, len(indicators)), 1, window.state_count)
    )
    base_tables[:, :, : window.state_count, 0] = tables[:, :, :, 0]
    base_tables[:, :leaf_count, : len(indicators), 0] = indicators @ tables[:, :leaf_count, :, 0]
    encoding, subpatterns = _enumerate_triple_columns(tree)
    expected = patterns.weights.sum() * prune_tree(
        layout.parent_array,
        layout.table_parameter_indices,
        base_tables,
        root_frequencies,
        layout.root_slice.start,
        classes.weights,
        subpatterns,
        np.zeros((64 * len(encoding), 0)),
    )
    column_codes = encoding @ patterns.get_middle_bases()
    observed = np.array([np.bincount(row, patterns.weights, 64) for row in column_codes], float)
    return BranchProperties(joint, substitutions, observed, expected.reshape(-1, 64))


def compute_composition_gradients(fit: RootedFit, tree: Tree) -> dict[int, NDArray[np.float64]]:
    """Return, by inner node, the (P, 4) derivatives of its composition in the log parameters.

    They are propagated from the root in forward mode.
    """
    layout, window = fit.likelihood.layout, fit.likelihood.patterns.window
    classes = layout.compute_rate_classes(fit.log_parameters)
    tables = fit.likelihood.compute_tables(fit.log_parameters, classes, with_derivatives=True)
    frequencies = layout.compute_root_frequencies(fit.log_parameters)
    # (classes, 1 + P, K): the joint probability of rate class and state, then its derivatives.
    root_prior = np.zeros((len(tables), 1 + layout.free_parameter_count, window.state_count))
    root_prior[:, 0] = frequencies
    root_prior[:, 1:][:, layout.root_slice] = np.diag(frequencies) - np.outer(
        frequencies, frequencies
    )
    root_prior *= classes.weights[:, :1, None]
    root_prior[:, 1:][:, layout.variance_slice] = classes.weights[:, 1:, None] * frequencies
    priors = {tree.root: root_prior}
    for node in reversed(range(len(tree.species), tree.root)):
        parent_prior, table = priors[tree.parents[node]], tables[:, node]
        priors[node] = parent_prior @ table[:, :, 0].swapaxes(1, 2)
        priors[node][:, 1 + layout.table_parameter_indices[node]] += np.einsum(
            "ck,cjdk->cdj", parent_prior[:, 0], table[:, :, 1:]
        )
    return {
        node: prior[:, 1:].sum(axis=0) @ window.middle_base_indicator
        for node, prior in priors.items()
    }
