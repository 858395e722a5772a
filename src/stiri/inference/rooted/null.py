"""The paper's null: the process that a tile would show if its fitted rates were reversible."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import expm

from stiri.inference.rooted.counting import count_bases
from stiri.inference.rooted.fitting import Optimiser
from stiri.inference.rooted.patterns import Patterns
from stiri.models.equilibrium import compute_plain_equilibrium
from stiri.models.process import Process
from stiri.models.rates import CPG_PLAIN_RATE_INDICES, REVERSE_RATE_INDICES, SOURCE, TARGET
from stiri.models.simulation import evolve_sequence
from stiri.models.spectra import to_grouped_rates, to_spectrum
from stiri.models.states import SITE

# The bases that each of the sixteen rates changes from and to.
_SOURCE, _TARGET = (
    np.append(SOURCE, SOURCE[CPG_PLAIN_RATE_INDICES]),
    np.append(TARGET, TARGET[CPG_PLAIN_RATE_INDICES]),
)


def symmetrise_rates(rates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return (..., 16) reversible rates with the same plain equilibrium pi (eqs. 25-26).

    The new rate of x -> y is (q_xy + q_yx pi_y / pi_x) / 2. The paper gives no rule for the CpG
    rates; this one makes IRI_CpG vanish too.
    """
    pi = compute_plain_equilibrium(rates)
    return (rates + rates[..., REVERSE_RATE_INDICES] * pi[..., _TARGET] / pi[..., _SOURCE]) / 2


def simulate_pair_patterns(
    sequence: NDArray[np.uint8], rates: NDArray[np.float64], rng: np.random.Generator
) -> Patterns:
    """Draw the column counts of an (N,) `sequence` and its descendant, for independent sites.

    The descendants of each base are multinomial, with the probabilities in its row of exp(Q).
    """
    generator = np.zeros((4, 4))
    generator[SOURCE, TARGET] = rates[:12]
    probabilities = expm(generator - np.diag(generator.sum(axis=1)))
    counts = rng.multinomial(count_bases(sequence[None], 1).ravel().astype(int), probabilities)
    codes, weights = np.array(counts.nonzero(), np.uint8), counts[counts > 0]
    return Patterns(
        codes, weights[:, None].astype(np.uint32), weights.astype(float), SITE, SITE.get_moves()
    )


def simulate_null_process(
    sequence: NDArray[np.uint8],
    is_adjacent: NDArray[np.bool_],
    rates: NDArray[np.float64],
    optimiser: Optimiser,
    rng: np.random.Generator,
) -> Process | None:
    """Evolve a present-day (N,) `sequence` with `rates` made reversible, and refit the pair.

    Returns:
        A process whose base frequencies are NaN, or None if the fit did not converge.
    """
    reversible_rates, unknown = symmetrise_rates(rates), np.full(4, np.nan)
    if optimiser.settings.rate_model.has_context:
        descendant = evolve_sequence(sequence, is_adjacent, to_spectrum(reversible_rates), rng)
        fit = optimiser.fit_pair(sequence, descendant, is_adjacent)
    else:
        fit = optimiser.fit_pair_patterns(simulate_pair_patterns(sequence, reversible_rates, rng))
    return Process(to_grouped_rates(fit.rates[1]), unknown, unknown) if fit.converged else None
