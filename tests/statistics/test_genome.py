"""Means over tiles along the genome."""

import numpy as np
import pytest
from scipy import signal, stats

from stiri.statistics.genome import MeanEstimate, TileSeries


def build_series(values):
    """Return a series with unit errors and equal weights."""
    return TileSeries(values, *np.ones((2, len(values))))


@pytest.mark.parametrize("between_tile_sd", [0, 1, 5])
@pytest.mark.parametrize(("tile_count", "correlation"), [(6, 0), (20, 0), (100, 0.5), (500, 0.7)])
def test_interval_covers_the_mean_of_correlated_tiles(tile_count, correlation, between_tile_sd):
    innovations, noise = np.random.default_rng(4).normal(size=(2, 4000, 50 + tile_count))
    tile_effects = between_tile_sd * signal.lfilter([1], [1, -correlation], innovations)
    intervals = np.array(
        [
            build_series(values).to_contributions().estimate_mean().compute_interval()
            for values in (tile_effects + noise)[:, 50:]
        ]
    )
    assert 0.93 <= (intervals.prod(axis=1) < 0).mean() <= 0.97


def test_standard_error_is_at_least_that_from_within_tiles():
    mean = build_series(np.full(16, 0.3)).to_contributions().estimate_mean()
    assert mean.standard_error == pytest.approx(0.25)


def test_value_within_the_margin_is_not_significant():
    assert MeanEstimate(0.003, 0.0001, 30).compute_p_value(0.004) > 0.99


def test_value_beyond_the_margin_is_significant():
    assert MeanEstimate(-0.005, 0.0001, 30).compute_p_value(0.004) < 1e-6


def test_p_value_without_a_margin_is_students():
    assert MeanEstimate(2.0, 1.0, 30).compute_p_value() == pytest.approx(2 * stats.t.sf(2, 30))


def test_real_variance_share_excludes_the_sampling_variance():
    series = build_series(np.random.default_rng(5).normal(0, 2, 20_000))
    assert series.compute_real_variance_share() == pytest.approx(0.75, abs=0.01)
