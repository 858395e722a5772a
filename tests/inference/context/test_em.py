"""The context model's EM, against dense pruning and the true rates of exact simulation."""

import numpy as np
import pytest
from inference.context.reference import build_dense_generator, create_random_columns
from scipy.linalg import expm
from simulated import simulate_tiles

from stiri.analysis import analyse_tiles
from stiri.config.fit_settings import FitSettings
from stiri.inference.context import em
from stiri.inference.context.em import fit_windows
from stiri.inference.context.moves import INNER_BRANCH, convert_moves_to_spectrum
from stiri.inference.context.windows import count_windows
from stiri.models.scenarios import (
    SCENARIOS,
    Scenario,
    compute_stationary_pairs,
    load_measured_spectrum,
)
from stiri.validation.histories import BRANCH_LENGTHS, TRIPLE_TREE, normalise_spectrum


@pytest.fixture(scope="module", params=[3, 4], ids="{}-species".format)
def fit(request):
    """A fit to random columns, with one stratum and one rate class."""
    return fit_windows(count_windows(create_random_columns(request.param)), 1)


def test_pattern_probabilities_match_dense_pruning(fit):
    (stratum,) = fit.windows.strata
    matrices = [expm(build_dense_generator(rates, [1, 1])) for rates in fit.rates[0]]
    leaves = [
        matrices[leaf][:, stratum.states[:, leaf]] for leaf in range(fit.windows.species_count)
    ]
    sisters = leaves[0] * leaves[1]
    if len(leaves) == 4:
        sisters = matrices[INNER_BRANCH] @ sisters
    expected = fit.priors[0, 0] @ (sisters * np.prod(leaves[2:], axis=0))
    assert np.average(abs(fit.probabilities[0] / expected - 1), weights=stratum.counts) < 0.01


def test_expected_column_counts_sum_to_the_site_count(fit):
    site_count = fit.windows.strata[0].counts.sum()
    assert fit.compute_expected_columns().sum() == pytest.approx(site_count, rel=1e-5)


def test_events_equal_rates_times_dwell_times_at_the_fixed_point(fit):
    implied_events = convert_moves_to_spectrum(fit.rates[0]) * fit.triplets[..., None]
    assert implied_events.sum(axis=(1, 2, 3, 4)) == pytest.approx(
        fit.events.sum(axis=(1, 2, 3, 4)), rel=0.05, abs=3
    )


@pytest.fixture(scope="module")
def sister_events():
    """The estimated events on two simulated sister branches, and those that the true rates give."""
    scenario = SCENARIOS["primate"]
    (tile,) = simulate_tiles(scenario, 20_000_000)
    fit = fit_windows(count_windows(tile.load_columns([0, 1, 2]), 3), 3)
    return fit.events[:2], fit.triplets[:2, ..., None] * scenario.spectra[:2]


def test_the_total_event_count_is_recovered(sister_events):
    actual, expected = sister_events
    assert actual.sum() == pytest.approx(expected.sum(), rel=0.005)


def test_the_192_rates_are_recovered_within_their_poisson_errors(sister_events):
    actual, expected = sister_events
    z_scores = (actual - expected)[expected > 0] / np.sqrt(expected[expected > 0])
    assert 0.9 < z_scores.std() < 1.3
    assert abs(z_scores).max() < 5


@pytest.mark.parametrize("tree", ["fly", "rodent", "far"])
def test_a_tighter_tolerance_moves_no_index_by_half_a_standard_error(monkeypatch, tree):
    """With a distant outgroup and uniform site rates, extrapolation stalls in its first steps."""
    spectrum = normalise_spectrum(load_measured_spectrum("human"))
    scenario = Scenario(
        TRIPLE_TREE,
        np.multiply.outer(BRANCH_LENGTHS[tree], spectrum),
        compute_stationary_pairs(spectrum),
    )
    tiles = simulate_tiles(scenario, 500_000, 4)
    actual = analyse_tiles(tiles, FitSettings(TRIPLE_TREE), null=False)
    monkeypatch.setattr(em, "_STEP_TOLERANCE", 0.1)
    expected = analyse_tiles(tiles, FitSettings(TRIPLE_TREE), null=False)
    for index in ("sti1", "iri1", "iri_cpg"):
        assert (abs(actual[index] - expected[index]) < expected[f"{index}_se"] / 2).all()
