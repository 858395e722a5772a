"""rates.tsv, spectrum.tsv, contrasts.tsv and tree.nwk, from the tiles' indices and counts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stiri.files.tables import build_table
from stiri.inference.status import OK
from stiri.models.rates import BASES
from stiri.models.spectra import GROUPED_RATE_INDEX, IS_SUBSTITUTION
from stiri.statistics.contrasts import BranchFits, compute_class_correlations, compute_contrasts
from stiri.statistics.counts import COUNT_KEY, find_count_indices
from stiri.statistics.genome import Contributions, TileArrays, TileSeries, group_by_class_and_branch
from stiri.statistics.groups import merge_groups
from stiri.statistics.indices import INDICES
from stiri.statistics.measure import SELECTION_COLUMNS
from stiri.statistics.quantities import QUANTITIES, compute_log_gradients, compute_quantities
from stiri.statistics.records import ClassOverlap
from stiri.statistics.significance import adjust_by_holm
from stiri.statistics.verdicts import BranchKey
from stiri.tile import ALL_SITES
from stiri.trees.tree import Tree

_RATE_COLUMNS = ("class", "branch", "quantity", "value", "se", "low", "high")
_CONTRAST_COLUMNS = (
    *("quantity", "class", "branch", "versus_class", "versus_branch"),
    *("difference", "se", "low", "high", "p"),
)


class Comparisons(NamedTuple):
    """Three tables, and the tree as Newick. `spectrum` is empty unless the model has one."""

    rates: pd.DataFrame
    spectrum: pd.DataFrame
    contrasts: pd.DataFrame
    tree: str


class _BranchLength(NamedTuple):
    """A branch's mean length, and the mean distance from its upper end to its outgroup.

    Attributes:
        outgroup: Empty if the distance is to the nearest leaf.
        spans: As in tiles.tsv. The length and the upper end are then those of the whole path.
    """

    length: float = np.nan
    outgroup: str = ""
    outgroup_distance: float = np.nan
    spans: str = ""


def build_comparisons(
    tiles: pd.DataFrame,
    counts: NDArray[np.void],
    tree: Tree,
    focal: str,
    overlaps: Iterable[ClassOverlap] = (),
) -> Comparisons:
    """Join tiles.tsv with `counts` by class, tile and branch, and pool each class and branch."""
    ok_tiles = merge_groups(tiles).loc[lambda rows: rows["status"] == OK.name]
    ok_tiles = ok_tiles.assign(count_index=find_count_indices(counts, ok_tiles))
    fits, spectra, lengths = {}, {}, {}
    for (site_class, branch), branch_fits in group_by_class_and_branch(ok_tiles).items():
        records = counts[branch_fits["count_index"].astype(int)]
        fits[site_class, branch] = _build_branch_fits(branch_fits, records)
        if records["triplets"].any():
            spectra[site_class, branch] = _estimate_spectrum(records)
        if site_class == ALL_SITES:
            # The outgroup is the last name of `fitted_with`, whose names may contain commas.
            suffixes = (
                name for name in tree.species if branch_fits["fitted_with"][0].endswith(f",{name}")
            )
            lengths[branch] = _BranchLength(
                np.average(branch_fits["substitutions"], weights=branch_fits["sites"]),
                max(suffixes, key=len, default=""),
                np.average(records["outgroup_distance"], weights=branch_fits["sites"]),
                branch_fits["spans"][0],
            )
    return Comparisons(
        _build_rate_table(fits),
        _build_spectrum_table(spectra),
        _build_contrast_table(fits, _find_comparable_sisters(tiles, tree), focal, overlaps),
        _format_newick(tree, lengths),
    )


def _build_branch_fits(tiles: TileArrays, counts: NDArray[np.void]) -> BranchFits:
    """Compute each tile's contribution to `COMPARED`. An index that no tile has is NaN."""
    values = np.full(len(INDICES), np.nan)
    residuals, errors = np.zeros((2, len(counts), len(INDICES)))
    for column, index in enumerate(INDICES.values()):
        if (rows := ~np.isnan(tiles[index.name])).any():
            contributions = TileSeries.from_index(index, tiles).to_contributions()
            values[column], residuals[rows, column], errors[rows, column] = contributions
    # A quantity is computed from the pooled totals. A tile's error is weighted by its fraction of
    # the events that enter the quantity.
    totals = counts["totals"].astype(float)
    gradients = compute_log_gradients(totals.sum(axis=0))
    events = totals[:, :12] @ abs(gradients[:12])
    return BranchFits(
        Contributions(
            np.append(values, np.log(compute_quantities(totals.sum(axis=0)))),
            np.hstack([residuals, totals @ gradients]),
            np.hstack([errors, counts["errors"] * events / events.sum(axis=0)]),
        ),
        {name: tiles[name] for name in ("tile", "chrom", "start", "end", "sites")},
        counts["sister_correlation"].astype(float),
        max(tiles[name][0] for name in SELECTION_COLUMNS),
    )


def _tabulate_rows(rows: Iterable[Sequence[Any]], columns: Sequence[str]) -> pd.DataFrame:
    return build_table([dict(zip(columns, row, strict=True)) for row in rows], columns)


def _build_rate_table(fits: Mapping[BranchKey, BranchFits]) -> pd.DataFrame:
    rows: list[tuple[Any, ...]] = []
    for key, branch_fits in fits.items():
        mean = branch_fits.contributions.estimate_mean()
        value, low, high = np.exp(
            np.array([mean.value, *mean.compute_interval()])[:, len(INDICES) :]
        )
        error = value * mean.standard_error[len(INDICES) :]
        rows += [(*key, *row) for row in zip(QUANTITIES, value, error, low, high, strict=True)]
    return _tabulate_rows(rows, _RATE_COLUMNS)


