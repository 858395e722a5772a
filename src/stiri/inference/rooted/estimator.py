"""The estimator of the paper's models, which fits all species at once on the rooted tree."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from stiri.inference.conditions import (
    MAX_CONTEXT_TRIPLE_LENGTH,
    MAX_PATH_LENGTH,
    MIN_SUBSTITUTIONS,
    classify_branch,
    compute_lack_of_fit,
    compute_parallel_changes,
    is_saturated,
)
from stiri.inference.estimator import (
    BranchEstimate,
    ColumnPatterns,
    FitSummary,
    IndexInputs,
    PerturbedBatch,
    RngFactory,
)
from stiri.inference.rooted.branches import (
    BranchProperties,
    compute_composition_gradients,
    describe_branches,
)
from stiri.inference.rooted.counting import count_bases
from stiri.inference.rooted.fitting import Optimiser
from stiri.inference.rooted.layout import ParameterLayout
from stiri.inference.rooted.likelihood import RootedFit
from stiri.inference.rooted.null import simulate_null_process
from stiri.inference.rooted.patterns import drop_short_runs
from stiri.inference.sandwich import build_perturbations, estimate_frequencies
from stiri.inference.status import (
    IDENTICAL,
    NO_COLUMNS,
    NO_NEIGHBOURS,
    OK,
    SATURATED,
    TOO_FEW_SUBSTITUTIONS,
    Status,
)
from stiri.models.catalogue import Model
from stiri.models.process import Process
from stiri.models.rates import (
    CPG_PLAIN_RATE_INDICES,
    PLAIN_RATE_NAMES,
    RATE_NAMES,
    to_reported_rates,
)
from stiri.tile import ALL_SITES, BLOCK_COUNT, Tile
from stiri.trees.tree import Tree

# (16, 12): the substitution type of each of the sixteen rates.
_RATE_TO_SUBSTITUTION = np.eye(12)[[*range(12), *CPG_PLAIN_RATE_INDICES]]


@dataclass(frozen=True)
class RootedEstimator:
    """An `Estimator` that maximises the rooted tree's likelihood with `optimiser`."""

    optimiser: Optimiser
    simulates_null: bool

    def estimate_branches(self, tile: Tile, create_rng: RngFactory) -> dict[int, BranchEstimate]:
        tree, model = self.optimiser.settings.tree, self.optimiser.settings.rate_model
        bases, is_adjacent = _load_oriented_sites(tile, len(tree.species))
        column_count, rng = len(is_adjacent), create_rng(0)
        if model.has_context:
            bases, is_adjacent = drop_short_runs(bases, is_adjacent)
        status = _check_column_counts(bases, model) if column_count else NO_COLUMNS
        if status or (fit := self.optimiser.fit_columns(bases, is_adjacent, rng)) is None:
            estimate = BranchEstimate(status or TOO_FEW_SUBSTITUTIONS, column_count=column_count)
            return dict.fromkeys(tree.identifiable_branches, estimate)

        estimates, rates = build_branch_estimates(bases, fit, tree), fit.rates
        for node, estimate in estimates.items():
            null = None
            if self.simulates_null and model.free_iris and estimate.status is OK:
                # An inner branch has no observed sequence, and uses the nearest leaf's below it.
                sequence = bases[tree.find_nearest_leaf(tree.parents[node], node)[1]]
                null = simulate_null_process(
                    sequence, is_adjacent, rates[node], self.optimiser, rng
                )
            estimates[node] = replace(estimate, column_count=column_count, null_process=null)
        return estimates


def _load_oriented_sites(
    tile: Tile, species_count: int
) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """Return `bases` and `is_adjacent` without flanks; minus-strand sites reversed and last."""
    if tile.site_class == ALL_SITES:
        return tile.bases, tile.is_adjacent
    bases, is_adjacent, strands = tile.load_columns(range(species_count))
    is_adjacent = is_adjacent & (strands == np.roll(strands, 1))
    plus, minus = np.flatnonzero(strands > 0), np.flatnonzero(strands < 0)[::-1]
    return (
        np.hstack([bases.take(plus, axis=1), 3 - bases.take(minus, axis=1)]),
        np.append(is_adjacent[plus], np.append(is_adjacent, False)[minus + 1]),
    )


