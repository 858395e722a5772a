"""The vector of sixteen rates on a branch, which the paper's models constrain by ties.

Rates are per site over the whole branch. The vector holds the twelve *plain* (context-free) rates
of `PLAIN_RATE_NAMES`, then *total* rates of CpG -> TpG, TpG -> CpG, CpG -> CpA and CpA -> CpG.
Eq. 22 of Squartini & Arndt (2008) adds r_CpG to the plain transition rate; constraining only the
sum to be positive puts a genome without CpG decay in the interior of the parameter space. Matrices
have row = from and column = to.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stiri.models.catalogue import RCS, Model

BASES = "ACGT"
BASE_LETTERS = np.frombuffer(BASES.encode(), np.uint8)
A, C, G, T, NO_NEIGHBOUR = range(5)

# The source base and the target base of each plain rate.
SOURCE, TARGET = np.nonzero(~np.eye(4, dtype=bool))
IS_TRANSITION = (SOURCE ^ TARGET) == 2
PLAIN_RATE_NAMES = tuple(
    f"{BASES[source]}_to_{BASES[target]}" for source, target in zip(SOURCE, TARGET, strict=True)
)
# The rates that tables report. The two strands share their CpG rates.
RATE_NAMES = (*PLAIN_RATE_NAMES, "CpG_to_TpG", "TpG_to_CpG")

# At [source, target], the index of that substitution in a rate vector.
RATE_INDEX = np.full((4, 4), -1)
RATE_INDEX[SOURCE, TARGET] = np.arange(12)

# The index of the plain rate that each of the four CpG rates replaces.
CPG_PLAIN_RATE_INDICES = RATE_INDEX[[C, T, G, A], [T, C, A, G]]
# The index of the reverse substitution of each of the sixteen rates.
REVERSE_RATE_INDICES = np.array([*RATE_INDEX[TARGET, SOURCE], 13, 12, 15, 14])

# At [left, source, right, target], the index of that substitution between two neighbours (eq. 22).
CONTEXT_RATE_INDEX = np.broadcast_to(RATE_INDEX[None, :, None, :], (5, 4, 5, 4)).copy()
CONTEXT_RATE_INDEX[:, C, G, T], CONTEXT_RATE_INDEX[:, T, G, C] = 12, 13
CONTEXT_RATE_INDEX[C, G, :, A], CONTEXT_RATE_INDEX[C, A, :, G] = 14, 15


@cache
def build_design_matrix(model: Model) -> NDArray[np.float64]:
    """Return the matrix for which log rates = design @ log parameters.

    Its shape is (16, parameters). A stationary model has four more columns, for the root's bases.
    """
    design = np.eye(model.parameter_count)[list(model.ties)]
    if model.is_stationary:
        design = np.hstack([design, np.eye(4)[[*TARGET, *TARGET[CPG_PLAIN_RATE_INDICES]]]])
    return design


def extract_rate_vector(matrix: ArrayLike) -> NDArray[np.float64]:
    """Return the (..., 16) rates of (..., 4, 4) generators, with no CpG effect."""
    plain_rates = np.asarray(matrix, dtype=float)[..., SOURCE, TARGET]
    return np.concatenate([plain_rates, plain_rates[..., CPG_PLAIN_RATE_INDICES]], axis=-1)


def build_strand_symmetric_rates(
    plain_rates: ArrayLike, cpg_rate: float = 0.0, reverse_cpg_rate: float = 0.0
) -> NDArray[np.float64]:
    """Return 16 rates from the paper's (r_AC, r_AG, r_AT, r_CG, r_CT, r_GT), r_CpG and r_rev."""
    rates = np.asarray(plain_rates, dtype=float)[list(RCS.ties)]
    rates[12:] += cpg_rate, reverse_cpg_rate, cpg_rate, reverse_cpg_rate
    return rates


def to_reported_rates(rates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the (..., 14) `RATE_NAMES`. The last two are total minus plain rate, as in eq. 22."""
    return np.concatenate(
        [rates[..., :12], rates[..., 12:14] - rates[..., CPG_PLAIN_RATE_INDICES[:2]]], axis=-1
    )


def from_reported_rates(reported: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return 16 rates from the (14,) `RATE_NAMES`, each at least 0.1% of the mean plain rate."""
    rates = np.concatenate(
        [reported[:12], reported[CPG_PLAIN_RATE_INDICES] + reported[[12, 13, 12, 13]]]
    )
    return np.maximum(rates, 1e-3 * reported[:12].mean())
