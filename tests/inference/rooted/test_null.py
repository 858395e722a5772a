"""The reversible null of the paper's models."""

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from stiri.inference.rooted.null import simulate_pair_patterns, symmetrise_rates
from stiri.models.equilibrium import compute_plain_equilibrium
from stiri.models.process import Process
from stiri.models.rates import build_strand_symmetric_rates, extract_rate_vector
from stiri.models.simulation import evolve_sequence
from stiri.models.spectra import to_spectrum
from stiri.statistics.indices import INDICES, IRIS


@pytest.fixture(scope="module")
def rates():
    """Return 300 general sets of rates, and 300 strand-symmetric ones with CpG decay."""
    rng = np.random.default_rng(2)
    general = extract_rate_vector(rng.lognormal(size=(300, 4, 4)))
    with_cpg = [
        build_strand_symmetric_rates(row[:6], 9 * row[6], row[7])
        for row in rng.lognormal(size=(300, 8))
    ]
    return np.vstack([general, with_cpg])


@pytest.mark.parametrize("name", IRIS)
def test_iri_vanishes_on_symmetrised_rates(rates, name):
    process = Process.from_rates(symmetrise_rates(rates), np.full(4, 0.25))
    assert abs(INDICES[name].function(process)).max() < 1e-12


def test_symmetrising_keeps_the_equilibrium(rates):
    actual = compute_plain_equilibrium(symmetrise_rates(rates))
    assert actual == pytest.approx(compute_plain_equilibrium(rates))


def test_symmetrising_is_idempotent(rates):
    assert symmetrise_rates(symmetrise_rates(rates)) == pytest.approx(symmetrise_rates(rates))


def test_multinomial_columns_are_distributed_like_simulated_events():
    rng = np.random.default_rng(3)
    rates = extract_rate_vector(rng.lognormal(-2.5, 0.8, (4, 4)))
    ancestor = rng.choice(4, 400_000, p=[0.4, 0.1, 0.2, 0.3]).astype(np.uint8)
    descendant = evolve_sequence(ancestor, np.ones(len(ancestor), bool), to_spectrum(rates), rng)
    patterns = simulate_pair_patterns(ancestor, rates, rng)
    counts = np.bincount([4, 1] @ patterns.codes, patterns.weights, 16)
    assert (counts.reshape(4, 4).sum(axis=1) == np.bincount(ancestor)).all()
    assert chi2_contingency([counts, np.bincount(4 * ancestor + descendant)]).pvalue > 0.001
