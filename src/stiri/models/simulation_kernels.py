"""The compiled loops of the exact simulation."""

import numpy as np
from numpy.typing import NDArray

from stiri.numeric.compilation import compile_kernel


@compile_kernel
def _select_base(cumulative: NDArray[np.float64], draw: float) -> int:
    return (draw >= cumulative[0]) + (draw >= cumulative[1]) + (draw >= cumulative[2])


@compile_kernel
def apply_candidate_events(
    sequence: NDArray[np.uint8],
    is_adjacent: NDArray[np.bool_],
    site_types: NDArray[np.uint8],
    cumulative_rates: NDArray[np.float64],
    sites: NDArray[np.int64],
    uniform_draws: NDArray[np.float64],
) -> None:
    """Accept or reject candidate events in time order, and update `sequence` (N,) in place.

    Args:
        is_adjacent: (N,), whether a site is the true neighbour of the previous one.
        site_types: (N,) type of each site; empty if there is only one type.
        cumulative_rates: (types, 5, 4, 5, 4) rates by left neighbour, base and right neighbour,
            summed cumulatively over the target and divided by the largest total. Neighbour 4 means
            none.
        sites, uniform_draws: The site of each candidate, and a uniform number in [0, 1).
    """
    last_site = len(sequence) - 1
    for event in range(len(sites)):
        site, draw = sites[event], uniform_draws[event]
        left = sequence[site - 1] if site > 0 and is_adjacent[site] else 4
        right = sequence[site + 1] if site < last_site and is_adjacent[site + 1] else 4
        base, site_type = sequence[site], site_types[site] if len(site_types) else 0
        # Most candidates are rejected, because the largest total rate is that of a CpG.
        if draw < cumulative_rates[site_type, left, base, right, 3]:
            sequence[site] = _select_base(cumulative_rates[site_type, left, base, right], draw)


@compile_kernel
def sample_markov_chain(
    cumulative_probabilities: NDArray[np.float64], uniform_draws: NDArray[np.float64]
) -> NDArray[np.uint8]:
    """Return a first-order Markov chain of bases, with one site per uniform number.

    Args:
        cumulative_probabilities: (5, 4), by previous base. Row 4 is for the first site.
    """
    sequence = np.empty(len(uniform_draws), np.uint8)
    previous = 4
    for site in range(len(uniform_draws)):
        sequence[site] = previous = _select_base(
            cumulative_probabilities[previous], uniform_draws[site]
        )
    return sequence
