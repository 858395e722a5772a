"""The cross-check, which fits a few tiles by both the fast method and the paper's."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from stiri.config.fit_settings import FitSettings
from stiri.inference.reproducibility import create_tile_rng, limit_blas_threads
from stiri.inference.rooted.estimator import build_branch_estimates, compute_parameter_influence
from stiri.inference.rooted.fitting import Optimiser
from stiri.inference.rooted.patterns import drop_short_runs
from stiri.inference.sandwich import compute_standard_errors
from stiri.inference.status import OK
from stiri.models.catalogue import RCS_CPG, Model
from stiri.models.rates import RATE_NAMES, to_reported_rates
from stiri.paper.fitting import PaperOptimiser
from stiri.paper.mcml import Chain, run_mcml
from stiri.statistics.measure import BranchRow, measure_branches
from stiri.statistics.significance import SIGNIFICANCE_LEVEL
from stiri.tile import Tile
from stiri.trees.tree import Tree

_CHAIN_COUNT = 3
_COLUMNS = ["tile", "branch", "quantity", "fast", "paper", "chain_sd", "se"]
# One rate for each parameter of the model `rcs+cpg`.
_TRACED_RATES = [*range(6), 12, 13]
_TRACE_COLUMNS = [
    *("tile", "chain", "iteration", "settled", "branch"),
    *(RATE_NAMES[index] for index in _TRACED_RATES),
]

type TableRows = list[tuple[object, ...]]


def _select_triple(tree: Tree, focal: str | None) -> tuple[Tree, list[int]]:
    """Return the tree of the three species around the `focal` branch, and their rows in a tile."""
    if len(tree.species) == 3:
        return tree, [0, 1, 2]
    node = tree.names.index(tree.resolve_focal_branch(focal))
    if node >= len(tree.species):
        node = min(tree.get_children(node))
    leaves = list(tree.find_triple_around(node))
    names = [tree.names[leaf] for leaf in leaves]
    return Tree((3, 3, 4, 4), (*names, "+".join(sorted(names[:2])))), leaves


def _list_compared_quantities(model: Model) -> list[str]:
    """Return the name of one rate per parameter, and of the indices that depend on the method."""
    rates = [RATE_NAMES[index] for index in np.sort(np.unique(model.ties, return_index=True)[1])]
    return [*rates, "sti1", *model.free_iris] if model.free_iris else rates


def _get_value(row: BranchRow, quantity: str) -> float:
    """Return a rate or an index. An index is NaN unless the branch's status is `OK`."""
    if quantity in row.indices:
        return row.indices[quantity].value
    return row.estimate.summary.rates.get(quantity, np.nan) if row.estimate.summary else np.nan


def _build_trace_rows(tile: Tile, chains: list[Chain], settings: FitSettings) -> TableRows:
    return [
        (
            tile.number,
            chain_number,
            iteration + 1,
            int(iteration >= chain.first_stationary_iteration),
            settings.tree.names[node],
            *rates[node, _TRACED_RATES],
        )
        for chain_number, chain in enumerate(chains, start=1)
        for iteration, rates in enumerate(
            to_reported_rates(chain.trace[..., settings.rate_model.ties])
        )
        for node in settings.tree.identifiable_branches
    ]


