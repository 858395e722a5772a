"""Validation of whole analyses through the public API: classes, tile sizes and large trees."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from stiri.api import Results, analyse
from stiri.models.rates import BASES, A, C, G, T
from stiri.models.scenarios import Scenario, evolve_leaves
from stiri.models.simulation import evolve_sequence
from stiri.statistics.indices import HYPOTHESES
from stiri.statistics.verdicts import REJECTED
from stiri.tile import ALL_SITES
from stiri.trees.tree import Tree
from stiri.validation.experiments import Check
from stiri.validation.histories import (
    BRANCH_LENGTHS,
    GENOMES,
    SPECTRA,
    TRIPLE_TREE,
    build_large_tree_genome,
    normalise_spectrum,
    weight_bases,
)

_LETTERS = np.frombuffer(f"{BASES}-".encode(), np.uint8)
_GENE_LENGTH, _GENE_COUNT = 1500, 1600
# The first two bases of the codons whose third base is fourfold degenerate.
_FAMILIES = np.array(
    [[BASES.index(base) for base in name] for name in "AC CC CG CT GC GG GT TC".split()]  # noqa: SIM905
)
# In substitutions per site.
_BURN_IN_TIME = 7
_MAX_FOURFOLD_ERROR = 0.01


def analyse_leaves(leaves: NDArray[np.uint8], tree: Tree, **choices: object) -> Results:
    """Analyse simulated (species, columns) bases as the chromosome `chr`, without warnings."""
    sequences = {
        name: _LETTERS[bases].tobytes().decode()
        for name, bases in zip(tree.species, leaves, strict=True)
    }
    with warnings.catch_warnings(action="ignore"):
        return analyse(sequences, tree.newick(), fasta_chrom="chr", simulated=True, **choices)


def _count_rejections(branches: pd.DataFrame, hypotheses: Sequence[str] = ()) -> int:
    names = list(hypotheses) or [hypothesis.name for hypothesis in HYPOTHESES]
    return int(np.count_nonzero(branches[names] == REJECTED))


def _compute_gc(bases: NDArray[np.uint8]) -> float:
    return float(np.isin(bases, (C, G)).mean())


def check_fourfold_sites(
    rng: Generator, tree_name: str, spectrum_name: str, has_codon_bias: bool, is_drifting: bool
) -> Iterator[Check]:
    """Evolve third codon positions between frozen neighbours, in genes on both strands.

    Under codon usage bias each family of codons favours one base threefold. With drift, the root is
    at the equilibrium of rates that give C and G 1.4 times the odds.
    """
    length, spectrum = _GENE_LENGTH * _GENE_COUNT, normalise_spectrum(SPECTRA[spectrum_name])
    families = rng.integers(len(_FAMILIES), size=length // 3)
    start = np.column_stack([_FAMILIES[families], rng.integers(4, size=len(families))])
    site_types, site_rates = families.astype(np.uint8).repeat(3), np.tile([0.0, 0, 1], length // 3)
    favoured_bases = np.eye(4)[rng.integers(4, size=len(_FAMILIES))] * has_codon_bias
    spectra = np.array([weight_bases(spectrum, 1 + 2 * favoured) for favoured in favoured_bases])

    def equilibrate(gc_odds: float) -> NDArray[np.uint8]:
        rates = _BURN_IN_TIME * weight_bases(spectra, (1, gc_odds, gc_odds, 1))
        sequence, is_adjacent = start.ravel().astype(np.uint8), np.ones(length, bool)
        return evolve_sequence(sequence, is_adjacent, rates, rng, site_rates, site_types)

    equilibrium = equilibrate(1)
    root = equilibrate(1.4) if is_drifting else equilibrium
    branch_spectra = np.multiply.outer(BRANCH_LENGTHS[tree_name], spectra)
    scenario = Scenario(TRIPLE_TREE, branch_spectra, np.full((4, 4), 1 / 16))
    leaves = evolve_leaves(scenario, length, rng, site_rates, root, site_types)
    truth = [_compute_gc(leaf[2::3]) - _compute_gc(equilibrium[2::3]) for leaf in leaves[:2]]

    genes = leaves.reshape(len(leaves), _GENE_COUNT, _GENE_LENGTH)
    genes[:, 1::2] = 3 - genes[:, 1::2, ::-1]
    with TemporaryDirectory(prefix="stiri-") as directory:
        path = Path(directory, "genes.bed")
        path.write_text(
            "".join(
                f"chr\t{first}\t{first + _GENE_LENGTH}\tg{index}\t0\t{'+-'[index % 2]}\t"
                f"{first}\t{first + _GENE_LENGTH}\t0\t1\t{_GENE_LENGTH},\t0,\n"
                # The last gene is left unmasked, because the class of all sites cannot be empty.
                for index, first in enumerate(range(0, length - _GENE_LENGTH, _GENE_LENGTH))
            )
        )
        results = analyse_leaves(
            leaves, TRIPLE_TREE, mask=path, tile_size="auto", classes={"fourfold": "fourfold"}
        )
    branches = results.branches[results.branches["class"] == "fourfold"]
    errors, expected_count = branches["sti1"] - truth, len(branches) * is_drifting
    yield Check("sti1 truth", float(np.mean(truth)))
    yield Check("largest error in sti1", errors.abs().max(), 0, _MAX_FOURFOLD_ERROR)
    rejection_count = _count_rejections(branches, ["stationary"])
    yield Check("branches called not stationary", rejection_count, expected_count, expected_count)


def _analyse_bins(
    leaves: NDArray[np.uint8], values: NDArray[np.float64], window_length: int
) -> Results:
    """Analyse the fifths of a covariate that has one of `values` in each window."""
    with TemporaryDirectory(prefix="stiri-") as directory:
        path = Path(directory, "covariate.bedGraph")
        path.write_text(
            "".join(
                f"chr\t{index * window_length}\t{(index + 1) * window_length}\t{value}\n"
                for index, value in enumerate(values.tolist())
            )
        )
        classes = {"bin": {"covariate": "value", "bins": 5}}
        return analyse_leaves(
            leaves, TRIPLE_TREE, tile_size="auto", covariates={"value": path}, classes=classes
        )


def _simulate_leaves(genome: str, megabases: int, rng: Generator) -> NDArray[np.uint8]:
    tiles = GENOMES[genome]().simulate_tiles(10**6, rng)
    return np.hstack([next(tiles) for _ in range(megabases)])


def check_gc_bins(rng: Generator, genome: str, megabases: int) -> Iterator[Check]:
    """Require no verdict in bins of the reference's GC content, on a null genome."""
    leaves = _simulate_leaves(genome, megabases, rng)
    for window_length in (100, 1000):
        gc = np.isin(leaves[0], (C, G)).reshape(-1, window_length).mean(axis=1)
        branches = _analyse_bins(leaves, gc, window_length).branches
        yield Check(f"largest sti1 in {window_length} bp bins", branches["sti1"].abs().max())
        yield Check(f"false verdicts in {window_length} bp bins", _count_rejections(branches), 0, 0)


