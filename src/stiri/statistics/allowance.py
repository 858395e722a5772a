"""The allowance: a bound on the bias of an index from parallel changes that no fit can detect.

The same change on two of the branches around a node looks like the reverse change on the third.
How often that happens depends on the variance of that substitution's rate among the sites that are
open to it. The fit gives every substitution one variance. Constraint, sites that prefer a base and
aligners that seek matches give some of them more.

Let a substitution have the rate q per site over a branch of length a, and an unseen variance w. To
first order, the logarithm of its flux over the reverse flux is then too low by K w q / a, where
K = (ab + ac + bc) / a for a leaf whose sister and outgroup lie at b and c. The one assumption is
the bound on w in `compute_unseen_variance`. Within it, each substitution may take its worst value.

At an inner branch's lower end, a parallel change looks like the same change on the branch, not its
reverse. The errors from the two ends have opposite signs, so the larger of them bounds their sum.
"""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stiri.models.catalogue import Model
from stiri.models.process import Process
from stiri.models.rates import RATE_NAMES, REVERSE_RATE_INDICES, from_reported_rates
from stiri.models.spectra import to_grouped_rates
from stiri.statistics.indices import INDICES, IRIS, STIS

# The columns of tiles.tsv from which the allowance follows.
ALLOWANCE_COLUMNS = (
    *RATE_NAMES,
    *("substitutions", "path_length", "parallel_changes", "parallel_changes_below"),
    "rate_variance",
    *(f"{name}_selection" for name in STIS),
)
# What a substitution gains if one in five of the sites that seem open to it cannot make it.
_MIN_UNSEEN_VARIANCE = (1 / 5) / (1 - 1 / 5)
_FINITE_DIFFERENCE_STEP = 1e-4


def _build_flux_losses(reverse_indices: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return changes of the log rates: row i lowers rate i over its reverse by one unit."""
    identity = np.eye(len(reverse_indices))
    return (identity[reverse_indices] - identity) / 2


@cache
def _build_tied_flux_losses(model: Model) -> NDArray[np.float64]:
    """Return (17, 16) no change, then the flux losses, shared among the rates that `model` ties."""
    is_tied = np.equal.outer(*[model.ties or range(len(REVERSE_RATE_INDICES))] * 2)
    losses = _build_flux_losses(REVERSE_RATE_INDICES) @ (is_tied / is_tied.sum(axis=0))
    return np.vstack([np.zeros(len(losses)), losses])


_GROUPED_FLUX_LOSSES = _build_flux_losses(
    (12 * np.arange(4)[:, None] + REVERSE_RATE_INDICES[:12]).ravel()
)
# (IRIs, 48): an IRI's working scale is linear in the log rates, so its responses are constants.
_IRI_RESPONSES = np.array(
    [
        INDICES[name].function(
            Process(np.exp(_GROUPED_FLUX_LOSSES).reshape(-1, 4, 12), np.zeros(4), np.zeros(4))
        )
        for name in IRIS
    ]
)


class Allowance(NamedTuple):
    """How far below and above its true value an index may be, on its working scale."""

    below: float
    above: float

    def get_margin(self, estimate: float) -> float:
        """Return the bias that could explain an `estimate` of this sign, as a magnitude."""
        return self.below if estimate < 0 else self.above


def compute_unseen_variance(fitted_variance: float) -> float:
    """Return the largest variance among sites that one substitution's rate is assumed to hide.

    Where rates vary widely, the fit depends on the shape of their distribution, which it assumes.
    """
    return max(_MIN_UNSEEN_VARIANCE, fitted_variance / 2)


def compute_allowances(values: Mapping[str, float], model: Model) -> dict[str, Allowance]:
    """Return the allowance of each STI and IRI, from the `ALLOWANCE_COLUMNS` of a branch.

    A value that is missing or NaN counts as 0. An STI's allowance includes any bias from the
    selection of its class of sites.
    """
    numbers = np.nan_to_num([values.get(name, 0) for name in ALLOWANCE_COLUMNS])
    rates = from_reported_rates(numbers[: len(RATE_NAMES)])
    length, path_length, total, lower, variance, *selection_biases = numbers[len(RATE_NAMES) :]
    # K at the upper end, and minus K at the lower end.
    end_factors = 3 * np.array([total - lower, -lower]) / (1 + variance)
    # A hypermutable site changes at most once on the way between two species, however fast it is.
    relative_rates = np.minimum(rates / length, 1 / path_length)
    flux_errors = compute_unseen_variance(variance) * relative_rates
    steps = _FINITE_DIFFERENCE_STEP * _build_tied_flux_losses(model)
    process = Process.from_rates(rates * np.exp(steps), np.zeros(4))
    stis = np.array([INDICES[name].function(process) for name in STIS])
    sti_shifts = (stis[:, 1:] - stis[:, :1]) / _FINITE_DIFFERENCE_STEP * flux_errors
    iri_shifts = _IRI_RESPONSES * to_grouped_rates(flux_errors).ravel()
    biases = (*selection_biases, *[0] * len(IRIS))
    return {
        name: _add_worst_shifts(np.outer(end_factors, shifts), bias)
        for name, shifts, bias in zip(
            (*STIS, *IRIS), (*sti_shifts, *iri_shifts), biases, strict=True
        )
    }


def _add_worst_shifts(shifts: NDArray[np.float64], bias: float) -> Allowance:
    """Add to `bias` the (ends, substitutions) `shifts` of each sign, at the worse end."""
    return Allowance(*(float(bias + (sign * shifts).clip(0).sum(axis=1).max()) for sign in (-1, 1)))