def _compare_methods(tile: Tile, settings: FitSettings) -> tuple[TableRows, TableRows]:
    """Return a tile's rows of both tables; none unless the fast method finds an `OK` branch."""
    tree, model = settings.tree, settings.rate_model
    bases, is_adjacent = tile.bases, tile.is_adjacent
    if model.has_context:
        bases, is_adjacent = drop_short_runs(bases, is_adjacent)
    fast_fit = Optimiser(settings).fit_columns(bases, is_adjacent, create_tile_rng(settings, tile))
    if fast_fit is None:
        return [], []
    fast_rows = measure_branches(build_branch_estimates(bases, fast_fit, tree), model)
    ok_rows = {node: row for node, row in fast_rows.items() if row.estimate.status is OK}
    if not ok_rows:
        return [], []
    chains = [
        run_mcml(bases, is_adjacent, settings, create_tile_rng(settings, tile, chain_index))
        for chain_index in range(_CHAIN_COUNT if model.has_context else 0)
    ]
    likelihood = fast_fit.likelihood
    paper_fits = [chain.as_fit(likelihood) for chain in chains]
    paper_runs = [
        measure_branches(build_branch_estimates(bases, fit, tree), model)
        for fit in paper_fits or [PaperOptimiser(settings).maximise(likelihood)]
    ]
    log_rate_influence = likelihood.layout.compute_log_rates(compute_parameter_influence(fast_fit))
    rate_errors = compute_standard_errors(to_reported_rates(fast_fit.rates * log_rate_influence))

    table_rows: TableRows = []
    for node, row in ok_rows.items():
        errors = dict(zip(RATE_NAMES, rate_errors[node], strict=True)) | {
            name: index.standard_error for name, index in row.indices.items()
        }
        for name in _list_compared_quantities(model):
            paper_values = np.array([_get_value(run[node], name) for run in paper_runs])
            chain_sd = paper_values.std(ddof=1) if chains else 0.0
            values = _get_value(row, name), paper_values.mean(), chain_sd, errors[name]
            table_rows.append((tile.number, tree.names[node], name, *values))
    return table_rows, _build_trace_rows(tile, chains, settings)


def mark_disagreements(table: pd.DataFrame) -> pd.DataFrame:
    """Add `disagrees`: 1 where the methods differ by more than both `se` and the chains' noise.

    Three chains estimate their own standard deviation poorly, so its ratio to `se` is taken to be
    at least the root mean square of that ratio over the table.
    """
    typical_sd = ((table["chain_sd"] / table["se"]) ** 2).mean() ** 0.5 * table["se"]
    test_count = max(len(table), 1)
    critical_t = stdtrit((_CHAIN_COUNT - 1) * test_count, 1 - SIGNIFICANCE_LEVEL / 2 / test_count)
    noise = critical_t * np.maximum(table["chain_sd"], typical_sd) / _CHAIN_COUNT**0.5
    # A NaN from the paper's method counts as a disagreement.
    is_close = (table["paper"] - table["fast"]).abs() <= np.maximum(noise, table["se"])
    return table.assign(disagrees=(~is_close).astype(int))


def run_cross_check(
    tiles: Iterable[Tile], settings: FitSettings, focal: str | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return cross_check.tsv and mcml_trace.tsv, at uniform site rates.

    The paper's method takes three species, so on a larger tree both methods use those around the
    `focal` branch. `rcs+cpg` replaces a model that the paper's method cannot fit.
    """
    tree, species = _select_triple(settings.tree, focal)
    model = settings.rate_model if "paper" in settings.rate_model.methods else RCS_CPG
    settings = replace(settings, tree=tree, model=model.name, method="fast", site_rates="uniform")
    with limit_blas_threads():
        results = [_compare_methods(tile.with_species(species), settings) for tile in tiles]
    table = pd.DataFrame([row for rows, _ in results for row in rows], columns=_COLUMNS)
    trace = pd.DataFrame([row for _, rows in results for row in rows], columns=_TRACE_COLUMNS)
    return mark_disagreements(table.astype(dict.fromkeys(_COLUMNS[3:], float))), trace


def describe_disagreements(table: pd.DataFrame) -> list[str]:
    """Return a warning for each tile and branch of cross_check.tsv that has a disagreement."""
    return [
        f"The fast method and the paper's disagree on tile {tile}, branch {branch}: "
        + "; ".join(
            f"{row.quantity} is {row.fast:.3g} against {row.paper:.3g} (SE {row.se:.2g})"
            for row in rows.itertuples()
        )
        + "."
        for (tile, branch), rows in table[table["disagrees"] == 1].groupby(["tile", "branch"])
    ]
