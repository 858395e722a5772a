"""Exact, event-by-event simulation of substitution rates that depend on both neighbours."""

import numpy as np
from numpy.typing import NDArray

from stiri.models.rates import A, C, G, T
from stiri.models.simulation_kernels import apply_candidate_events, sample_markov_chain

_EVENT_BATCH_SIZE = 1 << 20


def evolve_sequence(
    sequence: NDArray[np.uint8],
    is_adjacent: NDArray[np.bool_],
    spectrum: NDArray[np.float64],
    rng: np.random.Generator,
    site_rates: NDArray[np.float64] | None = None,
    site_types: NDArray[np.uint8] | None = None,
) -> NDArray[np.uint8]:
    """Return the (N,) sequence at the end of a branch with 192 rates, by uniformisation.

    Candidate events arrive at the largest total rate that any site can have, and each is accepted
    in proportion to its current rate, so there is no discretisation error.

    Args:
        is_adjacent: (N,), whether a site is the true neighbour of the previous one. A missing
            neighbour acts as an A on the left or a T on the right, neither of which forms a CpG.
        spectrum: (4, 4, 4, 4) rates, or (types, 4, 4, 4, 4) with `site_types`.
        site_rates: (N,) rate multiplier of each site; 1 by default.
        site_types: (N,) index of the spectrum that each site follows.
    """
    left_padded = spectrum.reshape(-1, 4, 4, 4, 4).take([A, C, G, T, A], axis=1)
    cumulative_rates = left_padded.take([A, C, G, T, T], axis=3).cumsum(axis=-1)
    max_rate = cumulative_rates.max()
    descendant = sequence.copy()
    site_types = np.empty(0, np.uint8) if site_types is None else site_types
    site_bounds = None if site_rates is None else site_rates.cumsum()
    expected_count = max_rate * (len(sequence) if site_bounds is None else site_bounds[-1])
    batch_count = int(np.ceil(expected_count / max(_EVENT_BATCH_SIZE, len(sequence))))
    for _ in range(batch_count):
        count = rng.poisson(expected_count / batch_count)
        if site_bounds is None:
            sites = rng.integers(len(sequence), size=count)
        else:
            # The binary search is several times faster for sorted points than for unsorted ones.
            points = np.sort(rng.random(count) * site_bounds[-1])
            sites = rng.permutation(site_bounds[:-1].searchsorted(points, "right"))
        apply_candidate_events(
            descendant,
            is_adjacent,
            site_types,
            cumulative_rates / max_rate,
            sites,
            rng.random(count),
        )
    return descendant


def build_pair_frequencies(
    composition: NDArray[np.float64], cpg_ratio: float
) -> NDArray[np.float64]:
    """Return (4, 4) dinucleotide frequencies with this composition and CpG observed/expected."""
    pairs = np.outer(composition, composition)
    if cpg_ratio == 1:
        return pairs
    cpg_frequency = cpg_ratio * pairs[C, G]
    # Iterative proportional fitting restores both marginals around the fixed CpG frequency.
    for _ in range(50):
        pairs[C, G] = cpg_frequency
        pairs *= composition / pairs.sum(axis=0)
        pairs *= (composition / pairs.sum(axis=1))[:, None]
    return pairs


def sample_sequence(
    pairs: NDArray[np.float64], length: int, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Sample a sequence from the first-order Markov chain with (4, 4) dinucleotide frequencies."""
    cumulative = np.vstack([pairs, pairs.sum(axis=1)]).cumsum(axis=1)
    return sample_markov_chain(cumulative / cumulative[:, -1:], rng.random(length))
