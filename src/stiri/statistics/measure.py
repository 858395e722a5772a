"""The rows of tiles.tsv: the indices, standard errors and tests of a branch under any model."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from stiri.config.fit_settings import FitSettings
from stiri.inference.estimator import BranchEstimate, PerturbedBatch
from stiri.inference.sandwich import apply_delta_method, compute_standard_errors
from stiri.models.catalogue import Model
from stiri.models.rates import RATE_NAMES
from stiri.statistics.allowance import compute_allowances
from stiri.statistics.counts import build_count_values, compute_quantity_influence
from stiri.statistics.genome import MeanEstimate
from stiri.statistics.indices import (
    INDICES,
    IRIS,
    NULL_INDICES,
    REVERSIBLE,
    SHIFT_COLUMNS,
    STIS,
    Index,
    compute_index_values,
)
from stiri.statistics.significance import compute_paper_chi_squared
from stiri.statistics.verdicts import compute_index_p_values
from stiri.tile import BLOCK_COUNT, Tile
from stiri.trees.chang import check_embeddability

SELECTION_COLUMNS = tuple(f"{name}_selection" for name in STIS)
# Those of one tile's fit. `stiri.statistics.groups` adds the rest of tiles.tsv.
TILE_COLUMNS = (
    *("tile", "chrom", "start", "end", "columns", "branch", "status", "log_likelihood"),
    *RATE_NAMES,
    "substitutions",
    *(name for index in INDICES for name in (index, f"{index}_se")),
    *("p_stationary", "p_reversible", "chi2_paper", "p_chi2_paper"),
    *(f"{index}_null" for index in NULL_INDICES),
    *(f"{index}_bias" for index in INDICES),
    *("rate_variance", "path_length", "lack_of_fit", "embeddable"),
    *("class", "fitted_with", "sites", "whole", "model", "method", "parallel_changes", "spans"),
    "second_outgroup",
    *SHIFT_COLUMNS,
    *SELECTION_COLUMNS,
    "parallel_changes_below",
)


class IndexEstimate(NamedTuple):
    """An index on its natural scale, and without its bias on its working scale."""

    value: float
    standard_error: float
    bias: float
    working: MeanEstimate


@dataclass(frozen=True)
class BranchRow:
    """A branch's estimate in one tile, with the statistics that it has if its status is `OK`.

    Attributes:
        indices, null_indices: By name, those that the model defines and the data suffice for.
        chi_squared: The paper's eq. 8.
        outgroup_shifts: By `SHIFT_COLUMNS`, each index with the second outgroup minus that with
            the first.
        embeddable: 1 if the branch passes Chang's check, and 0 if it fails.
        count_values: A record of `COUNT_VALUES`.
    """

    estimate: BranchEstimate
    indices: Mapping[str, IndexEstimate] = field(default_factory=dict)
    chi_squared: float = np.nan
    null_indices: Mapping[str, float] = field(default_factory=dict)
    outgroup_shifts: Mapping[str, float] = field(default_factory=dict)
    embeddable: float = np.nan
    count_values: NDArray[np.void] | None = None

    def to_cells(
        self, tile: Tile, node: int, settings: FitSettings, selection_bias: Sequence[float]
    ) -> dict[str, Any]:
        """Return the values by their names in `TILE_COLUMNS`, without those that are missing.

        Args:
            selection_bias: Of each STI in the tile's class; see `stiri.statistics.selection_bias`.
        """
        estimate = self.estimate
        summary = estimate.summary._asdict() if estimate.summary else {}
        cells = {
            "tile": tile.number,
            "chrom": tile.chrom,
            "start": tile.start,
            "end": tile.end,
            "class": tile.site_class,
            "whole": int(not tile.is_short),
            "model": settings.model,
            "method": settings.method,
            "branch": settings.tree.names[node],
            "status": estimate.status.name,
            "columns": estimate.column_count,
            "fitted_with": ",".join(estimate.fitted_with),
            "spans": ",".join(estimate.spans),
            "second_outgroup": estimate.second_outgroup,
            "embeddable": self.embeddable,
            **summary.pop("rates", {}),
            **summary,
            "chi2_paper": self.chi_squared,
            "p_chi2_paper": chdtrc(3, self.chi_squared),
            **{name: index.value for name, index in self.indices.items()},
            **{f"{name}_se": index.standard_error for name, index in self.indices.items()},
            **{f"{name}_bias": index.bias for name, index in self.indices.items()},
            **{f"{name}_null": value for name, value in self.null_indices.items()},
            **self.outgroup_shifts,
            **dict(zip(SELECTION_COLUMNS, selection_bias, strict=True)),
        }
        return cells | self._test_hypotheses(cells, settings.rate_model) if self.indices else cells

    def _test_hypotheses(self, cells: Mapping[str, Any], model: Model) -> dict[str, float]:
        """Return `p_stationary` and `p_reversible`, by the test of the genome-wide verdicts."""
        means, margins = {name: index.working for name, index in self.indices.items()}, {}
        for name, allowance in compute_allowances(cells, model).items():
            if mean := means.get(name):
                # One tile's shift is mostly noise, which the standard error already allows for.
                shift = self.outgroup_shifts.get(INDICES[name].working_shift_column, 0)
                margins[name] = max(
                    allowance.get_margin(mean.value), abs(shift) - 2 * mean.standard_error
                )
        return {
            f"p_{hypothesis.name}": min(p_values.values())
            for hypothesis, p_values in compute_index_p_values(means, margins, model).items()
            if p_values
        }


def measure_branches(estimates: Mapping[int, BranchEstimate], model: Model) -> dict[int, BranchRow]:
    """Derive the row of each of one tile's `estimates`, in ascending order of node."""
    inputs = {
        node: estimate.index_inputs
        for node, estimate in sorted(estimates.items())
        if estimate.index_inputs
    }
    # Sisters have the same parent in the tree of the same fit.
    nodes_by_batch, nodes_by_parent = defaultdict(list), defaultdict(list)
    for node, branch in inputs.items():
        nodes_by_batch[branch.batch].append(node)
        nodes_by_parent[branch.patterns, branch.patterns.tree.parents[branch.node]].append(node)
    sisters = {
        node: sister
        for nodes in nodes_by_parent.values()
        if len(nodes) == 2
        for node, sister in (nodes, nodes[::-1])
    }
    is_embeddable = {
        patterns: check_embeddability(patterns.bases, patterns.counts, patterns.tree)
        for patterns in {branch.patterns for branch in inputs.values()}
    }

    indices, chi_squared, influence = {}, {}, {}
    for batch, nodes in nodes_by_batch.items():
        for node, result in zip(nodes, _measure_batch(batch, model), strict=True):
            indices[node], chi_squared[node], index_influence = result
            influence[node] = np.hstack([index_influence, compute_quantity_influence(inputs[node])])

    rows = {node: BranchRow(estimates[node]) for node in sorted(estimates)}
    null_names = [name for name in NULL_INDICES if name in model.free_iris]
    for node, branch in inputs.items():
        null_process = estimates[node].null_process
        sister_influence = influence[sisters[node]] if node in sisters else None
        rows[node] = BranchRow(
            estimates[node],
            indices[node],
            chi_squared[node],
            null_indices=compute_index_values(null_process, null_names) if null_process else {},
            outgroup_shifts=_compute_outgroup_shifts(estimates[node]),
            embeddable=float(is_embeddable[branch.patterns][branch.node]),
            count_values=build_count_values(branch, influence[node], sister_influence),
        )
    return rows


