"""Tree inference from log-det distances, and the warnings that they give about a tree.

The distance is additive along any tree, whatever the process on each branch, so a tree is inferred
and checked without assuming stationarity or reversibility.
"""

import warnings
from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from stiri.errors import InputError, format_truncated_list
from stiri.trees.diagnostics import TreeChecker, check_identical_sequences, find_distant_sequences
from stiri.trees.newick import quote_label
from stiri.trees.sample import AlignmentSample
from stiri.trees.tree import MAX_SPECIES, MAX_SPECIES_FOR_FULL_NAMES, Tree, parse_tree


def build_distance_table(sample: AlignmentSample, species: Sequence[str]) -> pd.DataFrame:
    """Return the log-det distances: infinite if saturated, and NaN if no column is shared."""
    distances = np.where(sample.shared_counts > 0, sample.distances, np.nan)
    return pd.DataFrame(distances, pd.Index(species, name="species"), list(species))


def check_outgroup(species: Sequence[str], outgroup: str) -> None:
    """Raise InputError if no rooted tree is possible. This needs no alignment."""
    if not 3 <= len(species) <= MAX_SPECIES:
        raise InputError(f"A tree needs 3 to {MAX_SPECIES:,} species; {len(species):,} were named.")
    if outgroup not in species:
        raise InputError(
            f"The outgroup {outgroup!r} is not among the species "
            f"{format_truncated_list(list(species), 20)}. Add it to them."
        )


def infer_tree(sample: AlignmentSample, species: Sequence[str], outgroup: str) -> Tree:
    """Return the neighbour-joining tree of the log-det distances, rooted on the outgroup's branch.

    Args:
        species: The names of the sample's rows. The tree keeps their order as far as its topology
            allows, so the order of its own `species` may differ.
    """
    check_outgroup(species, outgroup)
    distant_warnings = find_distant_sequences(sample, species)
    if saturated_rows := [row for row in distant_warnings if np.isinf(sample.distances[row]).any()]:
        raise InputError(distant_warnings[saturated_rows[0]])
    # A distance from few columns is less accurate than an estimate from other pairs.
    is_reliable = sample.shared_counts >= min(1000, sample.shared_counts.max() / 10)
    distances = _estimate_missing_distances(np.where(is_reliable, sample.distances, np.inf))
    if np.isinf(distances).any():
        row = int(np.isinf(distances).sum(axis=1).argmax())
        raise InputError(
            f"{species[row]} and {species[distances[row].argmax()]} have no log-det distance: they "
            "are saturated, or share too few columns. Leave one of them out, or give a tree."
        )
    return join_neighbours(distances, species, outgroup)


