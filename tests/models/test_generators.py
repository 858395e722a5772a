"""Rate vectors and window generators, against direct implementations of the paper's equations."""

import numpy as np
from models.generators import STRONG_CPG_RATES, build_window_generator
from simulated import as_generator, build_sequence_generator

from stiri.models.rates import build_strand_symmetric_rates, extract_rate_vector, to_reported_rates
from stiri.models.states import LUMPED_TRIPLET, TRIPLET


def test_strand_symmetric_rates_follow_equation_14():
    r_ac, r_ag, r_at, r_cg, r_ct, r_gt = plain_rates = 1, 2, 3, 4, 5, 6
    # The paper's matrix has row = to.
    expected = np.array(
        [[0, r_ac, r_ag, r_at], [r_gt, 0, r_cg, r_ct], [r_ct, r_cg, 0, r_gt], [r_at, r_ag, r_ac, 0]]
    )
    rates = build_strand_symmetric_rates(plain_rates, 7, 8)
    assert (as_generator(rates).clip(0) == expected.T).all()


def test_reported_cpg_rates_exclude_the_plain_rates():
    rates = build_strand_symmetric_rates([1, 2, 3, 4, 5, 6], 7, 8)
    assert to_reported_rates(rates)[12:].tolist() == [7, 8]


def test_triplet_generator_is_equation_19():
    expected = build_sequence_generator(STRONG_CPG_RATES, [0, 1, 1])
    assert np.allclose(build_window_generator(TRIPLET, STRONG_CPG_RATES), expected)


def test_lumping_averages_the_full_generator():
    frequencies = np.random.default_rng(0).random(64)
    membership = np.eye(36)[LUMPED_TRIPLET.kmer_to_state]
    weights = (membership * frequencies[:, None] / (frequencies @ membership)).T
    expected = weights @ build_sequence_generator(STRONG_CPG_RATES, [0, 1, 1]) @ membership
    actual = build_window_generator(LUMPED_TRIPLET, STRONG_CPG_RATES, frequencies)
    assert np.allclose(actual, expected)


def test_strand_asymmetric_process_without_cpg_rates_ignores_neighbours():
    rates = extract_rate_vector(np.random.default_rng(0).lognormal(size=(4, 4)))
    expected = build_sequence_generator(rates, [0, 0, 0])
    assert np.allclose(build_window_generator(TRIPLET, rates), expected)
