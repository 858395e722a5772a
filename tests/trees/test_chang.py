"""Chang's reconstruction and the embeddability test, against exact leaf distributions."""

import numpy as np
import pytest
from trees.chains import (
    TRIPLE_TREE,
    build_chain,
    compute_leaf_distribution,
    enumerate_patterns,
    exponentiate_rates,
    sample_chain,
)

from stiri.errors import InputError
from stiri.trees.chang import check_embeddability, count_triples, reconstruct_chain

pytestmark = pytest.mark.filterwarnings("error")

IDENTICAL_SEQUENCES = np.tile(np.arange(4, dtype=np.uint8), (3, 1))


@pytest.fixture(scope="module", params=range(40), ids="seed{}".format)
def chain_with_distribution(request):
    chain = sample_chain(request.param)
    return chain, compute_leaf_distribution(chain)


def test_exact_probabilities_give_the_matrices(chain_with_distribution):
    chain, distribution = chain_with_distribution
    counts = count_triples(enumerate_patterns(chain.tree), distribution.ravel(), chain.tree)
    actual = reconstruct_chain(counts, chain.tree)
    assert (
        np.abs(actual.matrices - chain.matrices)[list(chain.tree.identifiable_branches)].max()
        < 1e-8
    )
    assert np.abs(compute_leaf_distribution(actual) - distribution).max() < 1e-8


def test_exact_probabilities_are_embeddable(chain_with_distribution):
    chain, distribution = chain_with_distribution
    counts = 1e12 * distribution.ravel()
    assert check_embeddability(enumerate_patterns(chain.tree), counts, chain.tree).all()


@pytest.mark.parametrize("branch", ["A", "A+B"])
def test_matrix_without_a_generator_is_detected(branch):
    # A reaches C and C reaches G, yet A never reaches G, which no continuous-time process allows.
    chain = build_chain("(((A,B),C),D)")
    node = chain.tree.names.index(branch)
    chain.matrices[node] = 0.8 * np.eye(4) + 0.2 * np.roll(np.eye(4), 1, axis=1)
    counts = np.random.default_rng(1).multinomial(100_000, compute_leaf_distribution(chain).ravel())
    is_embeddable = check_embeddability(enumerate_patterns(chain.tree), counts, chain.tree)
    assert np.flatnonzero(~is_embeddable).tolist() == [node]


@pytest.mark.parametrize(("length", "column_count"), [(0.01, 2000), (0.01, 50_000), (0.3, 50_000)])
def test_noise_around_a_rate_of_zero_is_embeddable(length, column_count):
    chain = build_chain("((A,B),C)", B=length, C=length)
    chain.matrices[0] = exponentiate_rates(length * np.roll(np.eye(4), 1, axis=1))
    probabilities = compute_leaf_distribution(chain).ravel()
    replicates = np.random.default_rng(2).multinomial(column_count, probabilities, 100)
    patterns = enumerate_patterns(TRIPLE_TREE)
    assert sum(check_embeddability(patterns, counts, TRIPLE_TREE)[0] for counts in replicates) >= 96


def test_embeddability_accepts_degenerate_counts():
    rng = np.random.default_rng(3)
    for column_count in [0, 1, 2, 3, 4, 5, 8, 12, 20, 50] * 20:
        patterns = rng.integers(0, 4, (3, column_count), np.uint8)
        patterns[1:, ::2] = patterns[0, ::2]
        is_embeddable = check_embeddability(patterns, np.ones(column_count), TRIPLE_TREE)
        assert is_embeddable.shape == (4,)
        assert column_count >= 4 or not is_embeddable[:2].any()


def test_identical_sequences_are_embeddable():
    assert check_embeddability(IDENTICAL_SEQUENCES, np.ones(4), TRIPLE_TREE).all()


def test_reconstruction_rejects_counts_without_a_base():
    counts = count_triples(IDENTICAL_SEQUENCES[:, :3], np.ones(3), TRIPLE_TREE)
    with pytest.raises(InputError, match="cannot reconstruct"):
        reconstruct_chain(counts, TRIPLE_TREE)
