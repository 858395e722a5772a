"""Equilibria, against closed forms, null vectors and long simulations."""

import numpy as np
import pytest
from models.generators import build_window_generator
from scipy.linalg import null_space

from stiri.models.equilibrium import (
    Neighbours,
    compute_equilibrium,
    compute_equilibrium_pairs,
    compute_stationary_distribution,
)
from stiri.models.rates import build_strand_symmetric_rates
from stiri.models.scenarios import HUMAN_RATES, load_measured_spectrum, normalise_rates
from stiri.models.simulation import build_pair_frequencies, evolve_sequence, sample_sequence
from stiri.models.spectra import (
    IS_SUBSTITUTION,
    compute_markov_triplets,
    make_reversible,
    to_spectrum,
)
from stiri.models.states import LUMPED_TRIPLET


def count_triplets(sequence):
    codes = 16 * sequence[:-2] + 4 * sequence[1:-1] + sequence[2:]
    return np.bincount(codes, minlength=64).reshape(4, 4, 4)


def test_plain_equilibrium_is_equation_15():
    gc_content = (6 + 5) / (1 + 2 + 6 + 5)
    expected = np.array([1 - gc_content, gc_content, gc_content, 1 - gc_content]) / 2
    actual = compute_equilibrium(build_strand_symmetric_rates([1, 2, 3, 4, 5, 6]))
    assert actual == pytest.approx(expected)


def test_stationary_distribution_is_the_null_vector_of_the_generator():
    rate_vectors = np.random.default_rng(0).lognormal(size=(3, 16))
    distributions = compute_stationary_distribution(LUMPED_TRIPLET, rate_vectors)
    for rates, actual in zip(rate_vectors, distributions, strict=True):
        (expected,) = null_space(build_window_generator(LUMPED_TRIPLET, rates).T).T
        assert actual == pytest.approx(expected / expected.sum())


def test_equilibrium_under_cpg_decay_matches_a_long_simulation():
    rng, spectrum = np.random.default_rng(3), to_spectrum(normalise_rates(HUMAN_RATES))
    is_adjacent = np.ones(500_000, dtype=bool)
    sequence = rng.integers(4, size=len(is_adjacent), dtype=np.uint8)
    sequence = evolve_sequence(sequence, is_adjacent, 6 * spectrum, rng)
    gc_contents = []
    for _ in range(30):
        sequence = evolve_sequence(sequence, is_adjacent, spectrum, rng)
        gc_contents.append(np.isin(sequence, (1, 2)).mean())
    actual = compute_equilibrium(HUMAN_RATES)[1:3].sum()
    assert actual == pytest.approx(np.mean(gc_contents), abs=0.0005)


def test_equilibrium_of_192_rates_matches_a_long_simulation():
    rng, spectrum = np.random.default_rng(7), load_measured_spectrum("human")
    spectrum[:, 0, :, 2] *= 1.4
    is_adjacent = np.ones(400_000, dtype=bool)
    initial_pairs = build_pair_frequencies(np.full(4, 0.25), 0.25)
    sequence = sample_sequence(initial_pairs, len(is_adjacent), rng)
    initial_triplets = count_triplets(sequence)
    sequence, stationary_triplets = evolve_sequence(sequence, is_adjacent, 6 * spectrum, rng), 0
    for _ in range(20):
        sequence = evolve_sequence(sequence, is_adjacent, spectrum, rng)
        stationary_triplets += count_triplets(sequence)
    expected = stationary_triplets.sum(axis=(0, 2)) / stationary_triplets.sum()
    for triplets, tolerance in (initial_triplets, 0.002), (stationary_triplets, 0.0006):
        pairs = compute_equilibrium_pairs((triplets[..., None] * spectrum)[None], triplets)[0]
        assert pairs.sum(axis=0) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("seed", range(5), ids="seed{}".format)
