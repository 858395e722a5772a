"""The calibration of `stiri reconstruct`, on simulated genomes whose ancestors are known."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from stiri.alignment.readers.detection import SIMULATED_MARK
from stiri.api import reconstruct_ancestors
from stiri.models.rates import BASE_LETTERS, BASES, A, C, G, T
from stiri.models.scenarios import compute_stationary_pairs, load_measured_spectrum
from stiri.models.simulation import evolve_sequence, sample_sequence
from stiri.numeric.arrays import BoolArray, UInt8Array, expand_intervals
from stiri.report.file_names import get_ancestor_file_names
from stiri.trees.tree import Tree, parse_tree
from stiri.validation.experiments import Check
from stiri.validation.genomes import SITE_RATE_SAMPLERS
from stiri.validation.histories import normalise_spectrum

# By name: the tree, and its lengths in the order of `Tree.names`.
TREES = {
    "human": ("((a,b),out)", (0.007, 0.007, 0.038, 0.025)),
    "rodent": ("((a,b),out)", (0.08, 0.08, 0.13, 0.05)),
    "human-inner": ("(((a,b),c),out)", (0.007, 0.007, 0.017, 0.038, 0.01, 0.015)),
    "rodent-inner": ("(((a,b),c),out)", (0.04, 0.04, 0.08, 0.13, 0.04, 0.05)),
}
_BLOCK_LENGTH, _MISSING_FRACTION = 1000, 0.05
_GAPS_PER_SITE, _MEAN_GAP_LENGTH = 0.003, 3
# A decile may be off by this much, beyond three standard errors.
_MAX_CALIBRATION_ERROR = 0.03
_COMPLEMENTS = bytes.maketrans(b"ACGT", b"TGCA")


class SimulatedGenome(NamedTuple):
    """The (nodes, columns) true bases, and whether the alignment shows each (species, columns)."""

    tree: Tree
    bases: UInt8Array
    is_present: BoolArray


def simulate_genome(
    tree: Tree,
    lengths: Sequence[float],
    column_count: int,
    rng: Generator,
    spectrum_name: str = "human",
    site_rates: str = "varied",
) -> SimulatedGenome:
    """Evolve every node exactly. Each species has gaps, and all but the first lack some blocks."""
    spectrum = normalise_spectrum(load_measured_spectrum(spectrum_name))
    multipliers = SITE_RATE_SAMPLERS[site_rates](column_count, rng)
    bases, is_adjacent = (
        np.empty((tree.root + 1, column_count), np.uint8),
        np.ones(column_count, bool),
    )
    bases[tree.root] = sample_sequence(compute_stationary_pairs(spectrum), column_count, rng)
    for node in reversed(range(tree.root)):
        parent = bases[tree.parents[node]]
        bases[node] = evolve_sequence(
            parent, is_adjacent, lengths[node] * spectrum, rng, multipliers
        )
    has_block = rng.random((len(tree.species), column_count // _BLOCK_LENGTH)) > _MISSING_FRACTION
    has_block[0] = True
    is_present = has_block.repeat(_BLOCK_LENGTH, axis=1)
    for row in is_present:
        starts = rng.integers(column_count, size=int(_GAPS_PER_SITE * column_count))
        sizes = rng.geometric(1 / _MEAN_GAP_LENGTH, len(starts))
        row[expand_intervals(starts, sizes) % column_count] = False
    return SimulatedGenome(tree, bases, is_present)


def write_maf(genome: SimulatedGenome, path: Path) -> None:
    """Write the leaves as chr1, with every third block on the minus strand of every species."""
    species = genome.tree.species
    text = np.where(genome.is_present, BASE_LETTERS[genome.bases[: len(species)]], ord("-"))
    blocks = text.astype(np.uint8).reshape(len(species), -1, _BLOCK_LENGTH)
    sizes = genome.is_present.reshape(blocks.shape).sum(axis=2)
    ends = sizes.cumsum(axis=1)
    with path.open("wb") as stream:
        stream.write(b"##maf version=1\n%s\n" % SIMULATED_MARK)
        for block in range(blocks.shape[1]):
            stream.write(b"\na\n")
            for row in np.flatnonzero(sizes[:, block]):
                letters, size, total = (
                    blocks[row, block].tobytes(),
                    sizes[row, block],
                    ends[row, -1],
                )
                start, strand = ends[row, block] - size, "+"
                if block % 3 == 2:
                    letters = letters[::-1].translate(_COMPLEMENTS)
                    start, strand = total - ends[row, block], "-"
                fields = f"s {species[row]}.chr1 {start} {size} {strand} {total} "
                stream.write(fields.encode() + letters + b"\n")


def read_substitutions(directory: Path, branch: str) -> pd.DataFrame:
    """Read a branch's list, with its bases as codes. N becomes -1."""
    table = pd.read_csv(directory / get_ancestor_file_names(branch)[1], sep="\t")
    names = ["ancestral", "derived", "left", "right"]
    return table.assign(
        **{name: pd.Index(list(BASES)).get_indexer(pd.Index(table[name])) for name in names}
    )


