"""Spearman's rank correlation between two autocorrelated series of tiles."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

_MIN_TILES_FOR_INTERVAL = 10
# The variance of Fisher's z for Spearman's coefficient is this over n - 3.
_SPEARMAN_VARIANCE = 1.06


class RankCorrelation(NamedTuple):
    """A coefficient and its 95% interval, named as in correlations.tsv."""

    tiles: int
    effective_tiles: float = np.nan
    correlation: float = np.nan
    low: float = np.nan
    high: float = np.nan


def _compute_ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return ranks from 1. Tied values get the mean of their ranks."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[inverse]


def compute_rank_correlation(
    x: NDArray[np.float64], y: NDArray[np.float64], chromosomes: np.ndarray
) -> RankCorrelation:
    """Correlate two series in genome order, omitting the tiles in which either is NaN.

    The interval is Fisher's, for the effective number of tiles: n^2 over the sum, for all pairs of
    tiles on one chromosome, of the product of the two autocorrelations at that pair's lag. It is
    NaN for fewer than 10 tiles, or for at most 4 effective ones.
    """
    is_complete = ~np.isnan(x + y)
    ranks = np.column_stack([_compute_ranks(x[is_complete]), _compute_ranks(y[is_complete])])
    tile_count = len(ranks)
    if tile_count < 3 or not ranks.std(axis=0).all():
        return RankCorrelation(tile_count)
    scores = (ranks - ranks.mean(axis=0)) / ranks.std(axis=0)
    correlation = float(np.clip(scores.prod(axis=1).mean(), -1, 1))
    if tile_count < _MIN_TILES_FOR_INTERVAL:
        return RankCorrelation(tile_count, correlation=correlation)
    effective_count = tile_count / _compute_variance_inflation(scores, chromosomes[is_complete])
    if effective_count <= 4:
        return RankCorrelation(tile_count, effective_count, correlation)
    z = np.arctanh(np.clip(correlation, -1 + 1e-12, 1 - 1e-12))
    z_error = np.sqrt(_SPEARMAN_VARIANCE / (effective_count - 3))
    half_width = stdtrit(effective_count - 2, 0.975) * z_error
    interval = np.tanh([z - half_width, z + half_width])
    return RankCorrelation(tile_count, effective_count, correlation, *interval)


def _compute_variance_inflation(scores: NDArray[np.float64], chromosomes: np.ndarray) -> float:
    """Return the factor by which autocorrelation in (n, 2) standardised series raises variance."""
    tile_count = len(scores)
    # For each lag: the sum of products in x, the same in y, and the number of pairs.
    sums = np.zeros((tile_count, 3))
    series = np.column_stack([scores, np.ones(tile_count)])
    for segment in np.split(series, np.flatnonzero(chromosomes[1:] != chromosomes[:-1]) + 1):
        power = np.abs(np.fft.rfft(segment, 2 * len(segment), axis=0)) ** 2
        sums[: len(segment)] += np.fft.irfft(power, axis=0)[: len(segment)]
    # Long lags are noisy, but are kept because whole chromosomes can differ in both series.
    x, y, pair_counts = sums[1 : tile_count // 4 + 1].T
    return max(1 + 2 * float((x * y / np.maximum(pair_counts, 1)).sum()) / tile_count, 1.0)
