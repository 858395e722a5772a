"""Selection of the three or four species from which each branch is fitted.

The cost of a set of species is (0.1 + the length of its tree) / sqrt(its shared columns), because
the error from unobserved parallel changes grows with the length and the sampling error falls with
the column count. The cost is minimised by coordinate descent, one side of the branch at a time.
A *side* is the set of species in one direction from a node, as an array of row indices.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stiri.trees.tree import Tree
lazy from stiri.trees.sample import LOGDET_SCALE, AlignmentSample

# In substitutions per site. Among sets whose tree is much shorter than this, coverage decides.
_LENGTH_OFFSET = 0.1
# In substitutions per site. A pair at this distance is treated as sharing no column.
_SATURATION_DISTANCE = 1.5
# A sister is skipped if it keeps less than this fraction of the columns available without it.
_MIN_COVERAGE_FRACTION = 0.1
_MAX_SKIPPED_SISTERS = 4
# This many species of a side are scored exactly, after ranking by pairwise column counts.
_MAX_CANDIDATES = 8
_MAX_COVERAGE_WORDS = 4096

type Side = NDArray[np.intp]


class Neighbourhood(NamedTuple):
    """The species of one fit, and the branches that it reports.

    Attributes:
        species: Indices into `tree.species`. For a star of three: two ingroup species, a reported
            one first, and the outgroup. For an inner branch: two species below it, one from its
            sister's side, and the outgroup.
        branches: The reported nodes: the first one or two species of a star, or the inner branch.
        second_outgroup: The species that replaces the outgroup in a second fit, if there is one.
        spanned_branches: For each of `branches`, the branches above it that the fit merges with
            it into one path, lowest first. Empty unless a sister with too little data was skipped.
    """

    species: tuple[int, ...]
    branches: tuple[int, ...]
    second_outgroup: int | None
    spanned_branches: tuple[tuple[int, ...], ...]

    @classmethod
    def from_json(cls, fields: Sequence) -> Neighbourhood:
        """Rebuild a record from the nested lists to which JSON serialises it."""
        species, branches, second_outgroup, spanned_branches = fields
        return cls(
            tuple(species), tuple(branches), second_outgroup, tuple(map(tuple, spanned_branches))
        )


def choose_neighbourhoods(
    tree: Tree, sample: AlignmentSample | None = None
) -> tuple[Neighbourhood, ...]:
    """Return neighbourhoods that report every identifiable branch once, in branch order.

    Args:
        sample: Has a row for each of `tree.species`. Without it, distance is the number of
            branches between two species.
    """
    selector = SpeciesSelector(tree, sample)
    neighbourhoods: dict[object, Neighbourhood] = {}
    for branch in tree.identifiable_branches:
        rows, spanned = selector.select_for_branch(branch)
        # Two sister leaves with the same outgroup share one fit.
        key = (frozenset(rows[:2]), rows[2]) if len(rows) == 3 else branch
        if existing := neighbourhoods.get(key):
            neighbourhoods[key] = existing._replace(
                branches=(*existing.branches, branch),
                spanned_branches=(*existing.spanned_branches, spanned),
            )
        else:
            centre = tree.parents[(branch, *spanned)[-1]]
            second_outgroup = selector.select_second_outgroup(rows, centre)
            neighbourhoods[key] = Neighbourhood(rows, (branch,), second_outgroup, (spanned,))
    return tuple(neighbourhoods.values())


class SpeciesSelector:
    """Finds sets of species with a low cost."""

    def __init__(self, tree: Tree, sample: AlignmentSample | None) -> None:
        self._tree, self._clade_masks = tree, tree.clade_masks
        branch_counts = tree.count_path_branches()
        if sample is None:
            self._distances = branch_counts.astype(float)
            self._coverage_bits = np.ones((len(branch_counts), 1), np.uint64)
            self._shared_counts = np.ones_like(branch_counts)
        else:
            distances = np.minimum(sample.distances / LOGDET_SCALE, _SATURATION_DISTANCE)
            self._shared_counts = np.where(
                distances < _SATURATION_DISTANCE, sample.shared_counts, 0
            )
            self._distances = distances + 1e-9 * branch_counts  # the topology breaks ties
            stride = -(-sample.coverage_bits.shape[1] // _MAX_COVERAGE_WORDS)
            self._coverage_bits = np.ascontiguousarray(sample.coverage_bits[:, ::stride])

    def select_for_branch(self, branch: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Return the species of a branch's fit, and the further branches that its path spans."""
        tree, lower_sides = self._tree, self.get_sides_below(branch)
        candidates, path = [], [branch]
        while tree.parents[path[-1]] != tree.root and len(path) <= 1 + _MAX_SKIPPED_SISTERS:
            rows = self.select_from_sides([*lower_sides, *self.get_sides_above(path[-1])])
            column_count = self._count_columns(rows)
            candidates.append((column_count, rows, tuple(path[1:])))
            if column_count >= _MIN_COVERAGE_FRACTION * self._count_columns(rows[:-2]):
                break
            path.append(tree.parents[path[-1]])
        min_count = _MIN_COVERAGE_FRACTION * max(count for count, _, _ in candidates)
        return next((rows, spanned) for count, rows, spanned in candidates if count >= min_count)

    def select_second_outgroup(self, rows: tuple[int, ...], centre: int) -> int | None:
        """Return the best species that diverged before the outgroup, or else any outside `centre`.

        Args:
            rows: The species of a fit, with the outgroup last.
            centre: The last common ancestor of the others.
        """
        ancestor = centre
        while not self._clade_masks[ancestor, rows[-1]]:
            ancestor = self._tree.parents[ancestor]
        is_other_outgroup = ~self._clade_masks[centre]
        is_other_outgroup[rows[-1]] = False
        for is_candidate, min_count in (
            (~self._clade_masks[ancestor], _MIN_COVERAGE_FRACTION * self._count_columns(rows)),
            (is_other_outgroup, 0),
        ):
            if is_candidate.any():
                best = self._select_replacement(np.flatnonzero(is_candidate), rows, len(rows) - 1)
                if self._count_columns((*rows[:-1], best)) > min_count:
                    return best
        return None

    def get_sides_below(self, branch: int) -> list[Side]:
        """Return a leaf itself; or the species of the best-covered child, and of the others."""
        children = self._tree.get_children(branch)
        if not children:
            return [np.array([branch])]
        masks, coverage = self._clade_masks, self._shared_counts.diagonal()
        best_mask = masks[max(children, key=lambda child: coverage[masks[child]].max())]
        return sorted(map(np.flatnonzero, (best_mask, masks[branch] & ~best_mask)), key=np.min)

    def get_sides_above(self, branch: int) -> list[Side]:
        """Return the species of the branch's sisters, and those outside its parent's clade."""
        parent_mask = self._clade_masks[self._tree.parents[branch]]
        return list(map(np.flatnonzero, (parent_mask & ~self._clade_masks[branch], ~parent_mask)))

    def select_from_sides(self, sides: list[Side]) -> tuple[int, ...]:
        """Return one species from each side, by up to three rounds of coordinate descent."""
        rows = [int(side[self._shared_counts.diagonal()[side].argmax()]) for side in sides]
        for _ in range(3):
            previous_rows = list(rows)
            for index, side in enumerate(sides):
                rows[index] = self._select_replacement(side, rows, index)
            if rows == previous_rows:
                break
        return tuple(rows)

    def _select_replacement(self, side: Side, rows: Sequence[int], index: int) -> int:
        """Return the species of `side` that minimises the cost when it replaces `rows[index]`."""
        if len(side) == 1:
            return int(side[0])
        fixed_rows = [*rows[index + 1 :], *rows[:index]]
        # A cycle through the leaves traverses each branch twice.
        cycle_lengths = (
            self._distances[fixed_rows[:-1], fixed_rows[1:]].sum()
            + self._distances[fixed_rows[-1], side]
            + self._distances[fixed_rows[0], side]
        )
        lengths = _LENGTH_OFFSET + cycle_lengths / 2
        max_counts = self._shared_counts[fixed_rows].min(axis=0)[side]
        ranked = np.argsort(lengths / np.sqrt(max_counts + 1e-6), kind="stable")[:_MAX_CANDIDATES]
        fixed_bits = np.bitwise_and.reduce(self._coverage_bits[fixed_rows])
        counts = np.bitwise_count(fixed_bits & self._coverage_bits[side[ranked]]).sum(axis=1)
        costs = lengths[ranked] / np.sqrt(np.where(max_counts[ranked] > 0, counts, 0) + 1e-6)
        return int(side[ranked[costs.argmin()]])

    def _count_columns(self, rows: Sequence[int]) -> int:
        """Count the subsampled columns that all `rows` share; 0 if any pair is saturated."""
        if not self._shared_counts[np.ix_(rows, rows)].all():
            return 0
        return int(np.bitwise_count(np.bitwise_and.reduce(self._coverage_bits[list(rows)])).sum())