def check_independent_bins(rng: Generator, genome: str, megabases: int) -> Iterator[Check]:
    """Require full power in bins of a covariate that, like recombination, ignores the sequence."""
    leaves = _simulate_leaves(genome, megabases, rng)
    branches = _analyse_bins(leaves, rng.random(leaves.shape[1] // 2000), 2000).branches
    is_bin = branches["class"] != ALL_SITES
    found_count, bin_count = _count_rejections(branches[is_bin], ["stationary"]), is_bin.sum()
    yield Check("bins called not stationary", found_count / bin_count, 1, 1)
    allowances = branches.pivot(index="class", columns="branch", values="sti1_allowance")
    ratios = allowances.drop(ALL_SITES) / allowances.loc[ALL_SITES]
    yield Check("median sti1 allowance, over that of all sites", float(np.median(ratios)), 0.9, 1.1)


def check_tile_sizes(rng: Generator, genome: str, megabases: int) -> Iterator[Check]:
    """Require the same estimates from large tiles and from those that fail the count filter."""
    leaves = _simulate_leaves(genome, megabases, rng)
    # Stretches of 25 kb in which the sisters are identical, as after introgression.
    stretches = leaves.reshape(len(leaves), -1, 25_000)
    is_identical = rng.random(stretches.shape[1]) < 0.4
    stretches[0, is_identical] = stretches[1, is_identical]
    large = analyse_leaves(leaves, TRIPLE_TREE, tile_size="1Mb").branches
    for tile_size in ("10kb", "30kb", "auto"):
        results = analyse_leaves(leaves, TRIPLE_TREE, tile_size=tile_size)
        shifts = results.branches["sti1"] - large["sti1"]
        ratios = results.branches["substitutions"] / large["substitutions"]
        yield Check(f"tiles of {tile_size} ok", (results.tiles["status"] == "ok").mean())
        yield Check(f"sti1 shift at {tile_size}", shifts.abs().max(), 0, 0.003)
        yield Check(f"relative shift in rate at {tile_size}", (ratios - 1).abs().max(), 0, 0.02)


def check_auto_tiles(rng: Generator, genome: str, expected_count: int) -> Iterator[Check]:
    """Require the right verdicts on 4 Mb of a reversible genome, in tiles of the default size.

    Args:
        expected_count: The number of branches that are not stationary.
    """
    branches = analyse_leaves(
        _simulate_leaves(genome, 4, rng), TRIPLE_TREE, tile_size="auto"
    ).branches
    for name, count in ("stationary", expected_count), ("reversible", 0):
        yield Check(
            f"branches called not {name}", _count_rejections(branches, [name]), count, count
        )
    yield from (Check(name, branches[name].mean()) for name in ("sti1", "iri_cpg"))


def report_tandem_changes(rng: Generator, tree_name: str, megabases: int) -> Iterator[Check]:
    """Add one-way changes of two adjacent bases, 4% of all changes, to a reversible genome."""
    leaves = _simulate_leaves(f"reversible-{tree_name}-human", megabases, rng)
    before = analyse_leaves(leaves, TRIPLE_TREE).branches
    for leaf, length in zip(leaves, BRANCH_LENGTHS[tree_name], strict=False):
        for source, target in ((G, C), (A, A)), ((G, A), (T, T)):
            starts = np.flatnonzero((leaf[:-1] == source[0]) & (leaf[1:] == source[1]))
            starts = rng.choice(starts, round(0.01 * length * len(leaf)), replace=False)
            leaf[starts], leaf[starts + 1] = target
    after = analyse_leaves(leaves, TRIPLE_TREE).branches
    for name in ("sti1", "iri1"):
        yield Check(f"shift in {name}", (after[name] - before[name]).mean())


def check_large_null_tree(rng: Generator, species_count: int, column_count: int) -> Iterator[Check]:
    """Count the verdicts on a stationary, reversible tree.

    At a false discovery rate of 5%, a hypothesis has none 95% of the time, and over two about 0.1%.
    """
    genome = build_large_tree_genome(species_count, drift_odds=1)
    leaves = next(genome.simulate_tiles(column_count, rng))
    branches = analyse_leaves(leaves, genome.scenario.tree).branches
    for name in (hypothesis.name for hypothesis in HYPOTHESES):
        p_values = branches[f"p_{name}"].dropna()
        yield Check(f"branches tested for {name}", len(p_values) / len(branches), 0.9, 1)
        yield Check(f"unadjusted p_{name} below 5%", (p_values < 0.05).mean(), 0, 0.065)
        yield Check(f"branches called not {name}", _count_rejections(branches, [name]), 0, 2)
