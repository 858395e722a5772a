"""Means over tiles along the genome, with errors that allow for correlation between tiles."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from stiri.inference.status import OK
from stiri.models.rates import RATE_NAMES, from_reported_rates
from stiri.statistics.indices import INDICES, Index
from stiri.tile import BLOCK_COUNT

# With fewer tiles, the variance between them is too uncertain, and their standard errors are used.
MIN_TILES_FOR_SPREAD = 5
# Of the variance between tiles to that within them. With this threshold, intervals cover 93-97% of
# the time, whether or not the tiles really differ.
_MIN_VARIANCE_RATIO = 1.3

# The tiles of one class and branch in genome order, as an array for each column of tiles.tsv.
type TileArrays = Mapping[str, Any]


def group_by_class_and_branch(tiles: pd.DataFrame) -> dict[tuple[str, str], TileArrays]:
    """Split tiles.tsv by class and branch, in order of first appearance, each in genome order.

    The order is by chromosome and start, and not by tile number, which restarts in each run. Pooled
    tiles come last. The parts are plain arrays, because pandas' overhead per call dominates with
    many branches.
    """
    columns = {
        name: column.to_numpy(float, na_value=np.nan)
        if pd.api.types.is_numeric_dtype(column)
        else column.to_numpy(object)
        for name, column in tiles.items()
    }
    starts, chromosome_ids = columns["start"], pd.factorize(tiles["chrom"], sort=True)[0]
    ranks = np.lexsort([abs(columns["tile"]), starts, chromosome_ids, np.isnan(starts)]).argsort()
    parts: Any = tiles.groupby(["class", "branch"], sort=False).indices
    return {
        key: select_rows(columns, rows[ranks[rows].argsort()])
        for key, rows in sorted(parts.items(), key=lambda part: part[1][0])
    }


def select_rows(tiles: Mapping[Any, Any], rows: Any) -> TileArrays:
    return {name: column[rows] for name, column in tiles.items()}


def select_ok_rows(tiles: TileArrays) -> TileArrays:
    return select_rows(tiles, tiles["status"] == OK.name)


def compute_mean_rates(tiles: TileArrays) -> NDArray[np.float64]:
    """Return the paper's (16,) rates, averaged with each tile weighted by its sites."""
    weights = tiles["sites"] / tiles["sites"].sum()
    return from_reported_rates(np.nan_to_num([weights @ tiles[rate] for rate in RATE_NAMES]))


class MeanEstimate(NamedTuple):
    """An estimate with a t distribution. The fields are numbers, or arrays of one shape."""

    value: Any
    standard_error: Any
    degrees_of_freedom: Any

    def compute_interval(self) -> tuple[Any, Any]:
        """Return the ends of the 95% confidence interval."""
        half_width = stdtrit(self.degrees_of_freedom, 0.975) * self.standard_error
        return self.value - half_width, self.value + half_width

    def compute_p_value(self, margin: float = 0) -> Any:
        """Return the p-value of the hypothesis that the true mean lies within +-`margin`."""
        t = np.array([abs(self.value) - margin, abs(self.value) + margin]) / (
            self.standard_error + 1e-300
        )
        return stdtr(self.degrees_of_freedom, -t).sum(axis=0)


class Contributions(NamedTuple):
    """A genome-wide (...) value, and the contribution of each tile to it, in genome order.

    Attributes:
        residuals: (tiles, ...) each tile's first-order effect on the value. They sum to 0.
        errors: (tiles, ...) the within-tile standard error of each residual.
    """

    value: Any
    residuals: NDArray[np.float64]
    errors: NDArray[np.float64]

    def estimate_within_tiles(self) -> MeanEstimate:
        """Use the within-tile errors alone, with Satterthwaite's degrees of freedom."""
        variances = self.errors**2
        total = variances.sum(axis=0)
        effective_tile_count = (total**2 + 1e-300) / ((variances**2).sum(axis=0) + 1e-300)
        return MeanEstimate(self.value, np.sqrt(total), effective_tile_count * (BLOCK_COUNT - 1))

    def estimate_mean(self) -> MeanEstimate:
        """Allow for variance between tiles too, if there are enough of them."""
        tile_count, within_tiles = len(self.residuals), self.estimate_within_tiles()
        if tile_count < MIN_TILES_FOR_SPREAD:
            return within_tiles
        positions = (np.arange(tile_count) + 0.5) / tile_count
        return add_between_tile_variance(within_tiles, self.residuals, positions, tile_count)


def add_between_tile_variance(
    within_tiles: MeanEstimate,
    residuals: NDArray[np.float64],
    positions: NDArray[np.float64],
    tile_count: int,
) -> MeanEstimate:
    """Apply the equal-weighted cosine estimator of a mean's variance (Lazarus et al. 2018).

    The sqrt(tile_count) lowest-frequency cosine components of the residuals are nearly independent,
    and have the variance of the mean if correlation decays within their wavelength. Their mean
    square replaces the variance of `within_tiles` only if it is clearly greater: that one is known
    far more precisely, and is a lower bound.

    Args:
        residuals, positions: (n, ...) residuals, and their (n,) positions between 0 and 1.
    """
    component_count = max(4, round(tile_count**0.5))
    components = np.array(
        [np.cos(np.pi * k * positions) @ residuals for k in range(1, component_count + 1)]
    )
    error = np.sqrt(2 * np.mean(components**2, axis=0))
    is_greater = error**2 > _MIN_VARIANCE_RATIO * within_tiles.standard_error**2
    return MeanEstimate(
        within_tiles.value,
        np.where(is_greater, error, within_tiles.standard_error)[()],
        np.where(is_greater, component_count, within_tiles.degrees_of_freedom)[()],
    )


class TileSeries(NamedTuple):
    """(n,) unbiased estimates of tiles in genome order, their standard errors and their weights."""

    values: NDArray[np.float64]
    errors: NDArray[np.float64]
    weights: NDArray[np.float64]

    @classmethod
    def from_index(cls, index: Index, tiles: TileArrays) -> TileSeries:
        """Return an index on its working scale, minus its bias, in the tiles that have it."""
        has_index = ~np.isnan(tiles[index.name])
        value, error, bias = (
            tiles[index.name + suffix][has_index] for suffix in ("", "_se", "_bias")
        )
        gradient, curvature = index.compute_derivatives(value)
        working_error = error / gradient
        working_bias = (bias - curvature * working_error**2 / 2) / gradient
        unbiased = index.to_working_scale(value) - working_bias
        return cls(unbiased, working_error, tiles["sites"][has_index])

    def to_contributions(self) -> Contributions:
        """Return the tiles' contributions to their weighted mean."""
        weights = self.weights / self.weights.sum()
        mean = weights @ self.values
        return Contributions(mean, weights * (self.values - mean), weights * self.errors)

    def compute_real_variance_share(self) -> float:
        """Return the fraction of the variance between tiles that their errors do not explain."""
        if len(self.values) < 2 or not self.values.var() > 0:
            return np.nan
        return max(0.0, float(1 - np.mean(self.errors**2) / self.values.var(ddof=1)))


def compute_tile_interval(index: str, value: pd.Series, error: pd.Series) -> tuple[Any, Any]:
    """Return the ends of tiles' 95% intervals, which are symmetric on the working scale."""
    definition = INDICES[index]
    centre, (gradient, _) = (
        definition.to_working_scale(value),
        definition.compute_derivatives(value),
    )
    half_width = error * float(stdtrit(BLOCK_COUNT - 1, 0.975)) / gradient
    low, high = centre - half_width, centre + half_width
    return (np.tanh(low), np.tanh(high)) if definition.is_ratio else (low, high)
