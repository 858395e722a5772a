"""A dataset's tree, and what a sample of its columns shows about it before any fit."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from stiri.alignment.inspection.similarity import sample_store
from stiri.alignment.store.store import Store
from stiri.trees.logdet import collect_tree_warnings, infer_tree
from stiri.trees.neighbourhoods import Neighbourhood, choose_neighbourhoods
from stiri.trees.sample import LOGDET_SCALE, AlignmentSample
from stiri.trees.tree import Tree, parse_tree

# Three species have only one unrooted topology, and this many columns reveal a wrong outgroup.
_TRIPLE_SAMPLE_SIZE = 500_000
# A candidate is sparse if it has less than this fraction of the columns of the best-covered one.
_MIN_COVERAGE_FRACTION = 0.5


class CheckedTree(NamedTuple):
    """A dataset's tree, with the results of checking it against a sample of columns.

    Attributes:
        divergence: The largest fraction of columns in which a fit's two ingroup species differ.
        branch_lengths: Rough substitutions per site of each identifiable branch, by name.
        default_focal: The first identifiable leaf that is not sparse.
        reference_relative: The nearest species to the reference that is not sparse; empty if the
            reference is not in the tree.
    """

    tree: Tree
    warnings: list[str]
    neighbourhoods: tuple[Neighbourhood, ...]
    divergence: float
    branch_lengths: dict[str, float]
    default_focal: str
    reference_relative: str

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"tree": self.tree.newick()}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> CheckedTree:
        neighbourhoods = tuple(map(Neighbourhood.from_json, fields["neighbourhoods"]))
        return cls(**fields)._replace(
            tree=parse_tree(fields["tree"]), neighbourhoods=neighbourhoods
        )

    def resolve_focal_branch(self, name: str | None) -> str:
        return self.tree.resolve_focal_branch(name or self.default_focal)

    def get_neighbourhood_species(self, focal: str | None) -> list[str]:
        """Return the species from which the context model fits the `focal` branch."""
        node = self.tree.names.index(self.resolve_focal_branch(focal))
        leaves = next(fit.species for fit in self.neighbourhoods if node in fit.branches)
        return [self.tree.species[leaf] for leaf in leaves]


def check_tree(store: Store, tree: Tree | None, outgroup: str = "") -> CheckedTree:
    """Check `tree`, or infer one if it is None, and choose each branch's neighbourhood."""
    sample = sample_store(store, _TRIPLE_SAMPLE_SIZE if len(store.species) == 3 else None)
    rooted_tree = tree or parse_tree(infer_tree(sample, store.species, outgroup).newick())
    sample = sample.reorder_species(store.species, rooted_tree.species)
    neighbourhoods = choose_neighbourhoods(rooted_tree, sample)
    identity = np.trace(sample.joint_counts, axis1=2, axis2=3) / np.maximum(sample.shared_counts, 1)
    return CheckedTree(
        rooted_tree,
        collect_tree_warnings(sample, rooted_tree, is_inferred=tree is None),
        neighbourhoods,
        divergence=max(
            1 - float(identity[fit.species[0], fit.species[-2]]) for fit in neighbourhoods
        ),
        branch_lengths={
            rooted_tree.names[node]: _estimate_branch_length(sample, fit, index)
            for fit in neighbourhoods
            for index, node in enumerate(fit.branches)
        },
        default_focal=rooted_tree.names[_find_default_focal(sample, neighbourhoods)],
        reference_relative=_find_nearest_relative(sample, rooted_tree, store.reference),
    )


def _estimate_branch_length(sample: AlignmentSample, fit: Neighbourhood, index: int) -> float:
    """Apply the four-point formula to the log-det distances; a leaf is its own lower pair."""
    *ingroup, outgroup = fit.species
    lower, upper = (
        ([ingroup[index]] * 2, [ingroup[1 - index], outgroup])
        if len(ingroup) == 2
        else (ingroup[:2], [ingroup[2], outgroup])
    )
    # A saturated pair is infinitely distant.
    distances = np.minimum(sample.distances[np.ix_(lower + upper, lower + upper)] / LOGDET_SCALE, 2)
    return float(distances[:2, 2:].mean() - (distances[0, 1] + distances[2, 3]) / 2)


def _find_default_focal(sample: AlignmentSample, fits: tuple[Neighbourhood, ...]) -> int:
    column_counts = {
        leaf: np.bitwise_count(np.bitwise_and.reduce(sample.coverage_bits[list(fit.species)])).sum()
        for fit in fits
        if len(fit.species) == 3
        for leaf in fit.branches
    }
    min_count = _MIN_COVERAGE_FRACTION * max(column_counts.values())
    return min(leaf for leaf, count in column_counts.items() if count >= min_count)


def _find_nearest_relative(sample: AlignmentSample, tree: Tree, species: str) -> str:
    if species not in tree.species:
        return ""
    row = tree.species.index(species)
    others = np.delete(np.arange(len(tree.species)), row)
    shared_counts = sample.shared_counts[row, others]
    candidates = others[shared_counts >= _MIN_COVERAGE_FRACTION * shared_counts.max()]
    return tree.species[candidates[sample.distances[row, candidates].argmin()]]
