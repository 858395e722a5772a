"""Tests and multiple-testing corrections, against SciPy and hand calculation."""

import numpy as np
import pytest
from scipy import stats

from stiri.statistics.significance import (
    adjust_by_benjamini_hochberg,
    adjust_by_holm,
    adjust_by_sidak,
    compute_paper_chi_squared,
    compute_welch_p_value,
    count_rejections,
)


def test_sidak_adjustment_makes_the_least_of_independent_p_values_uniform():
    smallest = np.random.default_rng(3).random((4000, 4)).min(axis=1)
    assert (
        stats.kstest([adjust_by_sidak(p_value, 4) for p_value in smallest], "uniform").pvalue > 0.05
    )


def test_sidak_adjustment_keeps_a_tiny_p_value():
    assert adjust_by_sidak(1e-40, 3) == pytest.approx(3e-40, rel=1e-9, abs=0)


def test_benjamini_hochberg_adjustment_matches_scipy():
    p_values = np.random.default_rng(6).random(400) ** 4
    expected = stats.false_discovery_control(p_values)
    assert adjust_by_benjamini_hochberg(p_values) == pytest.approx(expected)


def test_rejection_counts_match_scipy():
    p_values = np.random.default_rng(6).random(400) ** 4
    assert count_rejections(p_values) == {
        "5_percent": (p_values <= 0.05).sum(),
        "bonferroni": (400 * p_values <= 0.05).sum(),
        "fdr": (stats.false_discovery_control(p_values) <= 0.05).sum(),
    }


def test_welch_p_value_matches_scipy():
    rng = np.random.default_rng(6)
    first, second = rng.normal(0, 1, 30), rng.normal(1, 3, 12)
    expected = stats.ttest_ind(first, second, equal_var=False).pvalue
    assert compute_welch_p_value(first, second) == pytest.approx(expected)


def test_holm_adjustment():
    actual = adjust_by_holm(np.array([0.04, 0.01, 0.03, 0.6]))
    assert actual == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_paper_chi_squared_is_equation_8():
    actual = compute_paper_chi_squared(np.array([0.3, 0.2, 0.2, 0.3]), np.full(4, 0.25), 1000)
    assert actual == pytest.approx(40)
