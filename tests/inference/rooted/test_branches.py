"""The per-branch quantities of a fit, against finite differences and numerical integration."""

import pytest
from inference.rooted.reference import (
    TREES,
    compute_branch_rates,
    compute_rate_classes,
    create_random_case,
    differentiate_numerically,
)
from scipy.integrate import quad
from scipy.linalg import expm
from simulated import as_generator

from stiri.inference.rooted.branches import compute_composition_gradients, describe_branches


@pytest.mark.parametrize("model", ["gtr", "rcs+cpg"])
def test_composition_gradients_match_finite_differences(model):
    tree, _, fit = create_random_case("(((A,B),C),D)", model)
    node = tree.names.index("A+B")

    def compute_composition(log_parameters):
        branches = describe_branches(fit._replace(log_parameters=log_parameters), tree)
        return branches.joint[node].sum(axis=0)

    expected = differentiate_numerically(compute_composition, fit.log_parameters)
    assert compute_composition_gradients(fit, tree)[node] == pytest.approx(expected, abs=1e-7)


def test_substitutions_integrate_the_rate_over_the_drifting_composition():
    tree, _, fit = create_random_case(TREES["triple"], "general", "gamma")
    root_frequencies = fit.likelihood.layout.compute_root_frequencies(fit.log_parameters)
    rates = compute_branch_rates(fit)

    def compute_substitution_rate(time):
        total = 0
        for multiplier, weight in compute_rate_classes(fit):
            stem, leaf = (multiplier * as_generator(rates[node]) for node in (3, 0))
            total -= weight * root_frequencies @ expm(stem) @ expm(time * leaf) @ leaf.diagonal()
        return total

    expected, _ = quad(compute_substitution_rate, 0, 1)
    assert describe_branches(fit, tree).substitutions[0] == pytest.approx(expected)