def _estimate_spectrum(counts: NDArray[np.void]) -> NDArray[np.float64]:
    """Return (192, 4) pooled events, sites, rates and the rates' standard errors."""
    events = counts["events"][:, IS_SUBSTITUTION].astype(float)
    sites = counts["triplets"].reshape(-1, 64).repeat(3, axis=1).astype(float)
    total_sites, dispersion = (
        sites.sum(axis=0),
        counts["dispersion"][:, GROUPED_RATE_INDEX[IS_SUBSTITUTION]],
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        rates = events.sum(axis=0) / total_sites
        # Half an event gives a positive error to a substitution that is never observed.
        expected_events = (rates + 0.5 / total_sites) * sites
        errors = np.sqrt(expected_events * dispersion) / total_sites
        mean = Contributions(rates, (events - rates * sites) / total_sites, errors).estimate_mean()
    return np.column_stack([events.sum(axis=0), total_sites, rates, mean.standard_error])


def _build_spectrum_table(spectra: Mapping[BranchKey, NDArray[np.float64]]) -> pd.DataFrame:
    keys = np.array(list(spectra), object).reshape(-1, 2).repeat(192, axis=0)
    bases = np.tile(np.array(list(BASES), object)[np.argwhere(IS_SUBSTITUTION)], (len(spectra), 1))
    label_columns = ["class", "branch", "left", "from", "right", "to"]
    labels = pd.DataFrame(np.hstack([keys, bases]), columns=label_columns, dtype="str")
    events, sites, rates, errors = np.concatenate([np.empty((0, 4)), *spectra.values()]).T
    return labels.assign(events=events, sites=sites, rate=rates, se=errors)


def _find_comparable_sisters(
    tiles: pd.DataFrame, tree: Tree
) -> Iterator[tuple[BranchKey, BranchKey]]:
    """Yield the sisters in each class that were measured as single branches, on the same columns.

    Otherwise their difference would reflect where each is aligned, or the branches above one.
    """
    rows = group_by_class_and_branch(tiles[[*COUNT_KEY, "chrom", "start", "columns", "spans"]])
    for site_class in tiles["class"].unique():
        for node in range(len(tree.species), tree.root):
            keys = [(site_class, tree.names[child]) for child in tree.get_children(node)]
            keys = [key for key in keys if key in rows and not rows[key]["spans"][0]]
            for first, second in combinations(keys, 2):
                if np.array_equal(rows[first]["columns"], rows[second]["columns"]):
                    yield first, second


def _build_contrast_table(
    fits: Mapping[BranchKey, BranchFits],
    sisters: Iterable[tuple[BranchKey, BranchKey]],
    focal: str,
    overlaps: Iterable[ClassOverlap],
) -> pd.DataFrame:
    """Contrast `sisters`, and each pair of classes on `focal`."""
    classes = list(dict.fromkeys(site_class for site_class, _ in fits))
    sister_pairs = [(first, second, None) for first, second in sisters]
    # The class of all sites is the baseline, so it comes second in each of its pairs.
    classes.sort(key=lambda name: name == ALL_SITES)
    correlations = compute_class_correlations(overlaps)
    class_pairs = [
        ((first, focal), (second, focal), correlations[first, second])
        for first, second in combinations(classes, 2)
    ]
    rows = (
        (quantity, *first, *second, *statistics)
        for first, second, correlation in (*sister_pairs, *class_pairs)
        if first in fits and second in fits
        for quantity, statistics in compute_contrasts(fits[first], fits[second], correlation)
    )
    table = _tabulate_rows(rows, _CONTRAST_COLUMNS)
    return table.assign(p_adjusted=adjust_by_holm(table["p"].to_numpy()))


def _format_newick(tree: Tree, branches: Mapping[str, _BranchLength]) -> str:
    """Write the tree with its lengths.

    Only the sum of the root's two branches is identifiable, so each gets half of it. A branch that
    was measured as a longer path gets what the other branches of that path leave.
    """
    by_node = [branches.get(name, _BranchLength()) for name in tree.names]
    lengths = [branch.length for branch in by_node]
    # Parents come first, so that the spanned branches already have their own lengths.
    for node in reversed(range(tree.root)):
        path = [node]
        while ",".join(tree.names[above] for above in path[1:]) != by_node[node].spans:
            path.append(tree.parents[path[-1]])
        lengths[node] -= min(np.nansum([lengths[above] for above in path[1:]]), lengths[node])
    outgroup_node = sum(tree.get_children(tree.root)) - tree.ingroup
    depths = {outgroup_node: 0.0}
    for node in reversed(range(outgroup_node)):
        if tree.parents[node] in depths:
            depths[node] = depths[tree.parents[node]] + lengths[node]
    leaf_depths = {tree.names[leaf]: depths[leaf] for leaf in tree.get_leaves_below(outgroup_node)}
    leaf_depths[""] = min(leaf_depths.values())
    root_paths = (
        by_node[child].outgroup_distance - leaf_depths.get(by_node[child].outgroup, np.nan)
        for child in tree.get_children(tree.ingroup)
    )
    root_path = next((max(path, 0) for path in root_paths if not np.isnan(path)), np.nan)
    lengths[tree.ingroup] = lengths[outgroup_node] = root_path / 2
    return tree.newick(lengths)
