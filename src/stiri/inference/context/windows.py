"""A tile's sites as weighted patterns of three-column windows, stratified by predicted rate.

A site's rate is predicted from the variability and the GC content of the nearby sites. The strata
therefore follow the rate, and any composition correlated with it, without using the site itself.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stiri.inference.context.counting import (
    HALF_WIDTH,
    collect_patterns,
    compute_site_features,
    compute_window_keys,
    partition_windows,
)
from stiri.tile import BLOCK_COUNT, Columns

MAX_STRATA = 3
_MAX_REGRESSION_SITES = 50_000
# A column for each packed feature sum: the intercept, the GC count and the variable-site count.
_PREDICTORS = np.array(
    [np.ones(256 * (2 * HALF_WIDTH + 1)), *np.divmod(range(256 * (2 * HALF_WIDTH + 1)), 256)]
)


class Stratum(NamedTuple):
    """The distinct windows (patterns) of a stratum's sites.

    Patterns with the same states in the first two species are consecutive, except that the
    constant patterns come first.

    Attributes:
        states: (patterns, 4) state of each species. With fewer species, the last is repeated.
        counts: (patterns,) number of sites.
        entry_offsets, entries: (patterns + 1,) and (entries, 2) sparse counts by block. Rows
            `entry_offsets[i]` to `entry_offsets[i + 1]` of `entries` hold (block, count) for each
            block of the tile in which pattern i occurs.
    """

    states: NDArray[np.uint8]
    counts: NDArray[np.float64]
    entry_offsets: NDArray[np.int64]
    entries: NDArray[np.int32]


@dataclass(frozen=True)
class Windows:
    """The non-empty strata of a tile.

    Attributes:
        class_share: The fraction of the sites' neighbours that are sites on the same strand.
    """

    species_count: int
    strata: list[Stratum]
    class_share: float

    @cached_property
    def column_codes(self) -> list[NDArray[np.int64]]:
        """For each stratum, the (patterns,) middle columns as base-4 integers."""
        powers = 4 ** np.arange(self.species_count)[::-1]
        return [(stratum.states[:, : len(powers)] >> 2 & 3) @ powers for stratum in self.strata]

    @cached_property
    def column_counts_by_stratum(self) -> NDArray[np.float64]:
        """The (strata, 4^species) counts of the middle columns."""
        return np.array(
            [
                np.bincount(codes, stratum.counts, 4**self.species_count)
                for codes, stratum in zip(self.column_codes, self.strata, strict=True)
            ],
            float,
        )

    @cached_property
    def middle_column_counts(self) -> NDArray[np.float64]:
        """The (4, ..., 4) counts of the middle columns in all strata, with an axis per species."""
        return self.column_counts_by_stratum.sum(axis=0).reshape((4,) * self.species_count)


def _build_stratum_table(
    is_variable: NDArray[np.uint8], feature_sums: NDArray[np.uint16], stratum_count: int
) -> NDArray[np.uint8]:
    """Return the stratum index for every possible packed feature sum.

    Ridge regression of `is_variable` on `feature_sums`, both (sites,), predicts the rate. The
    boundaries between strata are quantiles of that prediction.
    """
    table = np.zeros(_PREDICTORS.shape[1], np.uint8)
    if len(is_variable):
        site_counts = np.bincount(feature_sums, minlength=len(table))
        observed_sums = np.flatnonzero(site_counts)
        design, site_counts = _PREDICTORS[:, observed_sums], site_counts[observed_sums]
        coefficients = np.linalg.solve(
            design * site_counts @ design.T + np.eye(3),
            design @ np.bincount(feature_sums, is_variable)[observed_sums],
        )
        predicted_rates = coefficients @ design
        order = predicted_rates.argsort()
        ranks = len(feature_sums) * np.arange(1, stratum_count) / stratum_count
        for boundary in predicted_rates[order[site_counts[order].cumsum().searchsorted(ranks)]]:
            table += coefficients @ _PREDICTORS > boundary + 1e-12
    return table


def count_windows(columns: Columns, stratum_count: int = 1) -> Windows:
    """Count the windows of two to four species, in up to `stratum_count` strata of similar size."""
    keys = compute_window_keys(*columns)
    if stratum_count > 1:
        features, feature_sums = compute_site_features(keys)
        stride = 1 + len(keys) // _MAX_REGRESSION_SITES
        is_variable = features[::stride].astype(np.uint8)  # the low byte
        table = _build_stratum_table(is_variable, feature_sums[::stride], stratum_count)
    else:
        feature_sums, table = np.zeros(len(keys), np.uint16), np.zeros(1, np.uint8)
    sort_keys, constant_counts = partition_windows(keys, feature_sums, table, BLOCK_COUNT)
    sort_keys.sort()
    boundaries = sort_keys.searchsorted(np.arange(1, MAX_STRATA, dtype=np.uint32) << 30)
    strata = (
        Stratum(*collect_patterns(stratum_keys, np.ascontiguousarray(constant_counts[:, index])))
        for index, stratum_keys in enumerate(np.split(sort_keys, boundaries))
    )
    return Windows(
        len(columns.bases),
        [stratum for stratum in strata if len(stratum.counts)],
        _compute_class_share(columns),
    )


def _compute_class_share(columns: Columns) -> float:
    """Return `Windows.class_share`. Each of two adjacent sites is the other's neighbour."""
    first, second = columns.strands[:-1], columns.strands[1:]
    boundaries = np.flatnonzero(columns.is_adjacent[1:] & (first != second))
    outside_count = np.count_nonzero(first[boundaries]) + np.count_nonzero(second[boundaries])
    inside_count = 2 * np.count_nonzero(columns.is_adjacent[1:] & (first == second) & (first != 0))
    return 1 - int(outside_count) / max(int(inside_count + outside_count), 1)
