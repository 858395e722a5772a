"""The delta method on block influences."""

import numpy as np
import pytest

from stiri.inference.sandwich import apply_delta_method, build_perturbations
from stiri.models.process import Process
from stiri.statistics.indices import INDICES


def compute_iri(counts):
    ac, ag, _, _, ct, gt = counts.T
    return np.tanh(np.log(ag * gt / (ac * ct)))


def test_bias_of_an_iri_matches_the_mean_over_poisson_counts():
    rng, means = np.random.default_rng(2), np.array([60, 90, 50, 50, 40, 50])
    ties = [5, 4, 2, 0, 3, 1, 1, 3, 0, 2, 4, 5, 1, 4, 1, 4]
    expected = compute_iri(rng.poisson(means, (1_000_000, 6))).mean() - compute_iri(means)
    # Six pairs of opposite blocks give each log count its Poisson variance.
    influence = np.vstack([np.eye(6), -np.eye(6)]) / np.sqrt(2 * means * 12 / 11)
    rates = means[ties] * (1 + build_perturbations(influence[:, ties]))
    values = np.tanh(INDICES["iri1"].function(Process.from_rates(rates, np.zeros(4))))
    assert apply_delta_method(values).bias == pytest.approx(expected, rel=0.1)
