"""The compiled likelihood and its gradient, against brute force and finite differences."""

import itertools

import numpy as np
import pytest
from inference.rooted.reference import (
    TREES,
    compute_branch_rates,
    compute_rate_classes,
    create_random_case,
    differentiate_numerically,
)
from scipy.linalg import expm
from simulated import as_generator, simulate_tiles

from stiri.config.fit_settings import FitSettings
from stiri.inference.rooted import likelihood as likelihood_module
from stiri.inference.rooted.fitting import build_tile_likelihood
from stiri.inference.rooted.patterns import count_patterns
from stiri.models.catalogue import INDEPENDENT_SITE_MODELS, MODELS
from stiri.models.scenarios import SCENARIOS
from stiri.models.states import LUMPED_TRIPLET

VALUE_CASES = list(
    itertools.product(
        TREES, [model.name for model in INDEPENDENT_SITE_MODELS], ["uniform", "gamma"]
    )
)
GRADIENT_CASES = [
    (tree, model, site_rates)
    for tree in ("outgroup-first", "balanced")
    for model in ("k80", "gtr", "general", "rcs+cpg")
    for site_rates in MODELS[model].site_rates
]


@pytest.fixture(scope="module", params=VALUE_CASES, ids="-".join)
def case(request):
    tree, model, site_rates = request.param
    return create_random_case(TREES[tree], model, site_rates)


def test_log_likelihood_matches_equation_27_by_brute_force(case):
    tree, bases, fit = case
    root_frequencies = fit.likelihood.layout.compute_root_frequencies(fit.log_parameters)
    probabilities = np.zeros(bases.shape[1])
    for multiplier, weight in compute_rate_classes(fit):
        matrices = [expm(multiplier * as_generator(rates)) for rates in compute_branch_rates(fit)]
        for inner_states in itertools.product(range(4), repeat=tree.root + 1 - len(bases)):
            states, term = [*bases, *inner_states], weight * root_frequencies[inner_states[-1]]
            for node, parent in enumerate(tree.parents):
                term = term * matrices[node][states[parent], states[node]]
            probabilities += term
    assert fit.evaluation.log_likelihood == pytest.approx(np.log(probabilities).sum(), abs=1e-7)


def test_log_likelihood_is_the_same_without_derivatives(case):
    actual = case.fit.likelihood.compute_log_likelihood(case.fit.log_parameters)
    assert actual == pytest.approx(case.fit.evaluation.log_likelihood, abs=1e-9)


@pytest.mark.parametrize("model", ["hky85", "gtr"])
def test_stationary_models_satisfy_detailed_balance_at_the_root_frequencies(model):
    fit = create_random_case(TREES["triple"], model, "uniform").fit
    root_frequencies = fit.likelihood.layout.compute_root_frequencies(fit.log_parameters)
    for rates in fit.rates:
        flux = root_frequencies[:, None] * as_generator(rates)
        assert flux == pytest.approx(flux.T)


def test_triplet_log_likelihood_matches_dense_matrices():
    fit = create_random_case(TREES["triple"], "rcs+cpg", "uniform").fit
    patterns = fit.likelihood.patterns
    root_frequencies = fit.likelihood.layout.compute_root_frequencies(fit.log_parameters)
    moves, matrices = patterns.moves, []
    for rates in fit.rates:
        generator = np.zeros((36, 36))
        np.add.at(generator, (moves.source, moves.target), moves.weight * rates[moves.rate_index])
        matrices.append(expm(generator - np.diag(generator.sum(axis=1))))
    probabilities = np.einsum("r,ma,mb,rc,rm->abc", root_frequencies, *matrices, optimize=True)
    expected = patterns.weights @ np.log(probabilities[tuple(patterns.codes)])
    assert fit.evaluation.log_likelihood == pytest.approx(expected, abs=1e-6)


@pytest.fixture(scope="module", params=GRADIENT_CASES, ids="-".join)
def fit(request):
    tree, model, site_rates = request.param
    return create_random_case(TREES[tree], model, site_rates).fit


@pytest.fixture(scope="module")
def expected_gradient(fit):
    return differentiate_numerically(fit.likelihood.compute_log_likelihood, fit.log_parameters)


def test_gradient_matches_finite_differences(fit, expected_gradient):
    assert fit.evaluation.gradient == pytest.approx(expected_gradient, abs=1e-5)


def test_block_scores_sum_to_the_gradient(fit, expected_gradient):
    block_scores = fit.likelihood.compute_block_scores(fit.log_parameters)
    assert block_scores.sum(axis=0) == pytest.approx(expected_gradient, abs=1e-5)


@pytest.fixture(scope="module", params=["rcs+cpg", "general"])
def batching_fits(request):
    """The same case evaluated in one batch, and in batches of seven patterns."""
    unbatched = create_random_case(TREES["polytomy"], request.param).fit
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(likelihood_module, "_MAX_UNBATCHED_PATTERNS", 0)
        monkeypatch.setattr(likelihood_module, "_PATTERN_BATCH_SIZE", 7)
        return unbatched, create_random_case(TREES["polytomy"], request.param).fit


def test_batching_does_not_change_the_evaluation(batching_fits):
    unbatched, batched = batching_fits
    for actual, expected in zip(batched.evaluation, unbatched.evaluation, strict=True):
        assert actual == pytest.approx(expected)


def test_batching_does_not_change_the_block_scores(batching_fits):
    expected, actual = (
        fit.likelihood.compute_block_scores(fit.log_parameters) for fit in batching_fits
    )
    assert actual == pytest.approx(expected)


def test_log_likelihood_is_finite_on_the_longest_branches():
    (tile,) = simulate_tiles(SCENARIOS["fly"], 500)
    patterns = count_patterns(tile.bases, tile.is_adjacent, LUMPED_TRIPLET)
    likelihood = build_tile_likelihood(patterns, FitSettings(SCENARIOS["fly"].tree, "rcs+cpg"))
    assert np.isfinite(likelihood.compute_log_likelihood(likelihood.layout.bounds[1]))
