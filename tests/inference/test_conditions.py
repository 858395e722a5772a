"""The count of chance parallel changes, against exact probabilities."""

from itertools import combinations

import numpy as np
import pytest
from scipy.linalg import expm

from stiri.inference.conditions import compute_parallel_changes

# Jukes-Cantor, with one substitution per unit of time.
GENERATOR = (np.ones((4, 4)) - 4 * np.eye(4)) / 3


def compute_coincidence_probability(first_length, second_length, site_rates):
    """Return the probability that two branches from one node end in the same derived base."""
    return np.mean(
        [
            expm(GENERATOR * rate * first_length)[0, 1:]
            @ expm(GENERATOR * rate * second_length)[0, 1:]
            for rate in site_rates
        ]
    )


@pytest.mark.parametrize("site_rates", [[1.0], [0.2, 0.4, 2.4]], ids=["uniform", "variable"])
@pytest.mark.parametrize("lower_distances", [(), (4e-4, 1.5e-4)], ids=["leaf", "inner"])
def test_parallel_changes_are_the_coincidences_per_substitution(lower_distances, site_rates):
    length, upper_distances = 1e-4, (2e-4, 7e-4)
    probability = sum(
        compute_coincidence_probability(*pair, site_rates)
        for distances in (upper_distances, lower_distances)
        for pair in combinations((length, *distances), 2)
    )
    actual = compute_parallel_changes(length, upper_distances, lower_distances, np.var(site_rates))
    # The formula is the leading term in the branch lengths.
    assert actual == pytest.approx(probability / length, rel=0.002)
