"""Rate classes in which a window's flanks have a rate of their own.

A CpG is lost through either base. If the flank's rate only follows the middle site's, CpGs that are
slow at both bases seem too rare, and ancestral CpGs are inferred too often.
"""

import numpy as np
from numpy.typing import NDArray

from stiri.inference.site_rates import GammaClasses, discretise_gamma

FLANK_CLASS_COUNT = 2
_MIN_RESIDUAL_VARIANCE = 1e-6


def discretise_window_rates(
    variance: float, correlation: float, class_count: int
) -> tuple[GammaClasses, NDArray[np.float64]]:
    """Split each gamma class of the middle site by the rate of the flanks.

    With r the middle site's multiplier, the flanks' is (1 + correlation x (r - 1)) x g. The
    independent gamma variable g makes up their variance to `variance`.

    Args:
        class_count: A multiple of `FLANK_CLASS_COUNT`.

    Returns:
        The classes, and their (classes, 2) multipliers of the middle site and of the flanks.
    """
    middle = discretise_gamma(variance, class_count // FLANK_CLASS_COUNT)
    residual_variance = (1 + variance) / (1 + correlation**2 * variance) - 1
    residual = discretise_gamma(max(residual_variance, _MIN_RESIDUAL_VARIANCE), FLANK_CLASS_COUNT)
    classes = GammaClasses(
        variance,
        middle.multipliers.repeat(FLANK_CLASS_COUNT),
        np.outer(middle.weights, residual.weights).ravel(),
        middle.moment_scores.repeat(FLANK_CLASS_COUNT, axis=0),
    )
    flank_multipliers = np.outer(1 + correlation * (middle.multipliers - 1), residual.multipliers)
    return classes, np.column_stack([classes.multipliers, flank_multipliers.ravel()])


def estimate_rate_correlation(
    covariance: float, variance: float, constant_fraction: float
) -> float:
    """Return the correlation of neighbours' rates, corrected for the saturation of fast sites.

    A site with multiplier r is constant with probability exp(-L r). Under a gamma distribution of
    variance v its mean is q = (1 + v L)^(-1/v), and its mean square is (2 q^-v - 1)^(-1/v). That
    gives the `covariance` that sites with equal rates would show.

    Args:
        covariance: From `estimate_flank_covariance`.
        constant_fraction: q, the fraction of the columns that are constant.
    """
    mean_square = (2 * constant_fraction**-variance - 1) ** (-1 / variance)
    max_covariance = (mean_square - constant_fraction**2) / (1 - constant_fraction) ** 2
    return min(covariance / max_covariance, 1.0)
