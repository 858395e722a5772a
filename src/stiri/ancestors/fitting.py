"""Estimation of a `TreeModel`, by the context model's EM on sites pooled over the genome.

Each branch is fitted from its neighbourhood, as in a tile. One more fit gives the path through the
root. Unlike spectrum.tsv, these fits also give the rates of a window's flanks and the whole
variance of the site rates.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stiri.alignment.inspection.similarity import sample_store
from stiri.alignment.store.accounting import require_sites
from stiri.alignment.store.store import Store
from stiri.ancestors.model import TreeModel, get_outgroup_node
from stiri.ancestors.rate_classes import (
    FLANK_CLASS_COUNT,
    discretise_window_rates,
    estimate_rate_correlation,
)
from stiri.dataset.checked_tree import CheckedTree
from stiri.errors import InputError, format_truncated_list
from stiri.inference.conditions import MIN_SUBSTITUTIONS, is_saturated
from stiri.inference.context.em import ContextFit, fit_windows
from stiri.inference.context.moves import INNER_BRANCH, MIDDLE_MOVES, MOVE_COUNT, STATE_COUNT
from stiri.inference.context.rate_variation import estimate_flank_covariance
from stiri.inference.context.windows import count_windows
from stiri.inference.reproducibility import limit_blas_threads
from stiri.inference.site_rates import choose_rate_class_count
from stiri.models.catalogue import CONTEXT
from stiri.numeric.intervals import merge_intervals
from stiri.tile import Columns
from stiri.trees.neighbourhoods import Neighbourhood, SpeciesSelector
from stiri.trees.sample import LOGDET_SCALE, AlignmentSample
from stiri.trees.tree import Tree

# A fit's sample aims at this many substitutions on its shortest branch, within the column limit.
_TARGET_SUBSTITUTIONS, _MAX_SAMPLE_COLUMNS = 100_000, 1 << 23
# A sample consists of evenly spaced regions of this many unmasked positions.
_REGION_SIZE = 1 << 14
_DISTANCE_SAMPLE_SIZE = 200_000
# The weight, in events, of the prior that a branch's rate follows the pooled spectrum.
_PRIOR_EVENTS = 5
# In substitutions per site.
_MIN_LENGTH, _MAX_LENGTH = 1e-6, 2.0
# A branch that was fitted as part of a longer path keeps at least this fraction of its length.
_MIN_PATH_FRACTION = 0.1


class _BranchFit(NamedTuple):
    """The (64, 9) rates of a branch, and the (64,) sites in each state, averaged along it."""

    rates: NDArray[np.float64]
    sites: NDArray[np.float64]

    @property
    def events(self) -> NDArray[np.float64]:
        return self.rates * self.sites[:, None]


class _SharedFit(NamedTuple):
    """The parameters of one fit that belong to no branch, weighted by its substitutions."""

    weight: float
    root_frequencies: NDArray[np.float64]
    rate_variance: float
    rate_correlation: float
    class_count: int


def fit_tree_model(store: Store, checked_tree: CheckedTree) -> TreeModel:
    """Fit every branch on the sites that the store's masks leave.

    Raises:
        InputError: If no identifiable branch can be fitted.
    """
    tree = checked_tree.tree
    require_sites(store.select_sites(()), store.metadata)
    sample = sample_store(store, _DISTANCE_SAMPLE_SIZE).reorder_species(store.species, tree.species)
    root_neighbourhood = _choose_root_neighbourhood(tree, sample)
    neighbourhoods = (root_neighbourhood, *checked_tree.neighbourhoods)
    lengths, branch_fits, shared_fits = np.zeros(tree.root), {}, []
    with limit_blas_threads():
        for neighbourhood in neighbourhoods:
            nodes = list(neighbourhood.branches)
            lengths[nodes] = list(_estimate_rough_lengths(sample, neighbourhood))
            species = [tree.species[leaf] for leaf in neighbourhood.species]
            column_count = min(_TARGET_SUBSTITUTIONS / lengths[nodes].min(), _MAX_SAMPLE_COLUMNS)
            if result := _fit_columns(_load_sample(store, species, column_count)):
                fit, shared_fit = result
                shared_fits.append(shared_fit)
                for index, node in enumerate(nodes, INNER_BRANCH if len(species) == 4 else 0):
                    branch_fits[node] = _BranchFit(fit.rates[0, index], fit.triplets[index].ravel())

    forward_fits = [branch_fits[node] for node in tree.identifiable_branches if node in branch_fits]
    if not forward_fits:
        raise InputError(
            " ".join(
                [
                    "No branch could be fitted: its species must share columns with at least "
                    f"{MIN_SUBSTITUTIONS} substitutions outside the masks, and not be saturated. "
                    "`stiri fit` gives the status of each branch.",
                    *checked_tree.warnings,
                ]
            )
        )
    mean_rates = _pool_rates(forward_fits)
    rates = np.multiply.outer(lengths, mean_rates)
    for node, branch_fit in branch_fits.items():
        rates[node] = _shrink_rates(branch_fit, mean_rates)
        lengths[node] = branch_fit.events[:, MIDDLE_MOVES].sum() / branch_fit.sites.sum()
    rates *= _compute_path_fractions(lengths, neighbourhoods)[:, None, None]
    weights = [fit.weight for fit in shared_fits]
    return TreeModel(
        tree,
        rates,
        mean_rates,
        # The first fit is at the root, unless that one failed.
        root_frequencies=shared_fits[0].root_frequencies,
        rate_variance=float(np.average([f.rate_variance for f in shared_fits], weights=weights)),
        rate_correlation=float(
            np.average([fit.rate_correlation for fit in shared_fits], weights=weights)
        ),
        class_count=max(fit.class_count for fit in shared_fits),
        unfitted_branches=[
            name
            for node, name in enumerate(tree.names)
            if node not in branch_fits and node != tree.ingroup
        ],
    )


def list_model_warnings(model: TreeModel) -> list[str]:
    if not model.unfitted_branches:
        return []
    return [
        f"No rates could be fitted for {format_truncated_list(model.unfitted_branches)}, whose "
        "species share too few substitutions or are saturated. The other branches' spectrum is "
        "used with a rough length, so probabilities near there are approximate."
    ]


def _choose_root_neighbourhood(tree: Tree, sample: AlignmentSample) -> Neighbourhood:
    """Return the fit of the path from `tree.ingroup` to the root's other child."""
    selector, node = SpeciesSelector(tree, sample), get_outgroup_node(tree)
    sides = [*selector.get_sides_below(node), *selector.get_sides_below(tree.ingroup)]
    return Neighbourhood(selector.select_from_sides(sides), (node,), None, ((),))


