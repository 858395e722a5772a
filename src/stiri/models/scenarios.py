"""Evolutionary scenarios to simulate: a tree, a root distribution and rates on every branch."""

import csv
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from stiri.models.equilibrium import compute_equilibrium, compute_equilibrium_pairs
from stiri.models.rates import BASES, SOURCE, build_strand_symmetric_rates
from stiri.models.simulation import build_pair_frequencies, evolve_sequence, sample_sequence
from stiri.models.spectra import reverse_complement_spectrum, to_spectrum
from stiri.trees.tree import Tree, parse_tree


@dataclass(frozen=True, eq=False)
class Scenario:
    """The distribution of the root sequence, and the rates on every branch.

    Attributes:
        spectra: (branches, 4, 4, 4, 4) rates, in the order of `tree.names`; or (branches, types,
            4, 4, 4, 4) if there are several types of site.
        root_pairs: (4, 4) dinucleotide frequencies at the root.
    """

    tree: Tree
    spectra: NDArray[np.float64]
    root_pairs: NDArray[np.float64]

    @classmethod
    def from_rates(
        cls,
        tree: Tree,
        rates: NDArray[np.float64],
        composition: NDArray[np.float64],
        cpg_ratio: float = 1.0,
    ) -> Scenario:
        """Build from (branches, 16) rates, and the root's composition and CpG observed/expected."""
        return cls(tree, to_spectrum(rates), build_pair_frequencies(composition, cpg_ratio))


def build_composition(gc_content: float) -> NDArray[np.float64]:
    return np.array([1 - gc_content, gc_content, gc_content, 1 - gc_content]) / 2


def normalise_rates(rates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scale (16,) rates to one plain substitution per site at equilibrium."""
    return rates / (compute_equilibrium(rates)[SOURCE] @ rates[:12])


def compute_stationary_pairs(spectrum: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the (4, 4) equilibrium dinucleotide frequencies of 192 rates."""
    return compute_equilibrium_pairs(spectrum[None], np.ones((4, 4, 4)))[0]


def load_measured_spectrum(name: str) -> NDArray[np.float64]:
    """Return the (4, 4, 4, 4) relative rates in the column `human` or `fungal` of spectra.tsv."""
    lines = files("stiri.models").joinpath("spectra.tsv").read_text().splitlines()
    spectrum = np.zeros((4, 4, 4, 4))
    for row in csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"):
        spectrum[*map(BASES.index, row["change"].replace(">", ""))] = float(row[name])
    return spectrum + reverse_complement_spectrum(spectrum)


FLY_RATES = normalise_rates(build_strand_symmetric_rates([1.3, 2.2, 1.0, 0.8, 1.6, 0.8]))
HUMAN_RATES = build_strand_symmetric_rates([1.05, 3.9, 0.75, 1.1, 3.3, 0.85], 48, 3.5) / 1000

SCENARIOS = {
    "fly": Scenario.from_rates(
        parse_tree("((simulans,sechellia),melanogaster)"),
        np.outer([0.013, 0.018, 0.028, 0.015], FLY_RATES),
        build_composition(0.42),
    ),
    "human": Scenario.from_rates(
        parse_tree("((human,chimp),rhesus)"),
        np.outer([1, 1.05, 5.5, 3.6], HUMAN_RATES),
        build_composition(0.41),
        cpg_ratio=0.23,
    ),
    "primate": Scenario(
        parse_tree("((human,chimp),rhesus)"),
        np.multiply.outer([0.007, 0.007, 0.038, 0.025], load_measured_spectrum("human")),
        build_pair_frequencies(build_composition(0.45), 0.23),
    ),
}


def evolve_leaves(
    scenario: Scenario,
    column_count: int,
    rng: np.random.Generator,
    site_rates: NDArray[np.float64] | None = None,
    root: NDArray[np.uint8] | None = None,
    site_types: NDArray[np.uint8] | None = None,
) -> NDArray[np.uint8]:
    """Return the (species, columns) bases of one contiguous region, by exact simulation.

    Args:
        site_rates: (columns,) rate multiplier of each site, on every branch; 1 by default.
        root: The root sequence; by default it is sampled from `scenario.root_pairs`.
        site_types: (columns,) type of each site, if the scenario has several.
    """
    tree, is_adjacent = scenario.tree, np.ones(column_count, dtype=bool)
    if root is None:
        root = sample_sequence(scenario.root_pairs, column_count, rng)
    sequences = {tree.root: root}
    for node in reversed(range(tree.root)):
        ancestor = sequences[tree.parents[node]]
        sequences[node] = evolve_sequence(
            ancestor, is_adjacent, scenario.spectra[node], rng, site_rates, site_types
        )
    return np.stack([sequences[leaf] for leaf in range(len(tree.species))])
