"""The allowance, against the exact error of a fit that the stated assumption misleads."""

import numpy as np
import pytest
from scipy.linalg import expm, logm
from simulated import as_generator

from stiri.inference.conditions import compute_parallel_changes
from stiri.models.catalogue import CONTEXT, RCS
from stiri.models.equilibrium import compute_equilibrium
from stiri.models.rates import RATE_NAMES, extract_rate_vector, to_reported_rates
from stiri.statistics.allowance import compute_allowances
from stiri.statistics.indices import compute_rate_matrix_indices
from stiri.trees.chang import count_triples, reconstruct_chain
from stiri.trees.tree import parse_tree

TREE = parse_tree("((a,b),c)")
EXCHANGE_RATES = np.array([[0, 1, 4, 1], [1, 0, 1, 4], [4, 1, 0, 1], [1, 4, 1, 0]])
REVERSIBLE_RATES = extract_rate_vector(EXCHANGE_RATES * [0.3, 0.2, 0.2, 0.3] / 1.46)
# With almost no transversions, a frozen site is one that cannot make its one substitution.
TRANSITION_RATES = REVERSIBLE_RATES * np.where(REVERSIBLE_RATES > 0.3, 1.5, 0.01)


def describe_branch(rates, lengths, variance=np.nan):
    a, b, c = lengths
    return dict(zip(RATE_NAMES, to_reported_rates(a * rates), strict=True)) | {
        "substitutions": a,
        "path_length": a + b + c,
        "parallel_changes": compute_parallel_changes(a, (b, c), (), np.nan_to_num(variance)),
        "rate_variance": variance,
    }


def fit_with_frozen_sites(lengths, frozen_bases):
    """Fit exact column frequencies in which one in five of the sites with these bases is frozen."""
    composition = compute_equilibrium(TRANSITION_RATES)
    matrices = [expm(length * as_generator(TRANSITION_RATES)) for length in lengths]
    columns = np.einsum("x,xa,xb,xc->abc", composition, *matrices)
    columns[(frozen_bases,) * 3] += composition[frozen_bases] / 4
    patterns = np.indices((4, 4, 4), np.uint8).reshape(3, -1)
    chain = reconstruct_chain(count_triples(patterns, 1e12 * columns.ravel(), TREE), TREE)
    generator = logm(chain.matrices[0])
    return generator, compute_rate_matrix_indices(generator, columns.sum(axis=(1, 2)))


# The allowance is of first order in the branch lengths.
@pytest.mark.parametrize(
    ("lengths", "tolerance"),
    [((0.002, 0.002, 0.01), 0.03), ((0.02, 0.05, 0.1), 0.2)],
    ids=["short", "long"],
)
@pytest.mark.parametrize("frozen_bases", [[1, 2], [0, 3]], ids=["strong", "weak"])
def test_frozen_fifth_of_two_bases_uses_up_the_allowance_of_sti1(lengths, tolerance, frozen_bases):
    generator, indices = fit_with_frozen_sites(lengths, frozen_bases)
    values = describe_branch(extract_rate_vector(generator) / lengths[0], lengths)
    margin = compute_allowances(values, CONTEXT)["sti1"].get_margin(indices["sti1"])
    assert abs(indices["sti1"]) == pytest.approx(margin, rel=tolerance)


def test_allowance_of_an_iri_is_its_closed_form():
    allowance = compute_allowances(describe_branch(REVERSIBLE_RATES, (0.01, 0.01, 0.02)), CONTEXT)[
        "iri1"
    ]
    matrix = as_generator(REVERSIBLE_RATES)
    # K w / 2 times the rates along the cycle ACTG, with K = (ab + ac + bc) / a.
    assert allowance.below == pytest.approx(0.05 / 8 * matrix[[0, 1, 3, 2], [1, 3, 2, 0]].sum())


def test_cpg_decay_widens_the_allowance_of_iri_cpg_only_below():
    decaying_rates = REVERSIBLE_RATES * np.r_[np.ones(12), 10, 1, 10, 1]
    plain, decaying = (
        compute_allowances(describe_branch(rates, (0.01, 0.01, 0.02)), CONTEXT)["iri_cpg"]
        for rates in (REVERSIBLE_RATES, decaying_rates)
    )
    assert decaying.above == pytest.approx(plain.above)
    assert decaying.below > 3 * plain.below


@pytest.mark.parametrize(("variance", "factor"), [(0.4, 1), (2.0, 4)], ids=["moderate", "wide"])
def test_allowance_grows_only_with_wide_variation_in_rate(variance, factor):
    uniform, varied = (
        compute_allowances(describe_branch(REVERSIBLE_RATES, (0.01, 0.01, 0.02), value), CONTEXT)[
            "sti1"
        ]
        for value in (np.nan, variance)
    )
    assert varied.above == pytest.approx(factor * uniform.above)


def test_model_that_ties_the_strands_has_no_allowance_for_a_skew():
    values = describe_branch(REVERSIBLE_RATES, (0.01, 0.01, 0.02))
    free, tied = (compute_allowances(values, model) for model in (CONTEXT, RCS))
    assert tied["sti1"] == pytest.approx(free["sti1"], rel=1e-3)
    assert tied["sti2"] == pytest.approx((0, 0), abs=1e-9)


@pytest.mark.parametrize(
    ("lower_share", "expected"),
    [(1, lambda leaf: leaf[::-1]), (0.5, lambda leaf: [max(leaf) / 2] * 2)],
    ids=["lower-end", "both-ends"],
)
def test_lower_end_of_an_inner_branch_errs_in_the_other_direction(lower_share, expected):
    values = describe_branch(REVERSIBLE_RATES * np.r_[np.ones(12), 9, 1, 9, 1], (0.01, 0.01, 0.02))
    leaf = compute_allowances(values, CONTEXT)["iri_cpg"]
    values["parallel_changes_below"] = lower_share * values["parallel_changes"]
    assert compute_allowances(values, CONTEXT)["iri_cpg"] == pytest.approx(expected(leaf))