def _estimate_rough_lengths(sample: AlignmentSample, fit: Neighbourhood) -> Iterator[float]:
    """Yield the length of each branch of `fit`, by the four-point formula on log-det distances.

    It is at least one substitution in the shared columns, so little data gives little confidence.
    """
    shared_count = min(sample.shared_counts[pair] for pair in combinations(fit.species, 2))

    def get_distance(pair: Sequence[int]) -> float:
        return min(sample.distances[*pair] / LOGDET_SCALE, _MAX_LENGTH)

    for index in range(len(fit.branches)):
        lower = fit.species[:2] if len(fit.species) == 4 else (fit.species[index],) * 2
        upper = [leaf for leaf in fit.species if leaf not in lower]
        between = sum(map(get_distance, product(lower, upper))) / 4
        yield max(between - (get_distance(lower) + get_distance(upper)) / 2, 1 / (shared_count + 1))


def _load_sample(store: Store, species: Sequence[str], column_count: float) -> Columns:
    """Load about `column_count` sites of `species`, from regions spread over the genome."""
    unmasked, sites = store.select_sites(()), store.select_sites(species)
    total_count = -(-len(unmasked) // _REGION_SIZE)

    def load_regions(requested_count: float) -> Columns:
        count = min(int(requested_count) + 1, total_count)
        first_indices = np.arange(count) * total_count // count * _REGION_SIZE
        last_indices = np.minimum(first_indices + _REGION_SIZE, len(unmasked)) - 1
        starts, ends = unmasked.find_keys(first_indices), unmasked.find_keys(last_indices) + 1
        edges = merge_intervals(starts, ends)
        return sites.load(sites.find_segments(edges, include_flanks=True))

    region_count = column_count / _REGION_SIZE
    columns = load_regions(region_count)
    coverage = (np.count_nonzero(columns.strands) + 1) / column_count
    if coverage < 0.5 and region_count < total_count:
        return load_regions(min(region_count / coverage, 20 * region_count))
    return columns


def _fit_columns(columns: Columns) -> tuple[ContextFit, _SharedFit] | None:
    """Fit three or four species in one stratum; None if they vary too little or too much."""
    windows = count_windows(columns)
    if not windows.strata:
        return None
    counts = windows.middle_column_counts
    constant_count = counts[(np.arange(4),) * counts.ndim].sum()
    triples = (counts.sum(axis=axes) for axes in combinations(range(counts.ndim), counts.ndim - 3))
    if counts.sum() - constant_count < MIN_SUBSTITUTIONS or any(
        is_saturated(CONTEXT, triple) for triple in triples
    ):
        return None
    class_count = FLANK_CLASS_COUNT * choose_rate_class_count(constant_count, counts.sum())
    covariance = estimate_flank_covariance(windows)

    def estimate_correlation(variance: float) -> float:
        return estimate_rate_correlation(covariance, variance, constant_count / counts.sum())

    fit = fit_windows(
        windows,
        class_count,
        lambda variance: discretise_window_rates(
            variance, estimate_correlation(variance), class_count
        ),
    )
    variance, root_frequencies = fit.rate_classes.variance, fit.priors[0].sum(axis=0, dtype=float)
    return fit, _SharedFit(
        fit.events.sum(), root_frequencies, variance, estimate_correlation(variance), class_count
    )


def _pool_rates(fits: Sequence[_BranchFit]) -> NDArray[np.float64]:
    """Return the (64, 9) rates that the branches share, at one substitution per site."""
    events, exposure = np.zeros((STATE_COUNT, MOVE_COUNT)), np.zeros(STATE_COUNT)
    for fit in fits:
        # One more site in each state gives a state that never occurs the fit's own prior rates.
        sites = fit.sites + 1
        events += fit.rates * sites[:, None]
        exposure += sites * fit.events[:, MIDDLE_MOVES].sum() / fit.sites.sum()
    return events / exposure[:, None]


def _shrink_rates(fit: _BranchFit, mean_rates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return (events + k) / (sites + k / m): the posterior mean rates under a gamma prior.

    The prior's mean m is `mean_rates`, scaled to the branch's events, and k is `_PRIOR_EVENTS`.
    """
    scale = fit.events.sum() / (fit.sites @ mean_rates).sum()
    prior_rates = max(scale, _MIN_LENGTH) * mean_rates
    return (fit.events + _PRIOR_EVENTS) / (fit.sites[:, None] + _PRIOR_EVENTS / prior_rates)


def _compute_path_fractions(
    path_lengths: NDArray[np.float64], neighbourhoods: Sequence[Neighbourhood]
) -> NDArray[np.float64]:
    """Return each branch's share of the path that was fitted for it; 1 unless it spans others."""
    spans = {
        node: list(spanned)
        for fit in neighbourhoods
        for node, spanned in zip(fit.branches, fit.spanned_branches, strict=True)
    }
    fractions = np.ones(len(path_lengths))
    # Parents come first, so that the spanned branches already have their own shares.
    for node in sorted(spans, reverse=True):
        spanned_length = path_lengths[spans[node]] @ fractions[spans[node]]
        fractions[node] = max(1 - spanned_length / path_lengths[node], _MIN_PATH_FRACTION)
    return fractions
