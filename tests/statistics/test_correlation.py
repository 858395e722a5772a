"""Spearman's coefficient, and the coverage of its interval."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import spearmanr

from stiri.statistics.correlation import compute_rank_correlation

X, Y = np.random.default_rng(0).integers(0, 8, (2, 50)).astype(float)


def test_coefficient_is_spearmans_on_the_complete_pairs():
    actual = compute_rank_correlation(np.append(np.nan, X[1:]), Y, np.zeros(50))
    assert actual.correlation == pytest.approx(spearmanr(X[1:], Y[1:]).statistic)


def test_constant_series_has_no_coefficient():
    assert np.isnan(compute_rank_correlation(np.ones(50), Y, np.zeros(50)).correlation)


def test_short_series_has_no_interval():
    assert np.isnan(compute_rank_correlation(X[:8], Y[:8], np.zeros(8)).low)


@pytest.mark.parametrize("pearson", [0, 0.6])
@pytest.mark.parametrize("dependence", ["none", "neighbours", "chromosomes"])
def test_interval_covers_the_true_coefficient(dependence, pearson):
    rng, chromosomes = np.random.default_rng(1), np.arange(400) // 20

    def simulate_series():
        noise = rng.normal(size=400)
        if dependence == "neighbours":
            return lfilter([1], [1, -0.8], noise)
        chromosome_effects = rng.normal(size=20)[chromosomes]
        return noise + chromosome_effects if dependence == "chromosomes" else noise

    expected, covered_count = 6 / np.pi * np.arcsin(pearson / 2), 0
    for _ in range(250):
        x = simulate_series()
        y = pearson * x + np.sqrt(1 - pearson**2) * simulate_series()
        actual = compute_rank_correlation(x, y, chromosomes)
        covered_count += actual.low < expected < actual.high
    assert 0.92 <= covered_count / 250 <= 0.99
