"""Measuring, in a store, whether a class of sites was chosen by the reference's own sequence."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from stiri.alignment.store.store import Store
from stiri.annotation.class_sites import ClassSites
from stiri.statistics.selection_bias import compute_max_selection_bias, estimate_selection_bias


class SelectionCheck:
    """Applies `stiri.statistics.selection_bias` to the classes of one store.

    Args:
        relative: The species with which the reference is compared; empty if the store lacks the
            reference's bases.
        counted_species: Those whose shared sites a class's size counts; None for all species.
    """

    def __init__(self, store: Store, relative: str, counted_species: Sequence[str] | None) -> None:
        self._store, self._relative, self._counted_species = store, relative, counted_species

    def measure_bias(self, site_class: ClassSites) -> tuple[float, ...]:
        """Return how far each STI may be off: as measured, but no more than noise could cause."""
        usable_sites = self._store.select_sites(self._counted_species)
        counts = usable_sites.count_within(site_class.edges)
        max_bias = compute_max_selection_bias(
            counts.sum() / len(usable_sites), counts.sum() / np.count_nonzero(counts)
        )
        if not self._relative:
            return (max_bias,) * 3
        forward, reverse = self._count_base_pairs(site_class)
        reverse_fraction = reverse.sum() / max((forward + reverse).sum(), 1)
        baseline = self._baseline_counts
        # Reversing both axes complements both bases.
        biases = estimate_selection_bias(
            forward + reverse[::-1, ::-1],
            (1 - reverse_fraction) * baseline + reverse_fraction * baseline[::-1, ::-1],
        )
        return tuple(np.minimum(biases, max_bias).tolist())

    def format_caveat(self) -> str:
        reference = self._store.reference
        finding = (
            f"{reference} differs from {self._relative} in these regions as it would if they were "
            "chosen by its own sequence"
            if self._relative
            else f"{reference} is not in the tree, so these regions could not be checked for "
            "having been chosen by its sequence"
        )
        return (
            f"{finding}. Such a choice biases the STIs of every branch. The allowances and the "
            "contrasts include that bias; the estimates are not corrected for it."
        )

    @cached_property
    def _baseline_counts(self) -> NDArray[np.float64]:
        return self._count_base_pairs(ClassSites())[0]

    def _count_base_pairs(self, site_class: ClassSites) -> NDArray[np.float64]:
        """Return (forward or reverse strand, reference base, relative's base) counts of sites."""
        sites = self._store.select_sites([self._store.reference, self._relative], site_class)
        counts = np.zeros(32)
        for window in pairwise(sites.windows):
            bases, _, strands = sites.load(
                sites.find_segments(site_class.intersect(np.array(window)))
            )
            counts += np.bincount(
                16 * (strands < 0).view(np.uint8) + 4 * bases[0] + bases[1], minlength=32
            )
        return counts.reshape(2, 4, 4)