def check_substitutions(
    genome: SimulatedGenome, branch: str, table: pd.DataFrame
) -> Iterator[Check]:
    """Compare the result of `read_substitutions` with the true ends of `branch`."""
    tree, node = genome.tree, genome.tree.names.index(branch)
    upper, lower = genome.bases[tree.parents[node]], genome.bases[node]
    columns = np.flatnonzero(genome.is_present[0])[table["start"]]
    names = ["ancestral", "derived", "left", "right", "probability"]
    ancestral, derived, left, right, probabilities = (table[name].to_numpy() for name in names)
    is_true = (upper[columns] == ancestral) & (lower[columns] == derived)
    is_cpg = ((ancestral == C) | (derived == C)) & (right == G)
    is_cpg |= ((ancestral == G) | (derived == G)) & (left == C)
    for name, rows in (("at CpG", is_cpg), ("elsewhere", ~is_cpg)):
        error = compute_calibration_error(probabilities[rows], is_true[rows])
        yield Check(f"{branch}: worst decile {name}", error, 0, _MAX_CALIBRATION_ERROR)

    is_listable = genome.is_present[0] & genome.is_present[1:].any(axis=0)
    is_listable &= genome.is_present[list(tree.get_leaves_below(node))].any(axis=0)
    ratio = probabilities.sum() / np.count_nonzero(is_listable & (upper != lower))
    yield Check(f"{branch}: substitutions over the truth", ratio, 0.9, 1.1)
    is_true_gain = _is_cpg_gain(np.roll(upper, 1), upper, np.roll(upper, -1), lower) & is_listable
    ratio = probabilities[_is_cpg_gain(left, ancestral, right, derived)].sum() / is_true_gain.sum()
    yield Check(f"{branch}: TpG to CpG over the truth", ratio, 0.9, 1.1)


def _is_cpg_gain(
    left: np.ndarray, source: np.ndarray, right: np.ndarray, target: np.ndarray
) -> BoolArray:
    """Return whether each change is TpG to CpG, on either strand."""
    is_forward = (source == T) & (target == C) & (right == G)
    return is_forward | (left == C) & (source == A) & (target == G)


def compute_calibration_error(probabilities: NDArray[np.float64], is_true: BoolArray) -> float:
    """Return the largest |observed - predicted| - 3 standard errors among ten bins, or else 0."""
    bins = np.minimum(10 * probabilities, 9).astype(int)
    excess = abs(np.bincount(bins, is_true - probabilities))
    noise = 3 * np.sqrt(np.bincount(bins, probabilities * (1 - probabilities)))
    return float((np.maximum(excess - noise, 0) / np.maximum(np.bincount(bins), 1)).max())


def check_ancestors(rng: Generator, tree_name: str, megabases: int) -> Iterator[Check]:
    """Reconstruct every identifiable branch of a simulated MAF file, and check what is written."""
    newick, lengths = TREES[tree_name]
    genome = simulate_genome(parse_tree(newick), lengths, megabases * 10**6, rng)
    with TemporaryDirectory(prefix="stiri-") as directory:
        write_maf(genome, path := Path(directory, "simulated.maf"))
        for branch in reconstruct_ancestors(path, newick, directory)["branch"].unique():
            yield from check_substitutions(genome, branch, read_substitutions(path.parent, branch))
