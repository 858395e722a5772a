"""The bias of the STIs in a class of sites that was chosen by the reference's own sequence.

Such a choice multiplies the frequency of every column by a weight exp(t_x) for the reference's base
x. The result is still a Markov process, with the same IRIs, so no fit can see it. But it shifts the
composition by d = p (t - p.t), and with it each STI: by -d on the reference's lineage and by up to
+d elsewhere. It also multiplies N_xy / N_yx by exp(t_x - t_y), where N_xy counts the columns with x
in the reference and y in a relative. Comparing that ratio with the ratio at all sites measures t.
"""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from stiri.statistics.indices import STI_WEIGHTS
from stiri.statistics.significance import SIGNIFICANCE_LEVEL

# Classes are often chosen by GC content, and seldom by a skew. A chance finding costs power.
_SIGNIFICANCE_LEVELS = SIGNIFICANCE_LEVEL * np.array([1, 0.1, 0.1])
_FIRST, _SECOND = np.array(list(combinations(range(4), 2))).T
# (6, 4): from t to t_x - t_y for each pair of bases.
_DESIGN = np.eye(4)[_FIRST] - np.eye(4)[_SECOND]


def compute_max_selection_bias(class_fraction: float, interval_length: float) -> float:
    """Return the most that choosing intervals by their sampling noise can shift an STI.

    The noise of an interval's GC content or skew has a standard deviation of at most about
    sqrt(1 / (2 L)). A fraction f of such values has a mean of at most sqrt(2 log(1 / f)) of those.
    """
    return float(np.sqrt(-np.log(min(class_fraction, 1)) / interval_length))


def estimate_selection_bias(
    class_counts: NDArray[np.float64], baseline_counts: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the (3,) magnitude of the bias of each STI; 0 where it is not significant.

    Args:
        class_counts, baseline_counts: (4, 4) columns by the base of the reference and of its
            relative, in the class and at all sites.
    """
    class_counts, baseline_counts = class_counts + 0.5, baseline_counts + 0.5
    log_ratios = np.log(class_counts / baseline_counts)
    variances = 1 / class_counts[_FIRST, _SECOND] + 1 / class_counts[_SECOND, _FIRST]
    # Weighted least squares. The weights are defined up to a constant, which the shift cancels.
    covariance = np.linalg.pinv(_DESIGN.T / variances @ _DESIGN)
    log_weights = (
        covariance @ (_DESIGN.T / variances) @ (log_ratios - log_ratios.T)[_FIRST, _SECOND]
    )
    composition = class_counts.sum(axis=1) / class_counts.sum()
    response = STI_WEIGHTS @ (np.diag(composition) - np.outer(composition, composition))
    # The class is part of the baseline, so the two share some of their noise.
    outside_fraction = max(1 - class_counts.sum() / baseline_counts.sum(), 0)
    errors = np.sqrt(np.diag(response @ covariance @ response.T) * outside_fraction)
    biases = abs(response @ log_weights)
    return np.where(biases > -ndtri(_SIGNIFICANCE_LEVELS / 2) * errors, biases, 0)