def _estimate_missing_distances(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """Replace infinite distances by estimates from additivity, where that is possible.

    If c is the nearest relative of a, then d(a, x) - d(c, x) is the same for every other leaf x.
    """
    np.fill_diagonal(distances, 0)
    is_known = np.isfinite(distances)
    estimates = np.where(is_known, distances, np.nan)
    for row in np.flatnonzero(~is_known.all(axis=1)):
        for relative in np.argsort(distances[row])[: is_known[row].sum()]:
            is_estimable = np.isnan(estimates[row]) & is_known[relative]
            is_common = is_known[row] & is_known[relative]
            is_common[[row, relative]] = False
            if is_estimable.any() and is_common.any():
                shift = np.median(distances[row, is_common] - distances[relative, is_common])
                estimates[row, is_estimable] = (distances[relative, is_estimable] + shift).clip(0)
    return np.nan_to_num(np.fmin(estimates, estimates.T), nan=np.inf, posinf=np.inf)


def join_neighbours(distances: NDArray[np.float64], species: Sequence[str], outgroup: str) -> Tree:
    """Build a tree by neighbour joining (Saitou and Nei 1987), and root it on the outgroup.

    The cluster that contains the outgroup is joined like any other, but its partners are only
    recorded. At the end they are nested in reverse order, which makes the outgroup their sister.
    """
    distances = distances.copy()
    # A cluster is its lowest row, which orders siblings, and its Newick text.
    clusters = [(row, quote_label(name)) for row, name in enumerate(species)]
    outgroup_cluster = clusters[species.index(outgroup)]
    outgroup_partners = []
    for last in range(len(clusters) - 1, 0, -1):
        active = distances[: last + 1, : last + 1]
        row_sums = active.sum(axis=1)
        criterion = (last - 1) * active - row_sums - row_sums[:, None]
        np.fill_diagonal(criterion, np.inf)
        i, j = sorted(divmod(int(criterion.argmin()), last + 1))
        if outgroup_cluster in (clusters[i], clusters[j]):
            outgroup_partners.append(clusters[j if clusters[i] == outgroup_cluster else i])
            clusters[i] = outgroup_cluster
        else:
            clusters[i] = _join_clusters(clusters[i], clusters[j])
        active[i] = active[:, i] = (active[i] + active[j] - active[i, j]) / 2
        clusters[j], active[j] = clusters[last], active[last]
        active[:, j] = active[:, last]
    _, ingroup_newick = reduce(_join_clusters, reversed(outgroup_partners))
    return parse_tree(f"({ingroup_newick},{quote_label(outgroup)})")


def _join_clusters(first: tuple[int, str], second: tuple[int, str]) -> tuple[int, str]:
    (lowest_row, left_newick), (_, right_newick) = sorted((first, second))
    return lowest_row, f"({left_newick},{right_newick})"


def infer_tree_with_warnings(
    sample: AlignmentSample, species: Sequence[str], outgroup: str
) -> Tree:
    """Call `infer_tree`, and emit the result of `collect_tree_warnings` as Python warnings."""
    tree = infer_tree(sample, species, outgroup)
    reordered_sample = sample.reorder_species(species, tree.species)
    for message in collect_tree_warnings(reordered_sample, tree, is_inferred=True):
        warnings.warn(message, stacklevel=3)
    return tree


def collect_tree_warnings(
    sample: AlignmentSample, tree: Tree, is_inferred: bool = False
) -> list[str]:
    """Return a warning for each suspect sequence, and each conflict with the tree.

    Args:
        sample: Has a row for each of `tree.species`, in that order.
        is_inferred: Whether the tree was inferred from this sample. If so, a split that the sample
            does not support beyond sampling error is also reported.
    """
    distant_warnings = find_distant_sequences(sample, tree.species)
    messages = [*distant_warnings.values(), check_identical_sequences(sample, tree.species)]
    checker = TreeChecker(sample, tree, excluded_rows=distant_warnings.keys())
    rejected, unresolved = checker.check_splits()
    if rejected:
        messages.append(
            f"The data contradict the tree{_format_split_count(len(rejected))}: log-det distances "
            f"pair {rejected[0].alternative_pairing}, by {rejected[0].score:.1f} standard errors. "
            "Rates on a wrong tree cannot be trusted."
            + ("" if is_inferred else _format_tree_suggestion(sample, tree))
        )
    elif is_inferred and unresolved:
        messages.append(
            f"The data do not settle the tree{_format_split_count(len(unresolved))}: it pairs "
            f"{unresolved[0].tree_pairing}, but {unresolved[0].alternative_pairing} is within "
            "sampling error of that."
        )
    messages.append(checker.check_root())
    untested = [name for row, name in enumerate(tree.species) if row not in checker.tested_rows]
    if untested and not distant_warnings:
        location = f" around {format_truncated_list(untested)}" if checker.tested_rows else ""
        messages.append(
            f"The tree could not be checked{location}: the species are too far apart, or share "
            "too few columns to show all four bases."
        )
    return [message for message in messages if message]


def _format_split_count(split_count: int) -> str:
    return f" at {split_count} splits. At the worst" if split_count > 1 else ""


def _format_tree_suggestion(sample: AlignmentSample, tree: Tree) -> str:
    if len(tree.species) > MAX_SPECIES_FOR_FULL_NAMES:
        return " `stiri tree` prints the tree that the distances imply."
    outgroup_row = min(map(tree.get_leaves_below, tree.get_children(tree.root)), key=len)[-1]
    try:
        inferred_tree = infer_tree(sample, tree.species, tree.species[outgroup_row])
    except InputError:
        return ""
    if _collect_splits(inferred_tree) == _collect_splits(tree):
        return " Yet neighbour joining finds no better tree."
    return f" Neighbour joining gives {inferred_tree.newick()}"


def _collect_splits(tree: Tree) -> set[frozenset[str]]:
    """Return the species on both sides of every branch, which define the unrooted topology."""
    species, masks = np.array(tree.species), tree.clade_masks[:-1]
    return {frozenset(species[mask].tolist()) for mask in (*masks, *~masks)}
