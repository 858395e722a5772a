"""The exact simulator, against matrix exponentials and closed forms."""

import numpy as np
import pytest
from models.generators import STRONG_CPG_RATES
from scipy.linalg import expm
from scipy.stats import chisquare
from simulated import build_sequence_generator

from stiri.models.rates import build_strand_symmetric_rates
from stiri.models.scenarios import SCENARIOS, evolve_leaves
from stiri.models.simulation import build_pair_frequencies, evolve_sequence, sample_sequence
from stiri.models.spectra import IS_SUBSTITUTION, to_spectrum
from stiri.statistics.truth import compute_true_values

ROOT_COMPOSITION = np.array([0.3, 0.22, 0.18, 0.3])


@pytest.mark.parametrize("ancestor", [(1, 2, 1, 2), (3, 2, 1, 0)], ids=["CGCG", "TGCA"])
@pytest.mark.parametrize("is_adjacent", [(0, 1, 1, 1), (0, 0, 1, 1)], ids=["contiguous", "split"])
def test_simulator_matches_the_exponential_of_a_short_sequence(ancestor, is_adjacent):
    copy_count, digit_weights = 200_000, [64, 16, 4, 1]
    descendants = evolve_sequence(
        np.tile(np.uint8(ancestor), copy_count),
        np.tile(np.bool_(is_adjacent), copy_count),
        to_spectrum(STRONG_CPG_RATES),
        np.random.default_rng(1),
    )
    actual = np.bincount(descendants.reshape(-1, 4) @ digit_weights, minlength=256)
    transition_matrix = expm(build_sequence_generator(STRONG_CPG_RATES, is_adjacent))
    expected = copy_count * transition_matrix[np.dot(ancestor, digit_weights)]
    assert chisquare(actual, expected).pvalue > 0.001


def test_simulator_follows_the_192_rates_of_each_site_type():
    rng, copy_count, digit_weights = np.random.default_rng(6), 100_000, [16, 4, 1]
    spectra = rng.lognormal(-1.5, 0.7, (2, 4, 4, 4, 4)) * IS_SUBSTITUTION
    site_types, ancestor = (0, 1, 0), (2, 1, 3)
    rates = np.zeros((4,) * 6)
    for kmer in np.ndindex(4, 4, 4):
        padded = (0, *kmer, 3)
        for site, base in np.ndindex(3, 4):
            mutant = (*kmer[:site], base, *kmer[site + 1 :])
            rates[kmer + mutant] += spectra[site_types[site], *padded[site : site + 3], base]
    rates = rates.reshape(64, 64)
    transition_matrix = expm(rates - np.diag(rates.sum(axis=1)))
    expected = copy_count * transition_matrix[np.dot(ancestor, digit_weights)]
    descendants = evolve_sequence(
        np.tile(np.uint8(ancestor), copy_count),
        np.tile([False, True, True], copy_count),
        spectra,
        rng,
        site_types=np.tile(np.uint8(site_types), copy_count),
    )
    actual = np.bincount(descendants.reshape(-1, 3) @ digit_weights, minlength=64)
    assert chisquare(actual, expected).pvalue > 0.001


def test_site_rates_scale_each_site():
    spectrum = to_spectrum(build_strand_symmetric_rates([0.1] * 6))
    site_rates = np.tile([0, 0.5, 2.5], 100_000)
    ancestor, is_adjacent = np.zeros(len(site_rates), np.uint8), np.ones(len(site_rates), bool)
    rng = np.random.default_rng(2)
    descendant = evolve_sequence(ancestor, is_adjacent, spectrum, rng, site_rates)
    jukes_cantor = 0.75 * (1 - np.exp(-0.4 * site_rates[:3]))
    assert (descendant != 0).reshape(-1, 3).mean(axis=0) == pytest.approx(jukes_cantor, abs=0.005)


@pytest.fixture(scope="module")
def root_sequence():
    pairs = build_pair_frequencies(ROOT_COMPOSITION, 0.25)
    return sample_sequence(pairs, 1_000_000, np.random.default_rng(4))


def test_root_sequence_has_the_requested_composition(root_sequence):
    actual = np.bincount(root_sequence) / len(root_sequence)
    assert actual == pytest.approx(ROOT_COMPOSITION, abs=0.002)


def test_root_sequence_has_the_requested_cpg_ratio(root_sequence):
    cpg_frequency = ((root_sequence[:-1] == 1) & (root_sequence[1:] == 2)).mean()
    assert cpg_frequency / (0.22 * 0.18) == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("name", ["human", "primate"])
def test_true_compositions_match_the_simulated_leaves(name):
    leaves = evolve_leaves(SCENARIOS[name], 8_000_000, np.random.default_rng(5))
    expected = compute_true_values(SCENARIOS[name]).query("quantity == 'gc'")["truth"]
    assert np.isin(leaves[:2], (1, 2)).mean(axis=1) == pytest.approx(expected, abs=5e-4)
