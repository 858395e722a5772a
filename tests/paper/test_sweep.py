"""The Monte Carlo step of MCML, against its exact distribution and a recount."""

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.stats import chisquare
from simulated import build_sequence_generator, get_sixteen_rates, simulate_tiles

from stiri.models.rates import build_strand_symmetric_rates
from stiri.models.scenarios import SCENARIOS
from stiri.paper.mcml import AncestorSampler, count_branch_transitions

FLY = SCENARIOS["fly"]
ANCESTOR, ROOT = 3, 4


def compute_triplet_matrix(rates):
    """Return the (child triplet, parent triplet) transition probabilities of sixteen rates."""
    return expm(build_sequence_generator(rates, [0, 1, 1])).T


def compute_sweep_distribution(start, adjacent_pairs, matrices, is_gibbs):
    """Return the exact (16,) distribution of a two-site ancestor after one sweep (eqs. 29-30).

    The two sites lie between an A and a T. `adjacent_pairs` are both sisters' and then the root's.
    """

    def compute_local_likelihood(pair, site):
        ancestor, first, second, root = (
            np.dot([0, *bases, 3][site : site + 3], [16, 4, 1]) for bases in (pair, *adjacent_pairs)
        )
        sisters = matrices[0][first, ancestor] * matrices[1][second, ancestor]
        return sisters * matrices[ANCESTOR][ancestor, root]

    distribution = {start: 1.0}
    for site in range(2):
        next_distribution = dict.fromkeys(np.ndindex(4, 4), 0.0)
        for pair, probability in distribution.items():
            candidates = [(*pair[:site], base, *pair[site + 1 :]) for base in range(4)]
            weights = np.array([compute_local_likelihood(bases, site) for bases in candidates])
            if is_gibbs:
                transitions = weights / weights.sum()
            else:
                transitions = np.minimum(weights / weights[pair[site]], 1) / 3
            transitions[pair[site]] += 1 - transitions.sum()
            for candidate, transition in zip(candidates, transitions, strict=True):
                next_distribution[candidate] += probability * transition
        distribution = next_distribution
    return np.array(list(distribution.values()))


@pytest.mark.parametrize("is_gibbs", [True, False], ids=["gibbs", "metropolis"])
@pytest.mark.parametrize("start", [(1, 2), (3, 2), (1, 0)], ids=["CG", "TG", "CA"])
def test_skipping_conserved_sites_leaves_the_sweep_exact(is_gibbs, start):
    run_count = 500_000
    rates = build_strand_symmetric_rates([0.2, 0.3, 0.15, 0.2, 0.25, 0.15], 0.5, 0.2)
    matrices = np.array([compute_triplet_matrix(length * rates) for length in (1, 1.2, 1, 0.8)])
    bases = np.tile(np.uint8([1, 2]), (3, run_count))
    is_adjacent = np.tile([False, True], run_count)
    sampler = AncestorSampler(bases, is_adjacent, FLY.tree, np.random.default_rng(6))
    sampler._sequences[ANCESTOR][sampler._is_column] = np.tile(start, run_count)
    sampler.resample(ANCESTOR, matrices, np.ones(64), is_gibbs=is_gibbs)
    observed = np.bincount(sampler.get_sequence(ANCESTOR).reshape(-1, 2) @ [4, 1], minlength=16)
    expected = run_count * compute_sweep_distribution(start, [(1, 2)] * 3, matrices, is_gibbs)
    assert chisquare(observed[expected > 1e-6], expected[expected > 1e-6]).pvalue > 0.001


def test_sweeps_keep_the_transition_counts_up_to_date():
    (tile,) = simulate_tiles(FLY, 20_000)
    rng = np.random.default_rng(7)
    is_adjacent = tile.is_adjacent & (rng.random(20_000) > 0.1)
    sampler = AncestorSampler(tile.bases, is_adjacent, FLY.tree, rng)
    matrices = np.array([compute_triplet_matrix(9 * rates) for rates in get_sixteen_rates(FLY)])
    for node in (ANCESTOR, ROOT, ANCESTOR):
        sampler.resample(node, matrices, np.full(64, 1 / 64), is_gibbs=True)
    for child, parent in enumerate(FLY.tree.parents):
        expected = count_branch_transitions(
            sampler.get_sequence(parent), sampler.get_sequence(child), is_adjacent
        )
        assert np.array_equal(sampler.counts[child], expected)