def test_reversible_process_converges_to_the_pairs_of_its_detailed_balance(seed):
    rng = np.random.default_rng(seed)
    pairs = build_pair_frequencies(rng.dirichlet([15] * 4), rng.uniform(0.1, 1))
    spectrum = make_reversible(rng.lognormal(size=(4, 4, 4, 4)) * IS_SUBSTITUTION, pairs)
    triplets = 1e9 * compute_markov_triplets(build_pair_frequencies(np.full(4, 0.25), 1))
    events = triplets[..., None] * spectrum
    # The second process is a faster copy of the first. It and the third reuse the first's Jacobian.
    actual = compute_equilibrium_pairs(np.array([events, 1.0001 * events, events]), triplets)
    assert actual == pytest.approx(np.array([pairs] * 3), rel=1e-4)


def solve_stationary_distribution(rates):
    generator = rates - np.diag(rates.sum(axis=1))
    return np.linalg.solve(generator.T + 1, np.ones(len(rates)))


@pytest.mark.parametrize("seed", range(3), ids="seed{}".format)
def test_site_between_frozen_neighbours_reaches_the_equilibrium_of_its_context(seed):
    rng = np.random.default_rng(seed)
    # As at fourfold sites, the left neighbour is never A. Only it affects the rates.
    left, right, present = rng.dirichlet([5] * 4, 3)
    left = np.append(0, left[1:] / left[1:].sum())
    spectrum = rng.lognormal(size=(4, 4, 1, 4)) * IS_SUBSTITUTION
    triplets = 1e9 * np.einsum("l,m,r->lmr", left, present, right)
    events = triplets[..., None] * spectrum
    actual = compute_equilibrium_pairs(events[None], triplets, Neighbours(class_share=0))[0]
    expected = [
        left[base] * solve_stationary_distribution(spectrum[base, :, 0]) for base in range(4)
    ]
    assert actual == pytest.approx(np.array(expected), abs=1e-5)


def build_stationary_window(seed):
    """Return the counts of three sites that are stationary under rates of their own."""
    rates = np.random.default_rng(seed).lognormal(size=(3, 4, 4, 4, 4))
    states, transitions = np.arange(64), np.zeros((64, 64))
    for position, shift in enumerate((4, 2, 0)):
        for base in range(4):
            targets = states & ~(3 << shift) | base << shift
            rates[position].reshape(64, 4)[targets == states, base] = 0
            transitions[states, targets] += rates[position].reshape(64, 4)[:, base]
    triplets = 1e9 * solve_stationary_distribution(transitions).reshape(4, 4, 4)
    return triplets, triplets[..., None] * rates


@pytest.mark.parametrize("seed", range(3), ids="seed{}".format)
def test_stationary_site_between_evolving_neighbours_is_at_equilibrium(seed):
    triplets, events = build_stationary_window(seed)
    actual = compute_equilibrium_pairs(events[1:2], triplets, Neighbours(0, events[[0, 2]]))[0]
    assert actual == pytest.approx(triplets.sum(axis=2) / triplets.sum(), abs=1e-8)


def test_neighbours_follow_the_composition_by_their_share_in_the_class():
    triplets, events = build_stationary_window(0)
    events[1, ..., 0] *= 2
    pairs = compute_equilibrium_pairs(events[1:2], triplets, Neighbours(0.4, events[[0, 2]]))[0]
    change = pairs - triplets.sum(axis=2) / triplets.sum()
    assert change.sum(axis=0)[0] > 0.05
    assert change.sum(axis=1) == pytest.approx(0.4 * change.sum(axis=0), abs=1e-8)


@pytest.mark.parametrize("class_share", [0, 0.5, 1 - 1e-4, 1 - 1e-6, 1])
def test_equal_processes_in_one_batch_have_equal_equilibria(class_share):
    """The delta method would magnify any drift of the solver ten thousand times."""
    triplets, events = build_stationary_window(1)
    events[1, ..., 0] *= 2
    neighbours = Neighbours(class_share, events[[0, 2]])
    first, second = compute_equilibrium_pairs(events[[1, 1]], triplets, neighbours)
    assert second == pytest.approx(first, abs=1e-10)
