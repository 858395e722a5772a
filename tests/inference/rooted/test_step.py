"""The active-set step, against SciPy's bounded least squares."""

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from stiri.inference.rooted.step import compute_scoring_step


@pytest.mark.parametrize("seed", range(20), ids="seed-{}".format)
def test_step_solves_the_bounded_quadratic_programme(seed):
    rng = np.random.default_rng(seed)
    design, response = rng.normal(size=(12, 8)), 4 * rng.normal(size=12)
    bounds = np.log([[1e-10] * 8, [1.6] * 8])
    log_parameters, gain = compute_scoring_step(
        np.zeros(8), design.T @ response, design.T @ design, 0.0, bounds, np.full(8, 0.3)
    )
    expected = lsq_linear(design, response, (-0.7, 0.6), method="bvls")
    assert np.expm1(log_parameters) == pytest.approx(expected.x, abs=1e-4)
    assert gain == pytest.approx(response @ response / 2 - expected.cost)
