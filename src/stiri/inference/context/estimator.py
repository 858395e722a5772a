"""The estimator of the context model, which fits each branch from three or four species."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from stiri.config.fit_settings import FitSettings
from stiri.inference.conditions import (
    MAX_CONTEXT_TRIPLE_LENGTH,
    MIN_SUBSTITUTIONS,
    classify_branch,
    compute_lack_of_fit,
    compute_parallel_changes,
    is_saturated,
)
from stiri.inference.context.em import ContextFit, fit_observed_branch, fit_windows
from stiri.inference.context.influence import compute_block_influence
from stiri.inference.context.moves import INNER_BRANCH
from stiri.inference.context.windows import MAX_STRATA, count_windows
from stiri.inference.estimator import (
    BranchEstimate,
    ColumnPatterns,
    FitSummary,
    IndexInputs,
    PerturbedBatch,
    RngFactory,
    SpectrumCounts,
)
from stiri.inference.sandwich import (
    build_perturbations,
    compute_standard_errors,
    estimate_frequencies,
)
from stiri.inference.site_rates import choose_rate_class_count
from stiri.inference.status import (
    IDENTICAL,
    NO_COLUMNS,
    NO_NEIGHBOURS,
    OK,
    SATURATED,
    TOO_FEW_SUBSTITUTIONS,
    Status,
)
from stiri.models.catalogue import CONTEXT
from stiri.models.equilibrium import Neighbours, compute_equilibrium_pairs
from stiri.models.process import Process
from stiri.models.rates import RATE_NAMES, to_reported_rates
from stiri.models.simulation import evolve_sequence
from stiri.models.spectra import (
    GROUPED_RATE_INDEX,
    PLAIN,
    compute_group_exposure,
    estimate_sixteen_rates,
    make_reversible,
    sum_by_context_group,
)
from stiri.tile import Columns, Tile
from stiri.trees.neighbourhoods import Neighbourhood
from stiri.trees.tree import parse_tree

# Half an event makes the logarithm of a count unbiased (Haldane 1956; Anscombe 1956).
_PSEUDOCOUNT = 0.5
# By the number of species. Their nodes are numbered like the branches of a `ContextFit`.
NEIGHBOURHOOD_TREES = {3: parse_tree("((a,b),c)"), 4: parse_tree("(((a,b),c),d)")}


@dataclass(frozen=True)
class ContextEstimator:
    """An `Estimator` that fits each neighbourhood separately, by expectation-maximisation.

    Within a fit, a *branch* is 0 or 1 in a star of three species, or `INNER_BRANCH` among four.
    """

    settings: FitSettings
    neighbourhoods: Sequence[Neighbourhood]
    simulates_null: bool

    def estimate_branches(self, tile: Tile, create_rng: RngFactory) -> dict[int, BranchEstimate]:
        return {
            node: estimate
            for neighbourhood in self.neighbourhoods
            for node, estimate in self._estimate_neighbourhood(tile, neighbourhood, create_rng)
        }

    def _estimate_neighbourhood(
        self, tile: Tile, neighbourhood: Neighbourhood, create_rng: RngFactory
    ) -> Iterator[tuple[int, BranchEstimate]]:
        names, nodes = self.settings.tree.names, neighbourhood.branches
        branches = [INNER_BRANCH] if len(neighbourhood.species) == 4 else range(len(nodes))
        columns = tile.load_columns(neighbourhood.species)
        fit = self._fit_columns(columns)
        estimates = _summarise_fit(fit, branches)
        ok_branches = [branch for branch in branches if estimates[branch].status is OK]
        if ok_branches and isinstance(fit, ContextFit):
            rng = create_rng(nodes[0])
            processes = self._compare_outgroups(tile, neighbourhood, columns, fit, ok_branches)
            for inputs in _build_index_inputs(fit, ok_branches):
                estimates[inputs.node] = replace(
                    estimates[inputs.node],
                    index_inputs=inputs,
                    null_process=(
                        _simulate_null_process(fit, inputs.node, columns, rng)
                        if self.simulates_null
                        else None
                    ),
                    outgroup_processes=processes.get(inputs.node),
                )
        second_outgroup = neighbourhood.second_outgroup
        for node, branch, spanned_nodes in zip(
            nodes, branches, neighbourhood.spanned_branches, strict=True
        ):
            estimate = replace(
                estimates[branch],
                column_count=int(np.count_nonzero(columns.strands)),
                fitted_with=tuple(names[leaf] for leaf in neighbourhood.species),
                spans=tuple(names[spanned_node] for spanned_node in spanned_nodes),
                second_outgroup="" if second_outgroup is None else names[second_outgroup],
            )
            yield node, estimate

    def _fit_columns(self, columns: Columns) -> ContextFit | Status:
        """Fit three or four species, unless their counts alone give every branch a status."""
        has_gamma_rates = self.settings.site_rates == "gamma"
        windows = count_windows(columns, MAX_STRATA if has_gamma_rates else 1)
        if not windows.strata:
            return NO_NEIGHBOURS if columns.strands.any() else NO_COLUMNS
        counts = windows.middle_column_counts
        site_count, constant_count = (
            counts.sum(),
            counts[(np.arange(4),) * windows.species_count].sum(),
        )
        if site_count - constant_count < MIN_SUBSTITUTIONS:
            return IDENTICAL if (columns.bases == columns.bases[0]).all() else TOO_FEW_SUBSTITUTIONS
        triples = [counts] if counts.ndim == 3 else [counts.sum(axis=axis) for axis in range(4)]
        if any(is_saturated(CONTEXT, triple) for triple in triples):
            return SATURATED
        class_count = choose_rate_class_count(constant_count, site_count) if has_gamma_rates else 1
        return fit_windows(windows, class_count)

    def _compare_outgroups(
        self,
        tile: Tile,
        neighbourhood: Neighbourhood,
        columns: Columns,
        fit: ContextFit,
        branches: Sequence[int],
    ) -> dict[int, tuple[Process, Process]]:
        """Estimate `branches` with each of two outgroups, on the columns that both cover.

        `fit`, of `columns`, is reused if the second outgroup covers them all. A branch is omitted
        unless it is `OK` in both fits.
        """
        if neighbourhood.second_outgroup is None:
            return {}
        shared = tile.load_columns((*neighbourhood.species, neighbourhood.second_outgroup))
        with_first, with_second = (
            shared._replace(bases=np.delete(shared.bases, omitted_row, axis=0))
            for omitted_row in (-1, -2)
        )
        has_same_sites = np.array_equal(shared.strands, columns.strands) and np.array_equal(
            shared.is_adjacent, columns.is_adjacent
        )
        first = fit if has_same_sites else self._fit_columns(with_first)
        second = self._fit_columns(with_second)
        if isinstance(first, Status) or isinstance(second, Status):
            return {}
        summaries = _summarise_fit(first, branches), _summarise_fit(second, branches)
        return {
            branch: (
                _estimate_fitted_process(first, branch),
                _estimate_fitted_process(second, branch),
            )
            for branch in branches
            if all(estimates[branch].status is OK for estimates in summaries)
        }


def _summarise_fit(fit: ContextFit | Status, branches: Sequence[int]) -> dict[int, BranchEstimate]:
    """Return estimates of `branches` that have only a status and a `FitSummary`."""
    if isinstance(fit, Status):
        return dict.fromkeys(branches, BranchEstimate(fit))
    column_counts = fit.windows.middle_column_counts
    site_count, log_likelihood = column_counts.sum(), fit.log_likelihood
    lengths = (fit.events.sum(axis=(1, 2, 3, 4)) / site_count).tolist()
    variance = fit.rate_classes.variance if len(fit.rate_classes.weights) > 1 else 0.0
    events, exposure = sum_by_context_group(fit.events), compute_group_exposure(fit.triplets)
    # Lack of fit is defined on three species, so the second of four is summed out.
    observed, expected = (
        counts.sum(axis=1) if counts.ndim == 4 else counts
        for counts in (column_counts, fit.compute_expected_columns())
    )
    lack_of_fit = compute_lack_of_fit(observed, expected, 36 + bool(variance))
    estimates = {}
    for branch in branches:
        length, min_base_count = lengths[branch], fit.triplets[branch].sum(axis=(0, 2)).min()
        # The distances from the branch's upper and lower end to the species beyond that end.
        if branch == INNER_BRANCH:
            upper, lower = lengths[2:4], lengths[:2]
        else:
            upper, lower = [lengths[1 - branch], lengths[2]], []
            min_base_count = min(min_base_count, column_counts.sum(axis=(1 - branch, 2)).min())
        path_length = length + min(lower, default=0) + sum(upper)
        is_too_long = max(path_length, length + min(upper) + sum(lower)) > MAX_CONTEXT_TRIPLE_LENGTH
        status = classify_branch(
            CONTEXT, site_count, min_base_count, is_too_long, events[branch, PLAIN], fit.converged
        )
        rates = to_reported_rates(estimate_sixteen_rates(events[branch], exposure[branch] + 1e-9))
        summary = FitSummary(
            rates=dict(zip(RATE_NAMES, rates.tolist(), strict=True)),
            sites=site_count,
            log_likelihood=log_likelihood,
            substitutions=length,
            rate_variance=variance or np.nan,
            path_length=path_length,
            lack_of_fit=lack_of_fit,
            parallel_changes=compute_parallel_changes(length, upper, lower, variance),
            parallel_changes_below=compute_parallel_changes(length, (), lower, variance),
        )
        estimates[branch] = BranchEstimate(status, summary)
    return estimates


def _build_index_inputs(fit: ContextFit, branches: Sequence[int]) -> Iterator[IndexInputs]:
    """Yield the inputs of each of `branches`, whose status must be `OK`, in a batch of its own."""
    influence, column_counts = compute_block_influence(fit), fit.windows.middle_column_counts
    patterns = ColumnPatterns(
        bases=np.indices(column_counts.shape, np.uint8).reshape(column_counts.ndim, -1),
        counts=column_counts.ravel(),
        tree=NEIGHBOURHOOD_TREES[column_counts.ndim],
    )
    for branch in branches:
        events, triplets = fit.events[branch], fit.triplets[branch]
        composition, composition_influence = estimate_frequencies(influence.base_counts[branch])
        process = _build_process(
            events,
            triplets,
            fit.get_neighbours(branch),
            composition + build_perturbations(composition_influence),
            build_perturbations(influence.on_log_rates[branch]),
        )
        grouped_events = sum_by_context_group(events)
        event_influence = influence.on_log_rates[branch] * grouped_events
        totals = np.append(grouped_events.sum(axis=0), triplets.sum(axis=(0, 2)))
        dispersion = (compute_standard_errors(event_influence) ** 2 + 1) / (grouped_events + 1)
        yield IndexInputs(
            batch=PerturbedBatch(process, column_counts.sum()),
            patterns=patterns,
            node=branch,
            totals=totals,
            log_rate_influence=event_influence.sum(axis=1) / totals[:12],
            composition_influence=composition_influence,
            outgroup_distance=fit.events[fit.windows.species_count - 1].sum() / triplets.sum(),
            spectrum=SpectrumCounts(events, triplets, dispersion.ravel()),
        )


def _build_process(
    events: NDArray[np.float64],
    triplets: NDArray[np.float64],
    neighbours: Neighbours,
    compositions: NDArray[np.float64],
    rate_offsets: NDArray[np.float64],
) -> Process:
    """Build a process with leading axes (n, 1) from one branch's expected counts.

    Args:
        compositions: (n, 4).
        rate_offsets: (n, 4, 12) relative changes of the rates.
    """
    counts = sum_by_context_group(events)
    # The offsets apply to the logarithms, which the pseudocount has made unbiased.
    smoothed = (counts + _PSEUDOCOUNT) * np.exp(rate_offsets * (counts / (counts + _PSEUDOCOUNT)))
    spectrum_offsets = rate_offsets.reshape(len(rate_offsets), -1).take(GROUPED_RATE_INDEX, axis=1)
    pairs = compute_equilibrium_pairs(events * (1 + spectrum_offsets), triplets, neighbours)
    rates = smoothed / (compute_group_exposure(triplets) + _PSEUDOCOUNT)
    return Process(rates[:, None], compositions[:, None], pairs.sum(axis=1)[:, None], counts)


def _estimate_process(
    events: NDArray[np.float64], triplets: NDArray[np.float64], neighbours: Neighbours
) -> Process:
    """Return a point estimate, whose composition is extrapolated from mid-branch to its end."""
    net_gain = events.sum(axis=(0, 1, 2)) - events.sum(axis=(0, 2, 3))
    composition = (triplets.sum(axis=(0, 2)) + net_gain / 2) / triplets.sum()
    return _build_process(events, triplets, neighbours, composition[None], np.zeros((1, 4, 12)))


def _estimate_fitted_process(fit: ContextFit, branch: int) -> Process:
    return _estimate_process(fit.events[branch], fit.triplets[branch], fit.get_neighbours(branch))


def _simulate_null_process(
    fit: ContextFit, branch: int, columns: Columns, rng: np.random.Generator
) -> Process:
    """Evolve a present-day sequence with the branch's rates made reversible, and refit it.

    An inner branch has no observed sequence, and uses that of the first species below it.
    """
    events, triplets = fit.events[branch], fit.triplets[branch]
    # Without a floor, a dinucleotide that a small tile never creates would mutate infinitely fast.
    pair_frequencies = np.maximum(
        compute_equilibrium_pairs(events[None], triplets, fit.get_neighbours(branch))[0],
        triplets.sum(axis=0) / triplets.sum() / 10,
    )
    spectrum = make_reversible(events / (triplets[..., None] + 1), pair_frequencies)
    ancestor = columns.bases[0 if branch == INNER_BRANCH else branch]
    bases = np.array([ancestor, evolve_sequence(ancestor, columns.is_adjacent, spectrum, rng)])
    simulated_columns = Columns(bases, columns.is_adjacent, abs(columns.strands))
    return _estimate_process(*fit_observed_branch(simulated_columns), fit.get_neighbours(branch))
