"""The bias from choosing sites by the reference's bases, on exact and on sampled counts."""

import numpy as np
import pytest

from stiri.statistics.selection_bias import compute_max_selection_bias, estimate_selection_bias

COMPOSITION = np.array([0.3, 0.2, 0.2, 0.3])
PAIRS = 0.95 * np.diag(COMPOSITION) + 0.05 * np.outer(COMPOSITION, COMPOSITION)
# The two lineages differ at all sites: the reference gains A.
BASELINE = 1e9 * PAIRS * np.where(np.eye(4), 1, [[1.3], [1], [1], [1]])


@pytest.mark.parametrize(
    ("weights", "index", "contrast"),
    [([1, 1.1, 1.1, 1], 0, [0, 1, 1, 0]), ([1.05, 1, 1, 0.95], 1, [1, 0, 0, -1])],
    ids=["gc", "skew"],
)
def test_bias_is_the_shift_in_composition_that_the_weights_cause(weights, index, contrast):
    counts = BASELINE * np.array(weights)[:, None] / 10
    shift = counts.sum(axis=1) / counts.sum() - BASELINE.sum(axis=1) / BASELINE.sum()
    actual = estimate_selection_bias(counts, BASELINE)[index]
    assert actual == pytest.approx(abs(shift @ contrast), rel=0.03)


def test_random_class_has_no_bias_19_times_in_20():
    rng, biases = np.random.default_rng(0), []
    for _ in range(500):
        counts, rest = rng.poisson([BASELINE / 4000, BASELINE / 2000])
        biases.append(estimate_selection_bias(counts, counts + rest))
    assert np.any(biases, axis=1).mean() == pytest.approx(0.06, abs=0.03)


@pytest.mark.parametrize("fraction", [0.02, 0.2, 0.5])
def test_bound_exceeds_the_shift_of_the_most_extreme_windows(fraction):
    gc = np.sort(np.random.default_rng(0).binomial(200, 0.5, 20_000)) / 200
    shift = gc[-int(fraction * len(gc)) :].mean() - 0.5
    assert shift < compute_max_selection_bias(fraction, 200) < 2.5 * shift
