"""Hypothesis tests, and corrections for multiple testing."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

SIGNIFICANCE_LEVEL = 0.05


def compute_paper_chi_squared(
    composition: NDArray[np.float64], equilibrium: NDArray[np.float64], site_count: float
) -> NDArray[np.float64]:
    """Return eq. 8, which treats `equilibrium` as known and so rejects far too often."""
    return site_count * ((composition - equilibrium) ** 2 / equilibrium).sum(axis=-1)


def compute_welch_p_value(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """Return the two-sided p-value of Welch's t-test, or NaN if the samples do not allow one."""
    sizes = np.array([len(first), len(second)])
    if sizes.min() < 2:
        return np.nan
    variances = np.array([first.var(ddof=1), second.var(ddof=1)]) / sizes
    if not variances.sum() > 0:
        return np.nan
    degrees_of_freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    t = abs(first.mean() - second.mean()) / variances.sum() ** 0.5
    return float(2 * stdtr(degrees_of_freedom, -t))


def count_rejections(p_values: NDArray[np.float64]) -> dict[str, int]:
    """Count the rejections without correction, by Bonferroni, and by Benjamini-Hochberg."""
    return {
        "5_percent": int((p_values <= SIGNIFICANCE_LEVEL).sum()),
        "bonferroni": int((p_values <= SIGNIFICANCE_LEVEL / len(p_values)).sum()),
        "fdr": int((adjust_by_benjamini_hochberg(p_values) <= SIGNIFICANCE_LEVEL).sum()),
    }


def adjust_by_sidak(p_value: float, test_count: int) -> float:
    """Return 1 - (1 - p)^k (Sidak 1967), which holds for normal estimates of any correlation."""
    return -math.expm1(test_count * math.log1p(-p_value)) if p_value < 1 else 1.0


def adjust_by_benjamini_hochberg(p_values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the lowest false discovery rate that rejects each (Benjamini & Hochberg 1995)."""
    order, adjusted = p_values.argsort()[::-1], np.empty_like(p_values)
    ranks = np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum.accumulate(p_values[order] * (len(order) / ranks))
    return adjusted


def adjust_by_holm(p_values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Apply Holm's (1979) adjustment, which controls the family-wise error under any dependence."""
    order, adjusted = p_values.argsort(), np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
