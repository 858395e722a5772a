"""The quantities of rates.tsv, declared once, as functions of a branch's totals.

A branch's (16,) *totals* are its events of the twelve substitution types, in all contexts together,
followed by its sites with each of the four bases.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stiri.models.rates import IS_TRANSITION, PLAIN_RATE_NAMES, SOURCE, TARGET, C, G


@dataclass(frozen=True, eq=False)
class Quantity:
    """A ratio of products of sums of the totals.

    Attributes:
        numerator, denominator: (k, 16); each row selects the totals of one sum.
        parity: 1 if it is the same on the other strand, -1 if it is inverted there, else 0.
    """

    name: str
    numerator: NDArray[np.float64]
    denominator: NDArray[np.float64]
    parity: int = 0


# The rows that select a single total.
_EVENTS, _SITES = np.split(np.eye(16), [12])
_IS_STRONG = np.isin(range(4), (C, G))


def _define_symmetric_ratio(
    name: str, numerator_terms: NDArray[np.float64], denominator_terms: NDArray[np.float64]
) -> Quantity:
    """Define a ratio of two sums that is the same on both strands."""
    return Quantity(name, numerator_terms.sum(axis=0)[None], denominator_terms.sum(axis=0)[None], 1)


def _define_strand_ratio(rate: int) -> Quantity:
    # In reverse order, the twelve rates are their complements.
    complement = 11 - rate
    return Quantity(
        f"{PLAIN_RATE_NAMES[rate]}/{PLAIN_RATE_NAMES[complement]}",
        np.array([_EVENTS[rate], _SITES[SOURCE[complement]]]),
        np.array([_SITES[SOURCE[rate]], _EVENTS[complement]]),
        parity=-1,
    )


QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        *(
            Quantity(name, _EVENTS[[rate]], _SITES[[SOURCE[rate]]])
            for rate, name in enumerate(PLAIN_RATE_NAMES)
        ),
        _define_symmetric_ratio("substitutions", _EVENTS, _SITES),
        _define_symmetric_ratio("ts_tv", _EVENTS[IS_TRANSITION], _EVENTS[~IS_TRANSITION]),
        _define_symmetric_ratio(
            "weak_to_strong", _EVENTS[~_IS_STRONG[SOURCE] & _IS_STRONG[TARGET]], _SITES[~_IS_STRONG]
        ),
        _define_symmetric_ratio(
            "strong_to_weak", _EVENTS[_IS_STRONG[SOURCE] & ~_IS_STRONG[TARGET]], _SITES[_IS_STRONG]
        ),
        *map(_define_strand_ratio, range(6)),
    )
}

# (sums, 16) every sum of every quantity, and (sums, quantities) its exponent in each quantity.
_SUMS = np.vstack([np.vstack([q.numerator, q.denominator]) for q in QUANTITIES.values()])
_EXPONENTS = np.vstack(
    [
        np.outer(
            [1] * len(quantity.numerator) + [-1] * len(quantity.denominator),
            np.arange(len(QUANTITIES)) == column,
        )
        for column, quantity in enumerate(QUANTITIES.values())
    ]
)


def compute_log_gradients(totals: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the (16, quantities) derivatives of each quantity's logarithm in the `totals`."""
    return _SUMS.T / (_SUMS @ totals) @ _EXPONENTS


def compute_quantities(totals: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the value of each of `QUANTITIES`, from (16,) positive `totals`."""
    return np.exp(np.log(_SUMS @ totals) @ _EXPONENTS)
