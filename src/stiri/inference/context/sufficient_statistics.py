"""The sufficient statistics of a branch's rates: their parsimony estimate, and the M-step.

The statistics of a branch are a (64, 12) array. For each state it holds the event counts of the
nine moves, the dwell time, and two exposures: the dwell time weighted by the rate multiplier of the
middle site, and by that of the flanks. Time is in sites x branch durations.
"""

import numpy as np
from numpy.typing import NDArray

from stiri.inference.context.moves import MOVE_COUNT, STATE_COUNT
from stiri.numeric.compilation import compile_kernel

DWELL_TIME, MIDDLE_EXPOSURE, FLANK_EXPOSURE = range(MOVE_COUNT, MOVE_COUNT + 3)

# The weights, in events, of the priors on a rate and on the effect of its context.
_RATE_PSEUDOCOUNT, _CONTEXT_PSEUDOCOUNT = 3, 0.3
_MIN_RATE, _MAX_RATE = 1e-9, 3.0
# For each move, the bit offset in a state of the base that it changes.
_BIT_OFFSETS = (2, 2, 2, 4, 4, 4, 0, 0, 0)


@compile_kernel
def count_differences(
    parent_states: NDArray[np.uint8], child_states: NDArray[np.uint8], counts: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return a branch's (64, 12) statistics, counting one event per base that differs.

    All events and all dwell time are attributed to the parent's state.

    Args:
        parent_states, child_states, counts: (n,) states at the two ends, and their site counts.
    """
    statistics = np.zeros((STATE_COUNT, MOVE_COUNT + 3))
    for index in range(len(counts)):
        state, difference = parent_states[index], parent_states[index] ^ child_states[index]
        statistics[state, DWELL_TIME] += counts[index]
        for first_move in range(0, MOVE_COUNT, 3):
            change = difference >> _BIT_OFFSETS[first_move] & 3
            # Adding 0 for an unchanged base keeps the loop branch-free.
            statistics[state, first_move + max(change - 1, 0)] += counts[index] * (change > 0)
    for row in statistics:
        row[MIDDLE_EXPOSURE] = row[FLANK_EXPOSURE] = row[DWELL_TIME]
    return statistics


def estimate_parsimony_statistics(
    states: NDArray[np.uint8], counts: NDArray[np.float64], species_count: int
) -> NDArray[np.float64]:
    """Return a stratum's (branches, 64, 12) statistics, with ancestors by bitwise majority vote."""
    a, b, c, d = np.ascontiguousarray(states.T)
    ancestor = a & b | a & c | b & c
    if species_count == 3:
        branch_ends = [(ancestor, a), (ancestor, b), (ancestor, c)]
    else:
        root = a & c | a & d | c & d
        branch_ends = [(ancestor, a), (ancestor, b), (root, c), (root, d), (root, ancestor)]
    return np.array([count_differences(parent, child, counts) for parent, child in branch_ends])


@compile_kernel
def estimate_rates(statistics: NDArray[np.float64]) -> NDArray[np.float64]:
    """The M-step: (strata, branches, 64, 9) rates from (strata, branches, 64, 12) statistics.

    Each rate is the posterior mean (events + k) / (exposure + k / m) under a gamma prior worth
    k = 3 events. The prior mean m is the context-free rate of that move from that base in the same
    stratum, times the effect of the other two bases, which is observed over expected events in all
    strata. A small tile has most moves once or never, and without the prior an uncertain event
    would raise its own rate and so its own posterior probability. Nothing is pooled across
    branches, because part of the outgroup's branch runs backwards in time.
    """
    rates = np.empty((*statistics.shape[:3], MOVE_COUNT))
    base_events, base_exposure = np.empty(4), np.empty(4)
    observed_events, expected_events = np.empty(STATE_COUNT), np.empty(STATE_COUNT)
    for branch, move in np.ndindex(statistics.shape[1], MOVE_COUNT):
        exposure_index, shift = MIDDLE_EXPOSURE if move < 3 else FLANK_EXPOSURE, _BIT_OFFSETS[move]
        observed_events.fill(_CONTEXT_PSEUDOCOUNT)
        expected_events.fill(_CONTEXT_PSEUDOCOUNT)
        # The first pass stores the context-free rates in `rates`.
        for stratum in range(len(statistics)):
            counts = statistics[stratum, branch]
            base_events.fill(0.1)
            base_exposure.fill(1)
            for state in range(STATE_COUNT):
                base_events[state >> shift & 3] += counts[state, move]
                base_exposure[state >> shift & 3] += counts[state, exposure_index]
            for base in range(4):
                base_events[base] /= base_exposure[base]
            for state in range(STATE_COUNT):
                base_rate = rates[stratum, branch, state, move] = base_events[state >> shift & 3]
                observed_events[state] += counts[state, move]
                expected_events[state] += base_rate * counts[state, exposure_index]
        for stratum in range(len(statistics)):
            counts = statistics[stratum, branch]
            for state in range(STATE_COUNT):
                prior_mean = (
                    rates[stratum, branch, state, move]
                    * observed_events[state]
                    / expected_events[state]
                )
                rate = (
                    (counts[state, move] + _RATE_PSEUDOCOUNT)
                    * prior_mean
                    / (counts[state, exposure_index] * prior_mean + _RATE_PSEUDOCOUNT)
                )
                rates[stratum, branch, state, move] = min(max(rate, _MIN_RATE), _MAX_RATE)
    return rates