def _check_column_counts(bases: NDArray[np.uint8], model: Model) -> Status | None:
    """Return the status of every branch, if the counts of (species, N) `bases` rule out a fit."""
    if not bases.size:
        return NO_NEIGHBOURS
    variable_count = np.count_nonzero((bases[1:] != bases[0]).any(axis=0))
    if variable_count < MIN_SUBSTITUTIONS:
        return TOO_FEW_SUBSTITUTIONS if variable_count else IDENTICAL
    triple_counts = (
        np.bincount(np.array([16, 4, 1]) @ bases[list(rows)], minlength=64).reshape(4, 4, 4)
        for rows in combinations(range(len(bases)), 3)
    )
    # Triples are counted only if a third of the columns vary, without which none is saturated.
    are_all_saturated = 3 * variable_count > bases.shape[1] and all(
        is_saturated(model, counts.astype(float)) for counts in triple_counts
    )
    return SATURATED if are_all_saturated else None


@cache
def _build_root_penalty(layout: ParameterLayout) -> NDArray[np.float64]:
    """Return (P, P) weak curvature in the log ratio of each rate on the root's two branches."""
    contrasts = np.zeros((layout.model.parameter_count, layout.free_parameter_count))
    if layout.collapsed_branch is None:
        root_indices = layout.branch_parameter_indices[layout.root_branches]
        for sign, parameter_indices in zip((1, -1), root_indices, strict=True):
            contrasts[np.arange(len(parameter_indices)), parameter_indices] = sign
    return contrasts.T @ contrasts


def compute_parameter_influence(fit: RootedFit) -> NDArray[np.float64]:
    """Return (blocks, P) influence on the log parameters: centred scores over the curvature."""
    scores = fit.likelihood.compute_block_scores(fit.log_parameters)
    # The penalty and the ridge regularise the directions in which the likelihood is flat. No
    # identifiable quantity changes along them.
    curvature = fit.evaluation.information + _build_root_penalty(fit.likelihood.layout)
    diagonal = curvature.ravel()[:: len(curvature) + 1]
    diagonal += 1e-9 * (1 + diagonal)
    return np.linalg.solve(curvature, (scores - scores.mean(axis=0)).T).T


class _LeafDistances:
    """Fitted distances from each inner node to its nearest leaves.

    Attributes:
        branch_lengths: The greater of each branch's substitutions per site and log-det length.
        by_neighbour: For each inner node but the root, the distance through each of its neighbours.
    """

    def __init__(self, tree: Tree, branches: BranchProperties) -> None:
        matrices = branches.matrices
        logdet_lengths = -np.log(np.maximum(np.linalg.det(matrices), 1e-300)) / 4
        self.branch_lengths = np.maximum(branches.substitutions, logdet_lengths).tolist()
        # A chain is identifiable only if each matrix's diagonal is largest in its column.
        self._is_permuted = (matrices.argmax(axis=1) != np.arange(4)).any(axis=1).tolist()
        self.by_neighbour = {
            node: {
                neighbour: tree.find_nearest_leaf(node, neighbour, self.branch_lengths)[0]
                for neighbour in neighbours
            }
            for node, neighbours in enumerate(tree.neighbours[:-1])
            if len(neighbours) > 1
        }

    def get_sorted(self, node: int, excluded_neighbour: int | None = None) -> list[float]:
        """Return the distances through a node's neighbours in ascending order; none for a leaf."""
        return sorted(
            distance
            for neighbour, distance in self.by_neighbour.get(node, {}).items()
            if neighbour != excluded_neighbour
        )

    def is_saturated(self, node: int) -> bool:
        return node in self.by_neighbour and (
            any(self._is_permuted[min(node, neighbour)] for neighbour in self.by_neighbour[node])
            or self.get_sorted(node)[2] > MAX_PATH_LENGTH
        )


