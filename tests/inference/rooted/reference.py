"""Random input for the paper's models, and plain reference versions of their quantities."""

from typing import NamedTuple

import numpy as np
from scipy.special import roots_genlaguerre

from stiri.config.fit_settings import FitSettings
from stiri.inference.rooted.fitting import build_tile_likelihood, get_model_window
from stiri.inference.rooted.likelihood import RootedFit
from stiri.inference.rooted.patterns import count_patterns
from stiri.models.rates import extract_rate_vector
from stiri.models.scenarios import Scenario
from stiri.trees.tree import Tree, parse_tree

TREES = {
    "triple": "((A,B),C)",
    "outgroup-first": "(C,(A,B))",
    "balanced": "((A,B),(C,D))",
    "polytomy": "(((A,B,C),D),E)",
}


class RandomCase(NamedTuple):
    """Random columns on a tree, with their likelihood evaluated at random parameters."""

    tree: Tree
    bases: np.ndarray
    fit: RootedFit


def create_random_case(newick, model, site_rates="", column_count=40):
    rng, tree = np.random.default_rng(len(newick)), parse_tree(newick)
    bases = rng.integers(4, size=(len(tree.species), column_count), dtype=np.uint8)
    if newick == TREES["outgroup-first"]:
        # Mostly constant columns imply a short tree, which gets fewer rate classes.
        bases[:, 6:] = bases[0, 6:]
    patterns = count_patterns(bases, np.arange(column_count) > 0, get_model_window(model), 4)
    likelihood = build_tile_likelihood(patterns, FitSettings(tree, model, site_rates=site_rates))
    log_parameters = rng.normal(-2, 0.7, likelihood.layout.free_parameter_count)
    evaluation = likelihood.evaluate(log_parameters)
    return RandomCase(tree, bases, RootedFit(likelihood, log_parameters, evaluation, True))


def create_random_scenario(newick, branch_length, rng):
    tree = parse_tree(newick)
    rates = extract_rate_vector(rng.lognormal(0, 0.4, (tree.root, 4, 4))) * branch_length / 3
    return Scenario.from_rates(tree, rates, rng.dirichlet([20] * 4))


def compute_rate_classes(fit):
    """Return the (multiplier, weight) of each rate class, by SciPy's Gauss-Laguerre rule."""
    layout = fit.likelihood.layout
    if not layout.has_gamma_rates:
        return [(1, 1)]
    shape = np.exp(-fit.log_parameters[layout.variance_slice][0])
    nodes, weights = roots_genlaguerre(layout.class_count, shape - 1)
    return list(zip(nodes / shape, weights / weights.sum(), strict=True))


def compute_branch_rates(fit):
    """Return the (branches, 16) rates, with zeros on a collapsed branch."""
    is_collapsed = np.arange(len(fit.rates)) == fit.likelihood.layout.collapsed_branch
    return np.where(is_collapsed[:, None], 0, fit.rates)


def differentiate_numerically(function, point):
    """Return the central differences of `function` in each coordinate of `point`."""
    steps = 1e-5 * np.eye(len(point))
    return np.array([(function(point + step) - function(point - step)) / 2e-5 for step in steps])
