"""The true rates and indices of a simulated scenario."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stiri.models.equilibrium import compute_equilibrium_pairs
from stiri.models.process import Process
from stiri.models.rates import RATE_NAMES, to_reported_rates
from stiri.models.scenarios import Scenario
from stiri.models.spectra import (
    compute_group_exposure,
    compute_markov_triplets,
    estimate_sixteen_rates,
    sum_by_context_group,
)
from stiri.statistics.indices import compute_index_values

_EULER_STEP_COUNT = 400


def _evolve_pairs(pairs: NDArray[np.float64], spectrum: NDArray[np.float64]) -> NDArray[np.float64]:
    """Integrate (4, 4) dinucleotide frequencies along a branch, with Markov-chain triplets."""
    for _ in range(_EULER_STEP_COUNT):
        flux = compute_markov_triplets(pairs)[..., None] * spectrum / _EULER_STEP_COUNT
        net_gain = flux.sum(axis=1).swapaxes(1, 2) - flux.sum(axis=3)
        pairs = pairs + net_gain.sum(axis=0) + net_gain.sum(axis=2)
    return pairs


def compute_rates_and_indices(
    events: NDArray[np.float64], triplets: NDArray[np.float64], equilibrium: NDArray[np.float64]
) -> dict[str, float]:
    """Return values by name, from (4, 4, 4, 4) expected events at (4, 4, 4) counts of sites."""
    grouped_events, exposure = sum_by_context_group(events), compute_group_exposure(triplets)
    composition = triplets.sum(axis=(0, 2)) / triplets.sum()
    rates = to_reported_rates(estimate_sixteen_rates(grouped_events, exposure))
    indices = compute_index_values(Process(grouped_events / exposure, composition, equilibrium))
    values = dict(zip(RATE_NAMES, rates, strict=True)) | indices
    # Adding 0 turns -0.0 into 0.0.
    return {name: round(float(value), 12) + 0 for name, value in values.items()}


def compute_true_values(scenario: Scenario) -> pd.DataFrame:
    """Return the `branch`, `quantity` and `truth` of each rate and index, at uniform site rates."""
    tree, rows = scenario.tree, []
    pairs = {tree.root: scenario.root_pairs}
    for node in reversed(range(tree.root)):
        pairs[node] = _evolve_pairs(pairs[tree.parents[node]], scenario.spectra[node])
    for node in tree.identifiable_branches:
        triplets = compute_markov_triplets(pairs[node]) * 1e12
        events = triplets[..., None] * scenario.spectra[node]
        equilibrium = compute_equilibrium_pairs(events[None], triplets)[0].sum(axis=0)
        values = compute_rates_and_indices(events, triplets, equilibrium)
        rows += [(tree.names[node], name, value) for name, value in values.items()]
    return pd.DataFrame(rows, columns=["branch", "quantity", "truth"])
