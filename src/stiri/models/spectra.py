"""Spectra: a value for each of the 192 substitutions in context, as [left, source, right, target].

The indices of stationarity and reversibility distinguish four *groups* of contexts: neither C on
the left nor G on the right (plain), only C on the left, only G on the right, and both.
"""

import numpy as np
from numpy.typing import NDArray

from stiri.models.rates import CONTEXT_RATE_INDEX, RATE_INDEX, SOURCE, TARGET, A, C, G, T

PLAIN, AFTER_C, BEFORE_G = range(3)

_LEFT, _SOURCE, _RIGHT, _TARGET = np.indices((4, 4, 4, 4))
IS_SUBSTITUTION = _SOURCE != _TARGET
_GROUP_INDEX = (_LEFT == C) + 2 * (_RIGHT == G)
# The flat index of each substitution in the (4, 12) grouped rates; 0 where source equals target.
GROUPED_RATE_INDEX = (12 * _GROUP_INDEX + RATE_INDEX[_SOURCE, _TARGET]) * IS_SUBSTITUTION
_GROUPING_MATRIX = np.eye(48)[GROUPED_RATE_INDEX.ravel()] * IS_SUBSTITUTION.reshape(-1, 1)
# (4, 12): the index of each grouped rate among the paper's sixteen rates.
_RATE_INDEX_BY_GROUP = CONTEXT_RATE_INDEX[
    [[A], [C], [A], [C]], SOURCE, [[T], [T], [G], [G]], TARGET
]


def sum_by_context_group(spectrum: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the (..., 4, 12) sums of a (..., 4, 4, 4, 4) spectrum over each group's contexts."""
    batch_shape = spectrum.shape[:-4]
    return (spectrum.reshape(*batch_shape, 256) @ _GROUPING_MATRIX).reshape(*batch_shape, 4, 12)


def compute_group_exposure(triplets: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the (..., 4, 12) sites at risk of each substitution, from (..., 4, 4, 4) counts."""
    return sum_by_context_group(triplets[..., None].repeat(4, axis=-1))


def to_spectrum(rates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the (..., 4, 4, 4, 4) spectrum of the paper's (..., 16) rates."""
    return rates[..., CONTEXT_RATE_INDEX[:4, :, :4]] * IS_SUBSTITUTION


def to_grouped_rates(rates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the (..., 4, 12) rates of each context group, from the paper's (..., 16) rates."""
    return rates[..., _RATE_INDEX_BY_GROUP]


def estimate_sixteen_rates(
    events: NDArray[np.float64], exposure: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the paper's (16,) rates from (4, 12) counts, pooling the CpG rates of both strands."""
    is_cpg_rate = len(SOURCE) <= _RATE_INDEX_BY_GROUP
    directions = _RATE_INDEX_BY_GROUP[is_cpg_rate] % 2
    cpg_events = np.bincount(directions, events[is_cpg_rate])
    cpg_rates = cpg_events / np.bincount(directions, exposure[is_cpg_rate])
    return np.concatenate([events[PLAIN] / exposure[PLAIN], cpg_rates, cpg_rates])


def reverse_complement_spectrum(spectrum: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a (4, 4, 4, 4) spectrum as it is read on the other strand."""
    return spectrum[::-1, ::-1, ::-1, ::-1].transpose(2, 1, 0, 3)


def compute_markov_triplets(pairs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the (4, 4, 4) triplets of the first-order Markov chain with (4, 4) dinucleotides."""
    return pairs[:, :, None] * pairs / ((pairs.sum(axis=0) + pairs.sum(axis=1)) / 2)[:, None]


def make_reversible(
    spectrum: NDArray[np.float64], pairs: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return rates in detailed balance with the Markov chain of (4, 4) dinucleotide frequencies.

    Each flux becomes the mean of itself and its reverse, as in eqs. 25-26 for single sites.
    """
    weights = compute_markov_triplets(pairs)[..., None]
    fluxes = weights * spectrum
    return (fluxes + fluxes.transpose(0, 3, 2, 1)) / (2 * weights)
