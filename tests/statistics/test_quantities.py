"""The quantities of rates.tsv."""

import numpy as np
import pytest

from stiri.statistics.quantities import QUANTITIES, compute_log_gradients, compute_quantities

RNG = np.random.default_rng(0)
EVENTS, SITES = RNG.uniform(50, 100, (4, 4)) * (1 - np.eye(4)), RNG.uniform(1e3, 2e3, 4)
TOTALS = np.append(EVENTS[EVENTS > 0], SITES)


def test_quantities_match_their_definitions():
    rates, transitions = EVENTS / SITES[:, None], EVENTS[[0, 1, 2, 3], [2, 3, 0, 1]].sum()
    expected = {
        "G_to_T": rates[2, 3],
        "substitutions": EVENTS.sum() / SITES.sum(),
        "ts_tv": transitions / (EVENTS.sum() - transitions),
        "weak_to_strong": EVENTS[[0, 3]][:, [1, 2]].sum() / SITES[[0, 3]].sum(),
        "strong_to_weak": EVENTS[[1, 2]][:, [0, 3]].sum() / SITES[[1, 2]].sum(),
        "A_to_G/T_to_C": rates[0, 2] / rates[3, 1],
        "C_to_A/G_to_T": rates[1, 0] / rates[2, 3],
    }
    actual = dict(zip(QUANTITIES, compute_quantities(TOTALS), strict=True))
    assert {name: actual[name] for name in expected} == pytest.approx(expected)


def test_log_gradients_match_finite_differences():
    expected = [
        np.log(compute_quantities(TOTALS + step) / compute_quantities(TOTALS)) / 1e-4
        for step in 1e-4 * np.eye(16)
    ]
    assert compute_log_gradients(TOTALS) == pytest.approx(np.array(expected), abs=1e-7)
