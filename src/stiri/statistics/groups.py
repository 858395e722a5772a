"""Groups: consecutive tiles that are too small alone, and are fitted together for the genome.

Leaving out the tiles with few substitutions would select the fast ones, and the fit of a small tile
corrects too little for multiple changes. In tiles.tsv, each member of a group has the group's label
in the column `group`, and the first has the group's fit in `group_fit`, as `name=value;...`.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stiri.errors import InputError
from stiri.inference.status import OK, STATUSES
from stiri.models.catalogue import MODELS
from stiri.models.rates import PLAIN_RATE_NAMES, REVERSE_RATE_INDICES, SOURCE
from stiri.statistics.allowance import ALLOWANCE_COLUMNS
from stiri.statistics.genome import MIN_TILES_FOR_SPREAD
from stiri.statistics.indices import INDICES, SHIFT_COLUMNS
from stiri.tile import POOLED

GROUP_COLUMNS = ("group", "group_fit")
# The substitutions that a group needs on a branch that has no parallel changes.
_MIN_SUBSTITUTIONS = 1000
# Between the two bases that exchange least, at plain sites. A group then fails the count filter of
# `stiri.inference.conditions` about once in 10,000.
_TARGET_PAIR_EVENTS = 25
_PLAIN_SITE_FRACTION = 9 / 16
# The context model's prior on its rates biases a fit of n substitutions by about 1000 / n of the
# allowance. Its groups are therefore this large, if that leaves enough to show their variance.
_CONTEXT_SUBSTITUTIONS, _MIN_CONTEXT_GROUP_COUNT = 10_000, 8
# The fractions of a group's substitutions with which a tile, and a whole chromosome, count alone.
_MIN_TILE_PROGRESS, _MIN_CHROMOSOME_PROGRESS = 0.5, 0.25
# Bounds the memory of a fit. A branch that needs more has a length under 0.00003.
MAX_GROUP_COLUMNS = 1 << 25

_FIT_COLUMNS = (
    *("sites", "lack_of_fit", *ALLOWANCE_COLUMNS, *SHIFT_COLUMNS),
    *(f"{name}{suffix}" for name in INDICES for suffix in ("", "_se", "_bias")),
)
# The columns of tiles.tsv that `find_groups` reads.
PLANNING_COLUMNS = [
    *("class", "tile", "chrom", "columns", "branch", "fitted_with", "status", "model", "sites"),
    *("substitutions", "gc", "iri_cpg", "parallel_changes", *PLAIN_RATE_NAMES),
]
_USABLE_STATUSES = [status.name for status in STATUSES.values() if status.is_sparse or status is OK]


class Group(NamedTuple):
    """The numbers of a group's tiles, and the species of the fit that needs it, as in tiles.tsv."""

    site_class: str
    fitted_with: str
    tile_numbers: list[int]
    column_count: int

    @property
    def number(self) -> int:
        """The value of `tile` in the group's fit: minus the number of its first tile."""
        return -self.tile_numbers[0]


def find_groups(tiles: pd.DataFrame) -> list[Group]:
    """Return the groups that tiles.tsv needs. Branches that are fitted together share theirs.

    A group ends when it has enough substitutions of all types together. That total says nothing
    about the ratios between types, on which the indices depend, so the rule biases no index.
    """
    if tiles.empty:
        return []
    model = MODELS[tiles["model"].iloc[0]]
    rows = tiles.assign(
        count=(tiles["substitutions"] * tiles["sites"]).fillna(0).round(),
        is_usable=tiles["status"].isin(_USABLE_STATUSES),
        is_complete=(tiles["status"] == OK.name)
        & (tiles["iri_cpg"].notna() | (not model.has_context)),
    )
    groups = []
    for (site_class, fitted_with), fit_rows in rows.groupby(["class", "fitted_with"], sort=False):
        # The rows of each tile are consecutive, with its branches in the same order.
        branch_count = fit_rows["branch"].nunique()
        counts, is_usable, is_complete = (
            fit_rows[name].to_numpy().reshape(-1, branch_count)
            for name in ("count", "is_usable", "is_complete")
        )
        first_rows = fit_rows.iloc[::branch_count]
        chromosomes, numbers = first_rows["chrom"].to_numpy(), first_rows["tile"].to_numpy(int)
        min_count = _compute_min_count(fit_rows)
        targets = np.full(counts.shape, min_count)
        if model.uses_neighbourhoods:
            targets = np.maximum(targets, _compute_context_targets(counts, chromosomes))
        progress = counts / targets
        stands_alone = (is_complete & (progress >= _MIN_TILE_PROGRESS)).all(axis=1)
        if stands_alone.all():
            continue
        partition = _Partition(
            progress,
            np.maximum(min_count / targets, _MIN_CHROMOSOME_PROGRESS),
            stands_alone,
            first_rows["columns"].to_numpy(int),
        )
        usable_indices = np.flatnonzero(is_usable.all(axis=1)).tolist()
        sequences = [list(run) for _, run in groupby(usable_indices, chromosomes.__getitem__)]
        groups += [
            Group(
                str(site_class),
                str(fitted_with),
                sorted(numbers[unit].tolist()),
                int(partition.column_counts[unit].sum()),
            )
            for unit in partition.divide_genome(sequences)
            if len(unit) > 1
        ]
    # In this order, consecutive groups read the same parts of the store.
    return sorted(groups, key=lambda group: (group.site_class, group.tile_numbers[0]))


