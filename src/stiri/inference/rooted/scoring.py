"""The fast method: Fisher scoring with Levenberg-Marquardt damping."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from stiri.inference.rooted.layout import ParameterLayout
from stiri.inference.rooted.likelihood import Likelihood, RootedFit
from stiri.inference.rooted.step import compute_scoring_step

_MAX_ITERATIONS = 100
_INITIAL_DAMPING, _MIN_DAMPING = 1e-4, 1e-9
# For a composite likelihood: in log-likelihood, and in standard errors.
_COMPOSITE_GAIN_TOLERANCE, _COMPOSITE_STEP_TOLERANCE = 0.05, 0.02


@cache
def _get_min_step_factors(layout: ParameterLayout) -> NDArray[np.float64]:
    """Return the (P,) smallest factor by which one step may multiply each parameter.

    It is 0 on the two root branches, so that a free root can move to either end of its path.
    """
    factors = np.full(layout.free_parameter_count, 0.1)
    if layout.collapsed_branch is None:
        factors[layout.branch_parameter_indices[layout.root_branches]] = 0
    return factors


def _is_identifiable_step_small(
    layout: ParameterLayout, step: NDArray[np.float64], information: NDArray[np.float64]
) -> bool:
    """Return whether a (P,) step in the log parameters is negligible off the root branches."""
    indices = np.delete(layout.branch_parameter_indices, layout.root_branches, axis=0)
    squared_z_scores = step[indices] ** 2 * information[indices, indices]
    return bool((squared_z_scores < _COMPOSITE_STEP_TOLERANCE**2).all())


def maximise_by_scoring(
    likelihood: Likelihood, start: NDArray[np.float64], tolerance: float = 1e-6
) -> RootedFit:
    """Iterate from (P,) log parameters until the predicted gain of a step is below `tolerance`.

    A remaining gain g puts every estimate within sqrt(2 g) standard errors of the maximum. The
    value of a composite likelihood is never compared with another, so there the iteration also
    stops once only the root's position is still changing.
    """
    layout = likelihood.layout
    is_composite = layout.model.has_context and not layout.has_observed_root
    min_factors = _get_min_step_factors(layout)
    log_parameters, evaluation, damping = start, likelihood.evaluate(start), _INITIAL_DAMPING
    for _ in range(_MAX_ITERATIONS):
        trial, predicted_gain = compute_scoring_step(
            log_parameters,
            evaluation.gradient,
            evaluation.information,
            damping,
            layout.bounds,
            min_factors,
        )
        if predicted_gain < tolerance or (
            is_composite
            and predicted_gain < _COMPOSITE_GAIN_TOLERANCE
            and _is_identifiable_step_small(layout, trial - log_parameters, evaluation.information)
        ):
            return RootedFit(likelihood, log_parameters, evaluation, converged=True)
        trial_evaluation = likelihood.evaluate(trial)
        gain_ratio = (trial_evaluation.log_likelihood - evaluation.log_likelihood) / predicted_gain
        if gain_ratio > 0:
            log_parameters, evaluation = trial, trial_evaluation
        if gain_ratio > 0.6:
            damping = max(damping / 10, _MIN_DAMPING)
        elif gain_ratio <= 0.25 or np.isnan(gain_ratio):
            damping = max(damping * 10, _INITIAL_DAMPING)
    return RootedFit(likelihood, log_parameters, evaluation, converged=False)
