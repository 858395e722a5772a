"""The residual variation in rate among the sites of a stratum.

Its variance is estimated from the middle columns, where it causes an excess of columns with three
different bases. The covariance between neighbours is estimated from how often both flanks of a
window are variable. The likelihood of whole windows would confound the two.
"""

import numpy as np
from numpy.typing import NDArray

from stiri.inference.context.moves import INNER_BRANCH, STATE_COUNT
from stiri.inference.context.windows import Windows
from stiri.inference.site_rates import GammaClasses

INITIAL_VARIANCE, MIN_VARIANCE, MAX_VARIANCE = 0.3, 0.02, 4.0
_MAX_VARIANCE_STEP = 0.5
# (4, 64): 1 where a state has that middle base.
_MIDDLE_BASE_INDICATORS = np.eye(4, dtype=np.float32)[:, np.arange(STATE_COUNT) >> 2 & 3]


def estimate_flank_covariance(windows: Windows) -> float:
    """Estimate the covariance of the two flanks' rate multipliers, given stratum and middle base.

    It is observed / expected - 1, and at least 0, for the number of windows in which both flanks
    are variable. The expectation assumes that the flanks are independent.
    """
    observed = expected = 0.0
    for stratum in windows.strata:
        a, b, c, d = stratum.states.T
        differences = (a ^ b) | (a ^ c) | (a ^ d)
        cells = (a & 12) + 2 * (differences & 48 != 0) + (differences & 3 != 0)
        # Axes: the middle base, whether the left flank is variable, whether the right flank is.
        counts = np.bincount(cells, stratum.counts, 16).reshape(4, 2, 2)
        observed += counts[:, 1, 1].sum()
        left_counts, right_counts = counts[:, 1].sum(axis=1), counts[:, :, 1].sum(axis=1)
        expected += (left_counts * right_counts / (counts.sum(axis=(1, 2)) + 1)).sum()
    return max((observed + 1) / (expected + 1) - 1, 0.0)


def compute_window_multipliers(classes: GammaClasses, covariance: float) -> NDArray[np.float64]:
    """Return the (classes, 2) rate multipliers of the middle site and of its flanks.

    The flanks' multiplier is the linear regression on the middle site's. A CpG is lost through
    either base, so fast flanks keep a fast C from decaying twice. Ignoring that would give spurious
    irreversibility at CpG.
    """
    coefficient = min(covariance / classes.variance, 1)
    return np.column_stack([classes.multipliers, 1 + coefficient * (classes.multipliers - 1)])


def _multiply_partials(
    first: NDArray[np.float32], second: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Combine two (strata, classes, 4, 64) partial likelihoods into (strata, classes, 16, 64)."""
    return (first[:, :, :, None] * second[:, :, None]).reshape(*first.shape[:2], 16, STATE_COUNT)


def compute_column_probabilities(
    tables: NDArray[np.float32], priors: NDArray[np.float32]
) -> NDArray[np.float64]:
    """Return the (strata, classes, 4^species) joint probabilities of rate class and middle column.

    Args:
        tables, priors: (strata, branches, 64, classes, 64) and (strata, classes, 64), as in
            `ContextFit`.
    """
    # (species, strata, classes, middle base, parent state)
    leaves = _MIDDLE_BASE_INDICATORS @ tables[:, :INNER_BRANCH].transpose(1, 0, 3, 2, 4)
    sisters, outside = _multiply_partials(leaves[0], leaves[1]), leaves[2]
    if tables.shape[1] > INNER_BRANCH:
        sisters = sisters @ tables[:, INNER_BRANCH].swapaxes(1, 2)
        outside = _multiply_partials(leaves[2], leaves[3])
    joint = sisters @ (outside * priors[:, :, None]).swapaxes(2, 3)
    return joint.reshape(*priors.shape[:2], -1).astype(float)


def compute_column_scores(classes: GammaClasses, joint: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return each column's (2, strata, columns) scores for the site rates' mean and variance.

    Args:
        joint: From `compute_column_probabilities`.
    """
    return (classes.moment_scores[:, :2].T @ joint).swapaxes(0, 1) / joint.sum(axis=1)


def update_variance(
    classes: GammaClasses, joint: NDArray[np.float64], counts: NDArray[np.float64]
) -> tuple[float, float, float]:
    """Take one Fisher-scoring step in the variance, for which EM would need thousands.

    The mean rate is profiled out, by the Schur complement of the 2 x 2 information matrix.

    Args:
        joint: From `compute_column_probabilities`.
        counts: (strata, columns) observed counts.

    Returns:
        The new variance, the factor by which the rates must change with it, and its information.
    """
    scores = compute_column_scores(classes, joint).reshape(2, -1)
    weighted = scores * counts.ravel()
    (mean_score, variance_score), information = weighted.sum(axis=1), weighted @ scores.T
    coupling = information[0, 1] / information[0, 0]
    profile_information = information[1, 1] - coupling * information[0, 1] + 1
    step = (variance_score - coupling * mean_score) / profile_information
    step = min(max(step, -_MAX_VARIANCE_STEP), _MAX_VARIANCE_STEP)
    variance = min(max(classes.variance + step, MIN_VARIANCE), MAX_VARIANCE)
    return variance, float(np.exp(-coupling * (variance - classes.variance))), profile_information