def describe_group_sizes(groups: Sequence[Group]) -> dict[str, float]:
    """Return the `count` of the groups, and their `mean_columns` and `max_columns`."""
    column_counts = [group.column_count for group in groups]
    return {
        "count": len(groups),
        "mean_columns": sum(column_counts) / max(len(groups), 1),
        "max_columns": max(column_counts, default=0),
    }


def _compute_context_targets(counts: NDArray[np.float64], chromosomes: NDArray) -> NDArray:
    """Return the substitutions that the context model's groups need, like (tiles, branches) counts.

    With too few chromosomes to show the variance between them, each is divided alone. Fitting them
    in separate runs then gives the same groups.
    """
    totals = pd.DataFrame(counts).groupby(chromosomes).transform("sum").to_numpy()
    if len(set(chromosomes) - {POOLED}) >= MIN_TILES_FOR_SPREAD:
        totals = counts.sum(axis=0)
    return np.minimum(totals / _MIN_CONTEXT_GROUP_COUNT, _CONTEXT_SUBSTITUTIONS)


def _compute_min_count(rows: pd.DataFrame) -> float:
    """Return the substitutions that any group needs, given the pooled rates of its branches."""
    gc = rows["gc"].mean() if rows["gc"].notna().any() else 0.5
    composition = np.array([1 - gc, gc, gc, 1 - gc]) / 2
    fitted = rows[rows["count"] > 0]
    events = fitted["sites"].to_numpy() @ fitted[list(PLAIN_RATE_NAMES)].to_numpy()
    events *= composition[SOURCE] * _PLAIN_SITE_FRACTION
    rarest_count = (events + events[REVERSE_RATE_INDICES[:12]]).min()
    total = fitted["count"].sum()
    # Chance parallel changes are a background to the branch's own, at transitions twice the mean.
    background = 2 * (fitted["parallel_changes"] @ fitted["count"]) / (total + 1)
    return (1 + background) * max(
        _MIN_SUBSTITUTIONS, _TARGET_PAIR_EVENTS * total / (rarest_count + 1)
    )


class _Partition(NamedTuple):
    """Divides the tiles of one fit into units, each a list of indices: a tile alone, or a group.

    Attributes:
        progress: (tiles, branches) substitutions, as a fraction of those that a group needs.
        min_chromosome_progress: The same for a whole chromosome to count alone.
        stands_alone, column_counts: (tiles,).
    """

    progress: NDArray[np.float64]
    min_chromosome_progress: NDArray[np.float64]
    stands_alone: NDArray[np.bool_]
    column_counts: NDArray[np.int64]

    def divide_genome(self, chromosomes: Sequence[list[int]]) -> list[list[int]]:
        """Keep units within chromosomes, except for those that do not fill one."""
        units: list[list[int]] = []
        pool: list[int] = []
        for indices in chromosomes:
            chromosome_units, remainder = self._divide_sequence(indices)
            if chromosome_units:
                units += self._add_remainder(chromosome_units, remainder)
            elif self._can_count_alone(remainder):
                units.append(remainder)
            else:
                pool += remainder
        pool_units, remainder = self._divide_sequence(pool)
        return self._add_remainder(units + pool_units, remainder)

    def _can_count_alone(self, chromosome: list[int]) -> bool:
        progress = self.progress[chromosome].sum(axis=0)
        return bool((progress >= self.min_chromosome_progress[chromosome[0]]).all())

    def _divide_sequence(self, indices: list[int]) -> tuple[list[list[int]], list[int]]:
        """Return the complete units, and the tiles that remain after the last."""
        units: list[list[int]] = []
        unit: list[int] = []
        progress, column_count = np.zeros(self.progress.shape[1]), 0
        for index in indices:
            unit.append(index)
            progress += self.progress[index]
            column_count += self.column_counts[index]
            is_enough = progress.min() >= 1 if len(unit) > 1 else self.stands_alone[index]
            if is_enough or column_count >= MAX_GROUP_COLUMNS:
                units.append(unit)
                unit, progress, column_count = [], 0 * progress, 0
        return units, unit

    def _add_remainder(self, units: list[list[int]], remainder: list[int]) -> list[list[int]]:
        if units and self.column_counts[units[-1]].sum() < MAX_GROUP_COLUMNS:
            return [*units[:-1], units[-1] + remainder]
        return [*units, remainder]