def _compute_outgroup_shifts(estimate: BranchEstimate) -> dict[str, float]:
    if not estimate.outgroup_processes:
        return {}
    shifts = {}
    for index in (INDICES[name] for name in (*STIS, *IRIS)):
        if all(map(index.has_enough_events, estimate.outgroup_processes)):
            working = np.array([index.function(process) for process in estimate.outgroup_processes])
            shifts[index.working_shift_column] = np.diff(working, axis=0).item()
            shifts[f"{index.name}_shift"] = np.diff(
                index.from_working_scale(working), axis=0
            ).item()
    return shifts


def _measure_batch(
    batch: PerturbedBatch, model: Model
) -> Iterator[tuple[dict[str, IndexEstimate], float, NDArray[np.float64]]]:
    """Yield each branch's indices, its eq. 8, and the (blocks, indices) influence on `INDICES`."""
    process = batch.process
    columns = {
        index: column
        for column, index in enumerate(INDICES.values())
        if index.is_defined_in(model) and index.has_enough_events(process)
    }
    values = np.zeros((*process.equilibrium.shape[:2], len(INDICES)))
    for index, column in columns.items():
        values[..., column] = index.function(process)
    value, bias, influence = apply_delta_method(values)
    chi_squared = compute_paper_chi_squared(
        process.composition[0], process.equilibrium[0], batch.site_count
    )
    working_estimates = np.dstack([value, compute_standard_errors(influence), bias]).tolist()
    for branch, estimates in enumerate(working_estimates):
        indices = {
            index.name: _convert_from_working_scale(index, model, *estimates[column])
            for index, column in columns.items()
        }
        yield indices, float(chi_squared[branch]), influence[:, branch]


def _convert_from_working_scale(
    index: Index, model: Model, working_value: float, error: float, bias: float
) -> IndexEstimate:
    """Apply the second-order delta method. An IRI that `model` fixes is exactly 0."""
    working = MeanEstimate(working_value - bias, error, BLOCK_COUNT - 1)
    if index.hypothesis is REVERSIBLE and not index.is_tested_in(model):
        return IndexEstimate(0.0, 0.0, 0.0, working)
    value = float(index.from_working_scale(working_value))
    gradient, curvature = index.compute_derivatives(value)
    natural_bias = gradient * bias + curvature * error**2 / 2
    return IndexEstimate(value, gradient * error, natural_bias, working)
