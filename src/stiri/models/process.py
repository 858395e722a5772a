"""The substitution process on a branch, of which every index is a function."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stiri.models.equilibrium import compute_equilibrium
from stiri.models.spectra import to_grouped_rates


class Process(NamedTuple):
    """Rates and base frequencies, whose leading axes are shared.

    Attributes:
        rates: (..., 4, 12) positive rates for each context group and substitution type.
        composition, equilibrium: (..., 4) present and equilibrium base frequencies.
        event_counts: (4, 12) substitutions from which `rates` were estimated, if each context
            group was estimated separately. They show which indices have enough data.
    """

    rates: NDArray[np.float64]
    composition: NDArray[np.float64]
    equilibrium: NDArray[np.float64]
    event_counts: NDArray[np.float64] | None = None

    @classmethod
    def from_rates(cls, rates: NDArray[np.float64], composition: NDArray[np.float64]) -> Process:
        """Build the process that has the paper's (..., 16) `rates`."""
        return cls(to_grouped_rates(rates), composition, compute_equilibrium(rates))