def attach_groups(
    tiles: pd.DataFrame, groups: Sequence[Group] = (), fits: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Return `tiles` with `GROUP_COLUMNS`, which are empty for a tile outside `groups`.

    Args:
        fits: Rows like those of tiles.tsv for each group, whose `tile` is the group's `number`.
    """
    labels, encoded_fits = np.full((2, len(tiles)), "", object)
    keys = zip(tiles["class"], tiles["tile"], tiles["branch"], strict=True)
    row_indices = {key: index for index, key in enumerate(keys)} if groups else {}
    members = {
        (group.site_class, group.fitted_with, group.number): group.tile_numbers for group in groups
    }
    for fit in () if fits is None else fits.to_dict("records"):
        numbers = members[fit["class"], fit["fitted_with"], fit["tile"]]
        indices = [row_indices[fit["class"], number, fit["branch"]] for number in numbers]
        # The chromosome keeps labels apart in tables that were fitted separately and joined.
        labels[indices] = f"{numbers[0]}@{tiles['chrom'].iat[indices[0]]}"
        values = (f"{name}={fit[name]:.10g}" for name in _FIT_COLUMNS if not np.isnan(fit[name]))
        encoded_fits[indices[0]] = ";".join(
            [f"tiles={len(numbers)}", f"status={fit['status']}", *values]
        )
    return tiles.assign(group=pd.array(labels, "str"), group_fit=pd.array(encoded_fits, "str"))


def merge_groups(tiles: pd.DataFrame, by_chromosome: bool = False) -> pd.DataFrame:
    """Return the rows from which genome-wide results are made: one for each group or other tile.

    A group replaces its tiles if its status is `ok` and `tiles` has them all.

    Args:
        by_chromosome: Whether to keep the tiles of a group that spans several chromosomes.
    """
    if (tiles["group_fit"] == "").all():
        return tiles
    tiles = tiles.reset_index(drop=True)
    members = tiles[tiles["group"] != ""]
    key = ["class", "branch", "group"]
    extents = members.groupby(key, sort=False).agg(
        tile_count=("tile", "size"),
        chromosome_count=("chrom", "nunique"),
        columns=("columns", "sum"),
        start=("start", "min"),
        end=("end", "max"),
    )
    is_head = members["group_fit"] != ""
    heads = members[is_head].set_index(key)
    fits, extents = _decode_fits(heads["group_fit"]), extents.reindex(heads.index)
    is_spread = extents["chromosome_count"] > 1
    is_used = (fits["status"] == OK.name) & (fits["tiles"] == extents["tile_count"])
    is_used &= ~(is_spread & by_chromosome)
    merged = heads.assign(
        **{name: fits[name] for name in ("status", *_FIT_COLUMNS)},
        tile=-heads["tile"],
        columns=extents["columns"],
        chrom=heads["chrom"].mask(is_spread, POOLED),
        start=extents["start"].mask(is_spread),
        end=extents["end"].mask(is_spread),
    )[is_used]
    is_replaced = pd.MultiIndex.from_frame(tiles[key]).isin(merged.index)
    # Each group takes the position of its first tile, so classes and branches keep their order.
    merged = merged.reset_index().set_axis(members.index[is_head][is_used])
    return pd.concat([tiles[~is_replaced], merged]).sort_index()


def _decode_fits(encoded_fits: pd.Series) -> pd.DataFrame:
    number_columns = ["tiles", *_FIT_COLUMNS]
    try:
        records = [dict(item.split("=") for item in text.split(";")) for text in encoded_fits]
        fits = pd.DataFrame(records, encoded_fits.index, ["status", *number_columns])
        return fits.astype(dict.fromkeys(number_columns, float))
    except ValueError:
        raise InputError(
            "The column 'group_fit' of the table is not as stiri wrote it: name=value pairs "
            "separated by semicolons. The file may have been edited or cut short."
        ) from None
