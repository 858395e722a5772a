"""The indices, against the paper's equations."""

import numpy as np
import pytest
from simulated import as_generator

from stiri.errors import InputError
from stiri.models.process import Process
from stiri.models.rates import build_strand_symmetric_rates, extract_rate_vector
from stiri.statistics.indices import (
    INDICES,
    IRIS,
    STIS,
    compute_index_values,
    compute_rate_matrix_indices,
)

UNIFORM_COMPOSITION = np.full(4, 0.25)


def compute_asymmetry(forward, backward):
    return (forward - backward) / (forward + backward)


@pytest.mark.parametrize("seed", range(5))
def test_indices_of_a_rate_matrix_follow_the_paper(seed):
    rng = np.random.default_rng(seed)
    matrix, composition = rng.lognormal(size=(4, 4)), rng.dirichlet([5] * 4)

    def multiply_rates(names):
        """The paper's Q_xy is the rate from y to x."""
        return np.prod([matrix["ACGT".index(y), "ACGT".index(x)] for x, y in names.split()])

    eigenvalues, eigenvectors = np.linalg.eig(as_generator(extract_rate_vector(matrix)).T)
    equilibrium = eigenvectors[:, abs(eigenvalues).argmin()].real
    a, c, g, t = composition - equilibrium / equilibrium.sum()
    # Eqs. 7 and 12.
    expected = {
        "gc": composition[1:3].sum(),
        "gc_equilibrium": composition[1:3].sum() - c - g,
        "sti1": c + g,
        "sti2": a - t,
        "sti3": c - g,
        "iri1": compute_asymmetry(multiply_rates("AG GT TC CA"), multiply_rates("AC CT TG GA")),
        "iri2": compute_asymmetry(multiply_rates("AT TG GC CA"), multiply_rates("AC CG GT TA")),
        "iri3": compute_asymmetry(multiply_rates("AT TC CG GA"), multiply_rates("AG GC CT TA")),
    }
    assert compute_rate_matrix_indices(matrix, composition) == pytest.approx(expected)


def test_iris_under_cpg_decay_follow_the_paper():
    ac, ag, at_rate, cg, ct, gt, decay, reverse = np.random.default_rng(0).lognormal(size=8)
    rates = build_strand_symmetric_rates([ac, ag, at_rate, cg, ct, gt], decay, reverse)
    # Eqs. 23 and 24.
    expected = {
        "iri1": compute_asymmetry((ag * gt) ** 2, (ac * ct) ** 2),
        "iri2": 0,
        "iri3": 0,
        "iri_cpg": compute_asymmetry((gt * (ag + decay)) ** 2, ((ct + reverse) * ac) ** 2),
    }
    actual = compute_index_values(Process.from_rates(rates, UNIFORM_COMPOSITION), IRIS)
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize("name", [*STIS, *IRIS])
def test_index_vanishes_on_gtr_matrices_at_equilibrium(name):
    rng = np.random.default_rng(1)
    exchangeabilities, equilibrium = rng.lognormal(size=(500, 4, 4)), rng.dirichlet([2] * 4, 500)
    matrices = (exchangeabilities + exchangeabilities.swapaxes(1, 2)) * equilibrium[:, None]
    process = Process.from_rates(extract_rate_vector(matrices), equilibrium)
    assert abs(INDICES[name].function(process)).max() < 1e-12


@pytest.mark.parametrize(("event_count", "expected"), [(1.9, set()), (2.0, {"iri_cpg"})])
def test_iri_cpg_needs_four_events_per_base_pair(event_count, expected):
    process = Process.from_rates(np.ones(16), UNIFORM_COMPOSITION)
    actual = compute_index_values(
        process._replace(event_counts=np.full((4, 12), event_count)), IRIS
    )
    assert set(actual) == {"iri1", "iri2", "iri3"} | expected


@pytest.mark.parametrize(
    "matrix",
    [np.ones((3, 3)), np.eye(4), np.full((4, 4), np.nan)],
    ids=["wrong-shape", "zero-rates", "nan"],
)
def test_invalid_rate_matrix_is_rejected(matrix):
    with pytest.raises(InputError):
        compute_rate_matrix_indices(matrix)


@pytest.mark.parametrize(
    "composition", [[1, 2, 3], [0, 0, 0, 0], [1, 1, 1, -1]], ids=["short", "zero", "negative"]
)
def test_invalid_composition_is_rejected(composition):
    with pytest.raises(InputError, match="composition"):
        compute_rate_matrix_indices(np.ones((4, 4)), composition)
