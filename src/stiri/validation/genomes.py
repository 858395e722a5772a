"""A simulator of tiles with known true indices, including violations of the fitted models."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from stiri.models.scenarios import Scenario, evolve_leaves
from stiri.models.simulation import evolve_sequence, sample_sequence
from stiri.statistics.truth import compute_rates_and_indices, compute_true_values
from stiri.tile import ABSENT

# Missing data come in blocks of this many columns.
MISSING_BLOCK_LENGTH = 2000
_LOCUS_LENGTH = 500
# A root that must reach equilibrium is simulated at this length, and evolves further between uses.
_ROOT_LENGTH = 1_000_000
# In substitutions per site.
_BURN_IN_TIME, _THINNING_TIME = 6.0, 0.1


def _sample_gamma_rates(
    variance: float, length: int, rng: Generator, block_length: int = 1
) -> NDArray[np.float64]:
    block_rates = rng.gamma(1 / variance, variance, -(-length // block_length))
    return block_rates.repeat(block_length)[:length]


# Each function returns (length,) rate multipliers with mean 1, or None for uniform rates.
SITE_RATE_SAMPLERS: dict[str, Callable[[int, Generator], NDArray[np.float64] | None]] = {
    "even": lambda length, rng: None,
    "twofold": lambda length, rng: np.linspace(2 / 3, 4 / 3, length),
    "gamma": lambda length, rng: _sample_gamma_rates(1, length, rng),
    "stretches": lambda length, rng: _sample_gamma_rates(1, length, rng, 100),
    "varied": lambda length, rng: (
        _sample_gamma_rates(0.25, length, rng, 100) * _sample_gamma_rates(0.3, length, rng)
    ),
    "invariant": lambda length, rng: rng.choice(np.array([0.0, 2.0]), size=length),
}


@dataclass(frozen=True)
class SiteMixture:
    """Site types that are drawn with `probabilities`, once per block of `block_length` sites."""

    probabilities: tuple[float, ...]
    block_length: int

    def sample_types(self, length: int, rng: Generator) -> NDArray[np.uint8]:
        block_count = -(-length // self.block_length)
        block_types = rng.choice(len(self.probabilities), block_count, p=self.probabilities)
        return block_types.astype(np.uint8).repeat(self.block_length)[:length]


@dataclass(frozen=True, eq=False)
class Genome:
    """A scenario, and the ways in which the simulation departs from it.

    Attributes:
        site_rates: A key of `SITE_RATE_SAMPLERS`.
        stationary_spectra: (types, 4, 4, 4, 4) rates of about one substitution per site,
            proportional to those of every branch. If given, the root is brought to their
            equilibrium by simulation, so the genome is stationary.
        mixture: The distribution of site types, if the scenario has several. It requires
            `stationary_spectra`.
        coalescence_time: The mean time, in substitutions per site, to the coalescence of two
            lineages in an ancestral population. If positive, each locus has its own gene tree.
        missing_fraction: The fraction of blocks that each species lacks.
    """

    scenario: Scenario
    site_rates: str = "even"
    stationary_spectra: NDArray[np.float64] | None = None
    mixture: SiteMixture | None = None
    coalescence_time: float = 0.0
    missing_fraction: float = 0.0

    def simulate_tiles(self, column_count: int, rng: Generator) -> Iterator[NDArray[np.uint8]]:
        """Yield an infinite series of (species, columns) base arrays."""
        for bases in self._simulate_complete_tiles(column_count, rng):
            if self.missing_fraction:
                blocks = bases.reshape(len(bases), -1, MISSING_BLOCK_LENGTH)
                blocks[rng.random(blocks.shape[:2]) < self.missing_fraction] = ABSENT
            yield bases

    def _simulate_complete_tiles(
        self, column_count: int, rng: Generator
    ) -> Iterator[NDArray[np.uint8]]:
        if self.stationary_spectra is not None:
            tile_count = max(1, _ROOT_LENGTH // column_count)
            length, thinning = column_count * tile_count, _THINNING_TIME * self.stationary_spectra
            root, rates, types = self._simulate_stationary_root(
                self.stationary_spectra, length, rng
            )
            while True:
                root = evolve_sequence(root, np.ones(length, bool), thinning, rng, rates, types)
                leaves = evolve_leaves(self.scenario, length, rng, rates, root, types)
                yield from map(np.ascontiguousarray, np.hsplit(leaves, tile_count))
        while True:
            if self.coalescence_time:
                yield np.hstack(
                    [self._simulate_locus(rng) for _ in range(column_count // _LOCUS_LENGTH)]
                )
            else:
                rates = SITE_RATE_SAMPLERS[self.site_rates](column_count, rng)
                yield evolve_leaves(self.scenario, column_count, rng, rates)

    def _simulate_stationary_root(
        self, spectra: NDArray[np.float64], length: int, rng: Generator
    ) -> tuple[NDArray[np.uint8], NDArray[np.float64] | None, NDArray[np.uint8] | None]:
        """Return a sequence at the equilibrium of `spectra`, its site rates and its site types."""
        rates, is_adjacent = SITE_RATE_SAMPLERS[self.site_rates](length, rng), np.ones(length, bool)
        types = self.mixture.sample_types(length, rng) if self.mixture else None
        root = sample_sequence(self.scenario.root_pairs, length, rng)
        # Most of the burn-in ignores the site rates, or slow sites would not reach equilibrium.
        root = evolve_sequence(root, is_adjacent, (_BURN_IN_TIME - 1) * spectra, rng, None, types)
        return evolve_sequence(root, is_adjacent, spectra, rng, rates, types), rates, types

    def compute_truth(self) -> pd.DataFrame:
        """Return the true rates and indices, with one row per identifiable branch.

        For a stationary genome they come from the exact rates at every site of a simulated root.
        The spectrum alone is not enough: a hypermutable context survives most at slow sites.
        """
        if self.stationary_spectra is None:
            return compute_true_values(self.scenario).pivot(
                index="branch", columns="quantity", values="truth"
            )
        root, site_rates, types = self._simulate_stationary_root(
            self.stationary_spectra, _ROOT_LENGTH, np.random.default_rng(0)
        )
        codes = 16 * root[:-2] + 4 * root[1:-1] + root[2:]
        rates = self.stationary_spectra.reshape(-1, 64, 4)[
            0 if types is None else types[1:-1], codes
        ]
        rates *= 1 if site_rates is None else site_rates[1:-1, None]
        events = np.array([np.bincount(codes, weights, 64) for weights in rates.T], float).T
        triplets = np.bincount(codes, minlength=64).reshape(4, 4, 4).astype(float)
        composition = triplets.sum(axis=(0, 2)) / triplets.sum()
        values = compute_rates_and_indices(events.reshape(4, 4, 4, 4), triplets, composition)
        tree = self.scenario.tree
        return pd.DataFrame(values, [tree.names[node] for node in tree.identifiable_branches])

    def _simulate_locus(self, rng: Generator) -> NDArray[np.uint8]:
        """Simulate the coalescent of three species with a clock, at about the fly's divergences."""
        mean_time = self.coalescence_time
        sister_split, outgroup_split = 0.015 - mean_time, 0.028 - mean_time
        first_time, leaf_order = sister_split + rng.exponential(mean_time), np.arange(3)
        if first_time > outgroup_split:
            # Incomplete lineage sorting: any two of the three lineages may coalesce first.
            first_time = outgroup_split + rng.exponential(mean_time / 3)
            leaf_order = rng.permutation(3)
        root_time = max(first_time, outgroup_split) + rng.exponential(mean_time)
        branch_lengths = [first_time, first_time, root_time, root_time - first_time]
        spectra = np.multiply.outer(branch_lengths, self.scenario.spectra[2] / 0.028)
        return evolve_leaves(replace(self.scenario, spectra=spectra), _LOCUS_LENGTH, rng)[
            leaf_order
        ]