def build_branch_estimates(
    bases: NDArray[np.uint8], fit: RootedFit, tree: Tree
) -> dict[int, BranchEstimate]:
    """Return the estimate of each identifiable branch, from a `fit` to (species, N) `bases`."""
    layout, patterns, rates = fit.likelihood.layout, fit.likelihood.patterns, fit.rates
    model, site_count, moves = layout.model, patterns.weights.sum(), patterns.moves
    branches, leaf_counts = describe_branches(fit, tree), count_bases(bases, BLOCK_COUNT)
    distances, state_counts = _LeafDistances(tree, branches), patterns.count_states()
    # (branches, 16) approximate counts: each rate times its exposure in a leaf.
    events = rates * np.bincount(
        moves.rate_index, state_counts[moves.source] * (1 - moves.is_in_flank), 16
    )
    min_base_counts = branches.joint.sum(axis=2).min(axis=1) * site_count
    leaves = slice(len(bases))
    min_base_counts[leaves] = np.minimum(
        min_base_counts[leaves], leaf_counts.sum(axis=1).min(axis=1)
    )
    variance = float(np.exp(fit.log_parameters[layout.variance_slice]).sum())
    # Three species have three identifiable edges, and single columns show no CpG rate.
    parameter_count = 3 * (max(model.ties[:12]) + 1) + layout.has_gamma_rates
    rate_names = RATE_NAMES if model.has_context else PLAIN_RATE_NAMES
    reported_rates = to_reported_rates(rates).tolist()

    estimates = {}
    for node, observed, expected in zip(
        tree.identifiable_branches, branches.observed, branches.expected, strict=True
    ):
        parent, length = tree.parents[node], distances.branch_lengths[node]
        path_length = sum(distances.get_sorted(parent)[:3])
        is_too_long = (
            length > MAX_PATH_LENGTH
            or distances.is_saturated(parent)
            or distances.is_saturated(node)
            or (model.has_context and path_length > MAX_CONTEXT_TRIPLE_LENGTH)
        )
        status = classify_branch(
            model, site_count, min_base_counts[node], is_too_long, events[node], fit.converged
        )
        upper, lower = distances.get_sorted(parent, node), distances.get_sorted(node, parent)
        summary = FitSummary(
            rates=dict(zip(rate_names, reported_rates[node], strict=False)),
            sites=site_count,
            log_likelihood=fit.evaluation.log_likelihood,
            substitutions=branches.substitutions[node],
            rate_variance=variance or np.nan,
            path_length=path_length,
            lack_of_fit=compute_lack_of_fit(observed, expected, parameter_count),
            parallel_changes=compute_parallel_changes(length, upper[:2], lower[:2], variance),
            parallel_changes_below=compute_parallel_changes(length, (), lower[:2], variance),
        )
        estimates[node] = BranchEstimate(status, summary)
    ok_nodes = [node for node, estimate in estimates.items() if estimate.status is OK]
    if not ok_nodes:
        return estimates

    log_rate_influence, composition, composition_influence = _compute_branch_influence(
        ok_nodes, leaf_counts, fit, tree, branches
    )
    process = Process.from_rates(
        rates[ok_nodes] * (1 + build_perturbations(log_rate_influence)),
        composition + build_perturbations(composition_influence),
    )
    batch = PerturbedBatch(process, bases.shape[1])
    columns = ColumnPatterns(patterns.get_middle_bases(), patterns.weights, tree)
    for index, node in enumerate(ok_nodes):
        event_totals, parent = events[node] @ _RATE_TO_SUBSTITUTION, tree.parents[node]
        event_influence = log_rate_influence[:, index] * events[node] @ _RATE_TO_SUBSTITUTION
        inputs = IndexInputs(
            batch=batch,
            patterns=columns,
            node=node,
            totals=np.concatenate(
                [event_totals, state_counts @ patterns.window.middle_base_indicator]
            ),
            log_rate_influence=event_influence / event_totals,
            composition_influence=composition_influence[:, index],
            outgroup_distance=distances.by_neighbour[parent][tree.parents[parent]],
        )
        estimates[node] = replace(estimates[node], index_inputs=inputs)
    return estimates


def _compute_branch_influence(
    nodes: list[int],
    leaf_counts: NDArray[np.float64],
    fit: RootedFit,
    tree: Tree,
    branches: BranchProperties,
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Return (blocks, nodes, 16) influence on the log rates, compositions, and influence on those.

    A leaf's composition is observed, in (leaves, blocks, 4) `leaf_counts`. An inner node's is the
    model's. `nodes` must be in ascending order, which puts the leaves first.
    """
    influence = compute_parameter_influence(fit)
    leaves = [node for node in nodes if node < len(leaf_counts)]
    composition, composition_influence = estimate_frequencies(leaf_counts[leaves].swapaxes(0, 1))
    if inner_nodes := nodes[len(leaves) :]:
        gradients = compute_composition_gradients(fit, tree)
        inner_influence = np.stack([influence @ gradients[node] for node in inner_nodes], axis=1)
        composition = np.concatenate([composition, branches.joint[inner_nodes].sum(axis=1)])
        composition_influence = np.hstack([composition_influence, inner_influence])
    log_rate_influence = fit.likelihood.layout.compute_log_rates(influence)[:, nodes]
    return log_rate_influence, composition, composition_influence
