"""The paper's method for independent sites: Powell's algorithm on eq. 27."""

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import minimize

from stiri.inference.rooted.likelihood import Likelihood, RootedFit

_MAX_RESTARTS = 30
# In log-likelihood.
_GAIN_TOLERANCE = 1e-3
# Powell's tolerance is relative, so the loss is shifted to start at this moderate value.
_INITIAL_LOSS = -1000.0


def maximise_by_powell(likelihood: Likelihood, start: NDArray[np.float64]) -> RootedFit:
    """Maximise from (P,) log parameters without derivatives, restarting until the gain is small.

    Powell's directions tend to become collinear along the ridge of the root's position, and a
    restart resets them. The search is over square roots, so that a rate can reach zero.
    """
    free_count = likelihood.layout.free_parameter_count
    # On this scale every parameter has a standard error of about 1/2.
    scale = np.sqrt(likelihood.patterns.weights.sum() / 4)
    lower, upper = np.exp(likelihood.layout.bounds[:, :free_count])
    offset = likelihood.compute_log_likelihood(start) + _INITIAL_LOSS

    def to_log_parameters(point: NDArray[np.float64]) -> NDArray[np.float64]:
        free_values = np.log(np.minimum((point / scale) ** 2 + lower, upper))
        return np.concatenate([free_values, start[free_count:]])

    def compute_loss(point: NDArray[np.float64]) -> float:
        return offset - likelihood.compute_log_likelihood(to_log_parameters(point))

    point, loss, converged = scale * np.exp(start[:free_count] / 2), _INITIAL_LOSS, False
    for _ in range(_MAX_RESTARTS):
        result = minimize(
            compute_loss, point, method="Powell", options={"ftol": 1e-8, "xtol": 1e-4}
        )
        converged = bool(loss - result.fun < _GAIN_TOLERANCE)
        point, loss = result.x, result.fun
        if converged:
            break
    log_parameters = to_log_parameters(point)
    return RootedFit(likelihood, log_parameters, likelihood.evaluate(log_parameters), converged)
