"""The interface of the two estimators, and the records in which they describe a branch.

An estimator computes no index. It returns the inputs from which `stiri.statistics.measure` derives
the indices, standard errors and tests in the same way for every model.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stiri.inference.status import Status
from stiri.models.process import Process
from stiri.tile import Tile
from stiri.trees.tree import Tree

# Creates the random stream of a tile that has the given id.
type RngFactory = Callable[[int], np.random.Generator]


class FitSummary(NamedTuple):
    """What every fitted branch reports, whatever its status, named as in tiles.tsv.

    Attributes:
        rates: The model's rates, by their names in `RATE_NAMES`.
        rate_variance: NaN under uniform site rates.
        parallel_changes_below: The part of `parallel_changes` that involves the lower end.
    """

    rates: dict[str, float]
    sites: float
    log_likelihood: float
    substitutions: float
    rate_variance: float
    path_length: float
    lack_of_fit: float
    parallel_changes: float
    parallel_changes_below: float


@dataclass(frozen=True, eq=False)
class ColumnPatterns:
    """The (leaves, n) distinct columns of one fit, their (n,) counts, and the fitted tree."""

    bases: NDArray[np.uint8]
    counts: NDArray[np.float64]
    tree: Tree


@dataclass(frozen=True, eq=False)
class PerturbedBatch:
    """Branches of one fit whose indices are computed together.

    Attributes:
        process: With leading axes (1 + 2 x blocks, branches): the estimate at each offset of
            `build_perturbations`.
        site_count: The sample size in the paper's chi-squared test.
    """

    process: Process
    site_count: float


class SpectrumCounts(NamedTuple):
    """(4, 4, 4, 4) expected events, (4, 4, 4) sites, and (48,) variance per event by group."""

    events: NDArray[np.float64]
    triplets: NDArray[np.float64]
    dispersion: NDArray[np.float64]


class IndexInputs(NamedTuple):
    """The inputs of the indices, tests and counts of a branch whose status is `OK`.

    Attributes:
        batch: Shared by the branches on its branch axis, which are in ascending order of node.
        patterns, node: The data of the branch's fit, and its node in `patterns.tree`.
        totals: (16,) events of the twelve substitution types, then sites with each base.
        log_rate_influence: (blocks, 12) influence on the log rates, with all contexts pooled.
        composition_influence: (blocks, 4).
        outgroup_distance: From the branch's upper end, in substitutions per site.
        spectrum: None unless the model has a rate for every context.
    """

    batch: PerturbedBatch
    patterns: ColumnPatterns
    node: int
    totals: NDArray[np.float64]
    log_rate_influence: NDArray[np.float64]
    composition_influence: NDArray[np.float64]
    outgroup_distance: float
    spectrum: SpectrumCounts | None = None


@dataclass(frozen=True)
class BranchEstimate:
    """The result for one branch in one tile.

    Attributes:
        summary: None if the column counts ruled out a fit.
        index_inputs: None unless the status is `OK`.
        column_count: The usable columns of the fitted species.
        fitted_with, spans, second_outgroup: Names, as in tiles.tsv.
        null_process: The process estimated again from a simulation with reversible rates.
        outgroup_processes: The process fitted with the first and with the second outgroup, on the
            columns that both cover. None unless both fits have the status `OK`.
    """

    status: Status
    summary: FitSummary | None = None
    index_inputs: IndexInputs | None = None
    column_count: int = 0
    fitted_with: tuple[str, ...] = ()
    spans: tuple[str, ...] = ()
    second_outgroup: str = ""
    null_process: Process | None = None
    outgroup_processes: tuple[Process, Process] | None = None


class Estimator(Protocol):
    def estimate_branches(self, tile: Tile, create_rng: RngFactory) -> dict[int, BranchEstimate]:
        """Return an estimate for every identifiable branch, keyed by its node in the tree."""
