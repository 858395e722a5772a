"""The Monte Carlo step of MCML (eqs. 29-31): a sweep that resamples one inner node's sequence.

The node has three *adjacent* sequences: those of its two children and of its parent. The local
likelihood of a site is the product of three *factors*, (3, 64, 64), each indexed by an adjacent
sequence's triplet and by the node's. A site is *conserved* if all four triplets around it agree.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stiri.numeric.compilation import compile_kernel

# Unsigned indices save numba's test for negative ones, which would double the cost of a sweep.
_UINT_ONE = np.uint64(1)
type _Index = Any
type _AdjacentSequences = tuple[NDArray[np.uint8], NDArray[np.uint8], NDArray[np.uint8]]


@compile_kernel
def _encode_triplet(sequence: NDArray[np.uint8], site: _Index) -> _Index:
    """Return 16 x left + 4 x middle + right for the triplet around `site` in an (N,) sequence."""
    index = np.uint64(site)
    return np.uint8(
        16 * sequence[index - _UINT_ONE] + 4 * sequence[index] + sequence[index + _UINT_ONE]
    )


@compile_kernel
def count_transitions(
    parent: NDArray[np.uint8], child: NDArray[np.uint8], has_neighbours: NDArray[np.bool_]
) -> NDArray[np.int64]:
    """Return (64, 4) counts of the parent's triplet by the child's middle base.

    Args:
        parent, child: (N,) sequences.
        has_neighbours: (N,), whether a site has both true neighbours. Only those sites count.
    """
    counts = np.zeros((64, 4), np.int64)
    for site in range(1, len(parent) - 1):
        counts[_encode_triplet(parent, site), child[site]] += has_neighbours[site]
    return counts


@compile_kernel
def _compute_cumulative_weights(
    factors: NDArray[np.float64],
    triplet: _Index,
    first: _Index,
    second: _Index,
    third: _Index,
    is_gibbs: bool,
) -> tuple[float, float, float, float]:
    """Return the cumulative weights of changing the middle base b to b ^ 1, b ^ 2, b ^ 3, and b.

    With L the local likelihood, a change to x has the probability L(x) / sum L under Gibbs
    sampling, and min(1, L(x) / L(b)) / 3 under Metropolis (eq. 30).

    Args:
        triplet, first, second, third: The triplets of the node and of the adjacent sequences.
    """
    triplet1, triplet2 = np.uint8(triplet ^ 4), np.uint8(triplet ^ 8)
    triplet3 = np.uint8(triplet ^ 12)
    current = factors[0, first, triplet] * factors[1, second, triplet] * factors[2, third, triplet]
    w1 = factors[0, first, triplet1] * factors[1, second, triplet1] * factors[2, third, triplet1]
    w2 = factors[0, first, triplet2] * factors[1, second, triplet2] * factors[2, third, triplet2]
    w3 = factors[0, first, triplet3] * factors[1, second, triplet3] * factors[2, third, triplet3]
    if is_gibbs:
        return w1, w1 + w2, w1 + w2 + w3, w1 + w2 + w3 + current
    w1, w2, w3 = min(w1, current), min(w2, current), min(w3, current)
    return w1, w1 + w2, w1 + w2 + w3, 3 * current


@compile_kernel
def find_variable_sites(
    sequence: NDArray[np.uint8], adjacent: _AdjacentSequences
) -> NDArray[np.bool_]:
    """Return an (N,) mask of the sites that are not conserved, among four (N,) sequences."""
    first, second, third = adjacent
    padded = np.zeros(len(sequence) + 2, np.uint8)
    differences, is_variable = padded[1:], np.empty(len(sequence), np.bool_)
    for site in range(len(sequence)):
        base = sequence[site]
        differences[site] = (base ^ first[site]) | (base ^ second[site]) | (base ^ third[site])
    for site in range(len(sequence)):
        is_variable[site] = (padded[site] | padded[site + 1] | padded[site + 2]) != 0
    return is_variable


@compile_kernel
def compute_visit_probability(factors: NDArray[np.float64], is_gibbs: bool) -> float:
    """Return the probability that a conserved site changes, maximised over the 64 triplets."""
    maximum = 1e-9
    for index in range(64):
        triplet = np.uint8(index)
        weights = _compute_cumulative_weights(factors, triplet, triplet, triplet, triplet, is_gibbs)
        maximum = max(maximum, weights[2] / weights[3])
    return maximum


@compile_kernel
def sweep_sequence(
    sequence: NDArray[np.uint8],
    adjacent: _AdjacentSequences,
    factors: NDArray[np.float64],
    is_gibbs: bool,
    sites: NDArray[np.int64],
    is_variable: NDArray[np.bool_],
    visit_probability: float,
    is_column: NDArray[np.bool_],
    has_neighbours: NDArray[np.bool_],
    counts: NDArray[np.int64],
    branches: tuple[int, int, int],
    rng: np.random.Generator,
) -> None:
    """Resample the (N,) `sequence` from left to right, and update `counts`, both in place.

    A conserved site changes with a probability of at most p = `visit_probability`. Visiting it with
    probability p, and scaling its uniform draw by p, is exact (thinning) and skips most sites.

    Args:
        adjacent: The root has no parent, and passes a child again as the third sequence.
        is_gibbs: Sample from the local likelihood; otherwise propose and accept by eq. 30.
        sites: In ascending order, every variable column and a random fraction p of the others.
        is_variable: (N,) from `find_variable_sites`, before the sweep.
        is_column, has_neighbours: (N,), whether a site is a column of the tile rather than padding,
            and whether it has both true neighbours.
        counts: (branches, 64, 4), as from `count_transitions`.
        branches: The branch to each adjacent sequence; -1 for the root's third.
    """
    first, second, third = adjacent
    for index in range(len(sites)):
        site = np.uint64(sites[index])
        while True:
            parent_triplet = _encode_triplet(third, site)
            weights = _compute_cumulative_weights(
                factors,
                _encode_triplet(sequence, site),
                _encode_triplet(first, site),
                _encode_triplet(second, site),
                parent_triplet,
                is_gibbs,
            )
            is_conserved = (
                not is_variable[site] and sequence[site - _UINT_ONE] == first[site - _UINT_ONE]
            )
            draw = rng.random() * weights[3] * (visit_probability if is_conserved else 1.0)
            if draw >= weights[2]:
                break
            new_base = sequence[site] ^ (1 + (draw >= weights[0]) + (draw >= weights[1]))
            # Subtract the counts with the old base, then add those with the new one.
            for sign in (-1, 1):
                for centre in (site - _UINT_ONE, site, site + _UINT_ONE):
                    if has_neighbours[centre]:
                        counts[branches[0], _encode_triplet(sequence, centre), first[centre]] += (
                            sign
                        )
                        counts[branches[1], _encode_triplet(sequence, centre), second[centre]] += (
                            sign
                        )
                if branches[2] >= 0 and has_neighbours[site]:
                    counts[branches[2], parent_triplet, sequence[site]] += sign
                sequence[site] = new_base
            # After this change the next column may no longer be conserved, so it must be visited.
            site += _UINT_ONE
            if not is_column[site] or (index + 1 < len(sites) and sites[index + 1] == site):
                break
