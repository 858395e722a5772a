"""The difference between two branches or two classes of sites, paired along the genome."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stiri.statistics.counts import COMPARED
from stiri.statistics.genome import (
    MIN_TILES_FOR_SPREAD,
    Contributions,
    MeanEstimate,
    TileArrays,
    add_between_tile_variance,
)
from stiri.statistics.indices import INDICES
from stiri.statistics.records import ClassOverlap

_PARITIES = np.array([definition.parity for definition in COMPARED.values()])
# How far selection moves each of `COMPARED`, per unit of bias d in an STI. It moves the composition
# by d and the equilibrium by 2 d, and a log rate by about d / (p (1 - p)). It leaves cycles alone.
_SELECTION_RESPONSES = np.array(
    [0 if index.is_ratio else 1 if index.hypothesis else 2 for index in INDICES.values()]
    + [4] * (len(COMPARED) - len(INDICES))
)
# Two classes are paired along the genome unless the cumulative distributions of their sites differ
# by more than this somewhere.
_MAX_DISTRIBUTION_DISTANCE = 0.25


class BranchFits(NamedTuple):
    """The `ok` tiles, and groups of tiles, of one class and branch.

    Attributes:
        contributions: Of each tile to each of `COMPARED`.
        tiles: Their columns `tile`, `chrom`, `start`, `end` and `sites`.
        sister_correlation: (tiles, compared).
        selection_bias: The most that the choice of the class's sites may have moved an STI.
    """

    contributions: Contributions
    tiles: TileArrays
    sister_correlation: NDArray[np.float64]
    selection_bias: float


def compute_class_correlations(
    overlaps: Iterable[ClassOverlap],
) -> dict[tuple[str, str], NDArray[np.float64]]:
    """Return, for each ordered pair of classes, the (compared,) correlations of their errors.

    Classes of n and m sites have the correlation (same + parity x opposite) / sqrt(n m), where
    `same` and `opposite` count the shared sites that they read on one and on opposite strands.
    """
    by_pair = {(overlap.first, overlap.second): overlap for overlap in overlaps}
    return {
        pair: (overlap.same_strand_sites + _PARITIES * overlap.opposite_strand_sites)
        / np.sqrt(max(by_pair[a, a].same_strand_sites * by_pair[b, b].same_strand_sites, 1.0))
        for (a, b), overlap in by_pair.items()
        for pair in ((a, b), (b, a))
    }


def _locate_tiles(
    first: TileArrays, second: TileArrays, is_same_class: bool
) -> tuple[NDArray[np.float64], bool]:
    """Return the position between 0 and 1 of every tile of both, and whether they can be paired."""
    weights = [tiles["sites"] / tiles["sites"].sum() for tiles in (first, second)]
    sort_keys, chromosomes, starts, ends = (
        np.append(first[name], second[name]) for name in ("tile", "chrom", "start", "end")
    )
    sort_keys = abs(sort_keys)  # A group has minus the number of its first tile.
    if not is_same_class:
        # Pooled tiles have no coordinates, and are ordered by their quantiles in their own class.
        is_pooled = np.isnan(starts)
        quantiles = np.concatenate([weight.cumsum() - weight / 2 for weight in weights])
        midpoints = np.where(is_pooled, quantiles, starts + ends)
        sort_keys = np.column_stack([is_pooled, pd.factorize(chromosomes, sort=True)[0], midpoints])
    ranks = np.unique(sort_keys, axis=0, return_inverse=True)[1].ravel()
    widths = np.bincount(ranks, np.concatenate(weights)) / 2
    distance = abs(np.bincount(ranks, np.append(weights[0], -weights[1])).cumsum()).max()
    return (widths.cumsum() - widths / 2)[ranks], bool(distance <= _MAX_DISTRIBUTION_DISTANCE)


def _subtract_means(
    first: MeanEstimate, second: MeanEstimate, covariance: NDArray[np.float64]
) -> MeanEstimate:
    """Return `first` minus `second`, with Welch's degrees of freedom."""
    variances = np.array([first.standard_error**2, second.standard_error**2]) + 1e-300
    total = variances.sum(axis=0)
    terms = (variances / total) ** 2 / [first.degrees_of_freedom, second.degrees_of_freedom]
    error = np.sqrt(np.maximum(total - 2 * covariance, 0))
    return MeanEstimate(first.value - second.value, error, 1 / terms.sum(axis=0))


def _estimate_difference(
    first: BranchFits, second: BranchFits, class_correlation: NDArray[np.float64] | None
) -> MeanEstimate:
    a, b = first.contributions, second.contributions
    within_a, within_b = a.estimate_within_tiles(), b.estimate_within_tiles()
    if class_correlation is None:
        _, rows_a, rows_b = np.intersect1d(
            first.tiles["tile"], second.tiles["tile"], assume_unique=True, return_indices=True
        )
        covariances = first.sister_correlation[rows_a] * a.errors[rows_a] * b.errors[rows_b]
        covariance = covariances.sum(axis=0)
    else:
        covariance = class_correlation * within_a.standard_error * within_b.standard_error
    positions, can_pair = _locate_tiles(first.tiles, second.tiles, class_correlation is None)
    tile_count = min(len(a.residuals), len(b.residuals))
    if not can_pair or tile_count < MIN_TILES_FOR_SPREAD:
        return _subtract_means(a.estimate_mean(), b.estimate_mean(), covariance)
    within_tiles = _subtract_means(within_a, within_b, covariance)
    residuals = np.vstack([a.residuals, -b.residuals])
    return add_between_tile_variance(within_tiles, residuals, positions, tile_count)


def _convert_from_working_scales(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Convert (compared,) values to their natural scales."""
    indices = [index.from_working_scale(values[i]) for i, index in enumerate(INDICES.values())]
    return np.append(indices, np.exp(values[len(INDICES) :]))


def compute_contrasts(
    first: BranchFits, second: BranchFits, class_correlation: NDArray[np.float64] | None
) -> Iterator[tuple[str, list[float]]]:
    """Yield each quantity with the [difference, se, low, high, p] of `first` minus `second`.

    A quantity is omitted if either group lacks it, or if the model fixes it. The test is made on
    the working scale, and its interval is scaled to the difference on the natural scale.

    Args:
        class_correlation: From `compute_class_correlations`; None for sisters within one class.
    """
    mean, origin = _estimate_difference(first, second, class_correlation), first.contributions.value
    # The slope of the secant between the two values, or of the tangent where they are equal.
    step = np.where(abs(mean.value) > 1e-9, mean.value, 1e-9)
    scale = (
        _convert_from_working_scales(origin) - _convert_from_working_scales(origin - step)
    ) / step
    # Widening the interval by the bias from selection keeps it consistent with the p-value.
    margins = _SELECTION_RESPONSES * (first.selection_bias + second.selection_bias)
    low, high = mean.compute_interval()
    estimates = scale * np.array([mean.value, mean.standard_error, low - margins, high + margins])
    p_values = mean._replace(value=np.maximum(abs(mean.value) - margins, 0)).compute_p_value()
    rows = np.vstack([estimates, p_values]).T.tolist()
    is_free = first.contributions.errors.max(axis=0) > 1e-12
    for column, (name, row) in enumerate(zip(COMPARED, rows, strict=True)):
        if is_free[column] and np.isfinite(row).all():
            yield name, row
