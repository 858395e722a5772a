"""The equilibrium base and dinucleotide frequencies of a substitution process."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stiri.models.pair_approximation import solve_pair_equilibria
from stiri.models.rates import CPG_PLAIN_RATE_INDICES, A, G
from stiri.models.state_reduction import solve_by_state_reduction
from stiri.models.states import LUMPED_PAIR, SITE, Window

# Each iteration reduces the error of the lumping weights about tenfold.
_ITERATION_COUNT = 6
# A neighbour's substitutions are taken from the class's own rates only as far as runs of this many
# consecutive sites are in the class. Near a boundary, only their direct count balances exactly.
_INTERIOR_LENGTH = 8


# For each of the 32 pairs of `stiri.models.pair_approximation`: the site's base, and the
# neighbour's, plus 4 if it is on the right.
_FIRST_BASES, _SECOND_BASES = np.divmod(range(16), 4)
_SITE_BASES = np.append(_SECOND_BASES, _FIRST_BASES)
_NEIGHBOUR_BASES = np.append(_FIRST_BASES, 4 + _SECOND_BASES)
_HAVE_SAME_NEIGHBOUR = np.equal.outer(_NEIGHBOUR_BASES, _NEIGHBOUR_BASES)


def _build_neighbour_move_effects() -> NDArray[np.float64]:
    """Return the (32 pairs, 2 sides, 64 triplets, 4 targets) gain from a neighbour's change."""
    left, site, right, target = np.indices((4, 4, 4, 4)).reshape(4, 64, 4)
    sources = np.array([4 * left + site, 16 + 4 * site + right])
    targets = np.array([4 * target + site, 16 + 4 * site + target])
    return np.eye(32)[:, targets] - np.eye(32)[:, sources]


_NEIGHBOUR_MOVE_EFFECTS = _build_neighbour_move_effects()


class Neighbours(NamedTuple):
    """How the two neighbours of a class's sites evolve. The default suits an unbroken sequence.

    Attributes:
        class_share: The fraction of the neighbours that are sites of the class too.
        events: (2, 4, 4, 4, 4) substitutions of the left and of the right neighbour, by the
            triplet in which they occur and by their target.
    """

    class_share: float = 1.0
    events: NDArray[np.float64] = np.zeros((2, 4, 4, 4, 4))


def compute_stationary_distribution(
    window: Window, rates: NDArray[np.float64], kmer_frequencies: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    """Return the (..., states) solution of pi Q = 0 (eq. 5) for positive (..., 16) rates."""
    moves = window.get_moves(kmer_frequencies)
    move_rates = np.ascontiguousarray(moves.weight * rates[..., moves.rate_index])
    distributions = solve_by_state_reduction(
        moves.source,
        moves.target,
        move_rates.reshape(-1, len(moves.rate_index)),
        window.state_count,
    )
    return distributions.reshape(*rates.shape[:-1], window.state_count)


def compute_plain_equilibrium(rates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the (..., 4) equilibrium of the twelve plain rates in (..., 16); eq. 15 under RCS."""
    return compute_stationary_distribution(SITE, rates)


def compute_equilibrium(rates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the (..., 4) equilibrium composition under (..., 16) rates, including CpG decay.

    A lumped pair of sites distinguishes C from T on the left and G from A on the right, so its
    stationary distribution determines all four frequencies. The lumped bases are weighted by those
    same frequencies, so the solution is a fixed-point iteration.
    """
    composition = compute_plain_equilibrium(rates)
    if np.array_equal(rates[..., 12:], rates[..., CPG_PLAIN_RATE_INDICES]):
        return composition
    state_to_base = LUMPED_PAIR.build_base_indicator(0)
    state_to_base[:, [A, G]] = LUMPED_PAIR.build_base_indicator(1)[:, [A, G]]
    for _ in range(_ITERATION_COUNT):
        pairs = (composition[..., :, None] * composition[..., None, :]).reshape(rates.shape)
        composition = compute_stationary_distribution(LUMPED_PAIR, rates, pairs) @ state_to_base
        composition /= composition.sum(axis=-1, keepdims=True)
    return composition


def compute_equilibrium_pairs(
    events: NDArray[np.float64],
    triplets: NDArray[np.float64],
    neighbours: Neighbours = Neighbours(),  # noqa: B008  (immutable)
) -> NDArray[np.float64]:
    """Return the (n, 4, 4) equilibrium (left neighbour, site) frequencies of n similar processes.

    Neighbours in the class follow its composition. The others go on changing as they do now, which
    makes and destroys contexts such as CpG, but keep their present composition.

    Args:
        events: (n, 4, 4, 4, 4) spectra of event counts.
        triplets: (4, 4, 4) counts of the sites at risk.
    """
    frequencies = (triplets + 1e-4) / (triplets + 1e-4).sum()
    left_pairs, right_pairs = frequencies.sum(axis=2), frequencies.sum(axis=0)
    composition = left_pairs.sum(axis=0)
    chain = left_pairs[:, :, None] * right_pairs / composition[:, None]
    scale = chain[..., None] * events[0].sum()

    neighbour_fluxes = (neighbours.events / scale).reshape(2, 64, 4)
    effects = np.einsum("pstb,stb->pt", _NEIGHBOUR_MOVE_EFFECTS, neighbour_fluxes)
    # A site's change of its right pair is, for the next site, a neighbour's change of the left.
    swap = np.roll(np.eye(32), 16, axis=0)
    interior_share = neighbours.class_share**_INTERIOR_LENGTH
    # The part of a change of the pairs that changes the neighbours' composition.
    composition_change = _HAVE_SAME_NEIGHBOUR * composition[_SITE_BASES, None]
    coupling = np.eye(32) + interior_share * swap
    coupling += (neighbours.class_share - interior_share) * composition_change @ swap
    equilibria = solve_pair_equilibria(
        events / scale,
        coupling,
        (1 - interior_share) * (effects - composition_change @ effects),
        np.append(left_pairs, right_pairs),
    )
    return equilibria[:, :16].reshape(-1, 4, 4)
