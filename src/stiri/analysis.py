"""The fit of tiles that the rules, the command line and the API share."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stiri.config.fit_settings import FitSettings
from stiri.errors import InputError
from stiri.files.tables import build_table
from stiri.inference.context.estimator import NEIGHBOURHOOD_TREES, ContextEstimator
from stiri.inference.estimator import Estimator
from stiri.inference.reproducibility import create_tile_rng, limit_blas_threads
from stiri.inference.rooted.estimator import RootedEstimator
from stiri.inference.status import OK, STATUSES
from stiri.models.catalogue import RCS_CPG
from stiri.paper.fitting import create_optimiser
from stiri.statistics.counts import COUNT_VALUES, create_counts
from stiri.statistics.groups import attach_groups, merge_groups
from stiri.statistics.measure import TILE_COLUMNS, measure_branches
from stiri.statistics.records import NO_SELECTION_BIAS, ClassDescription
from stiri.tile import Tile
from stiri.trees.neighbourhoods import Neighbourhood, choose_neighbourhoods
lazy from stiri.models.scenarios import SCENARIOS, evolve_leaves

# Freeing one large block raises glibc's mmap threshold to its size. Otherwise the likelihood's
# arrays would be returned to the system at every step, and page-faulted in again at the next.
np.empty(30 << 20, np.uint8)

# A row takes ten times as much memory in a dict as in a table.
_ROW_BATCH_SIZE = 2000


class FittedTiles(NamedTuple):
    """tiles.tsv, and the counts of its `ok` rows (see `stiri.statistics.counts`)."""

    table: pd.DataFrame
    counts: NDArray[np.void]


def create_estimator(
    settings: FitSettings, neighbourhoods: Sequence[Neighbourhood] | None = None, null: bool = True
) -> Estimator:
    """Return the estimator for the model and method of `settings`; see `fit_tiles`."""
    if settings.rate_model.uses_neighbourhoods:
        return ContextEstimator(
            settings, neighbourhoods or choose_neighbourhoods(settings.tree), null
        )
    return RootedEstimator(create_optimiser(settings), null)


def fit_tiles(
    tiles: Iterable[Tile],
    settings: FitSettings,
    neighbourhoods: Sequence[Neighbourhood] | None = None,
    null: bool = True,
    classes: Sequence[ClassDescription] = (),
) -> FittedTiles:
    """Fit `tiles`, and return a row for each tile and identifiable branch.

    Args:
        tiles: Their species are in the order of `settings.tree.species`.
        neighbourhoods: For the context model. By default, the species fewest branches apart.
        null: Whether to simulate each branch's reversible null.
        classes: The tiles' classes, whose selection bias enters the allowance.
    """
    estimator = create_estimator(settings, neighbourhoods, null)
    return _fit_with_estimators(((tile, estimator) for tile in tiles), settings, classes)


def fit_groups(
    groups: Iterable[tuple[Tile, str]],
    settings: FitSettings,
    neighbourhoods: Sequence[Neighbourhood],
    classes: Sequence[ClassDescription],
) -> FittedTiles:
    """Fit each group of tiles, given as one tile and the `fitted_with` of the fit that needs it."""
    by_species = defaultdict(list)
    for fit in neighbourhoods:
        by_species[",".join(settings.tree.names[leaf] for leaf in fit.species)].append(fit)
    tasks = (
        (tile, create_estimator(settings, by_species[fitted_with], null=False))
        for tile, fitted_with in groups
    )
    return _fit_with_estimators(tasks, settings, classes)


def _fit_with_estimators(
    tasks: Iterable[tuple[Tile, Estimator]],
    settings: FitSettings,
    classes: Sequence[ClassDescription],
) -> FittedTiles:
    rows = _generate_rows(tasks, settings, classes)
    with limit_blas_threads():
        batches = [_tabulate_rows(batch) for batch in batched(rows, _ROW_BATCH_SIZE, strict=False)]
    tables, counts = zip(*batches or [_tabulate_rows(())], strict=True)
    return FittedTiles(pd.concat(tables, ignore_index=True), np.concatenate(counts))


def _generate_rows(
    tasks: Iterable[tuple[Tile, Estimator]],
    settings: FitSettings,
    classes: Sequence[ClassDescription],
) -> Iterator[tuple[dict[str, Any], NDArray[np.void] | None]]:
    """Yield each row's cells and count values, and release the much larger estimate."""
    biases = {description.name: description.selection_bias for description in classes}
    for tile, estimator in tasks:
        bias = biases.get(tile.site_class, NO_SELECTION_BIAS)
        estimates = estimator.estimate_branches(tile, partial(create_tile_rng, settings, tile))
        for node, row in measure_branches(estimates, settings.rate_model).items():
            yield row.to_cells(tile, node, settings, bias), row.count_values


def _tabulate_rows(rows: Sequence[tuple[dict[str, Any], NDArray[np.void] | None]]) -> FittedTiles:
    table = build_table([cells for cells, _ in rows], TILE_COLUMNS)
    counts = create_counts(table[table["status"] == OK.name])
    count_values = [values for _, values in rows if values is not None]
    counts[list(COUNT_VALUES.names or ())] = np.array(count_values, COUNT_VALUES)
    return FittedTiles(attach_groups(table), counts)


def analyse_tiles(tiles: Iterable[Tile], settings: FitSettings, null: bool = True) -> pd.DataFrame:
    """Return tiles.tsv alone, with the default neighbourhoods."""
    return fit_tiles(tiles, settings, null=null).table


def require_fitted_tile(table: pd.DataFrame, warnings: Sequence[str] = ()) -> None:
    """Raise an `InputError` that counts the statuses, if no tile or group of tiles is `ok`.

    Args:
        warnings: About the tree and the input. As the likelier cause, they replace the advice.
    """
    if (table["status"] == OK.name).any() or (merge_groups(table)["status"] == OK.name).any():
        return
    tile_counts = table.drop_duplicates(["class", "tile", "status"])["status"].value_counts()
    reasons = [
        f"{count} {status.name} ({status.meaning if warnings else status.format_explanation()})"
        for status, count in zip(
            map(STATUSES.__getitem__, tile_counts.index), tile_counts, strict=True
        )
    ]
    cause = f" The likely cause: {' '.join(warnings)}" if warnings else ""
    raise InputError(
        f"No tile could be fitted. The largest has {max(table['columns'], default=0):,} usable "
        f"columns, and the statuses are {', '.join(reasons)}.{cause}"
    )


def compile_model_kernels() -> None:
    """Compile the kernels of the simulation and of every estimator, or load them from the cache."""
    scenario, column_count = SCENARIOS["fly"], 20_000
    bases = evolve_leaves(scenario, column_count, np.random.default_rng(0))
    tile = Tile(1, "simulated", 0, column_count, bases, np.arange(column_count) > 0)
    for method in RCS_CPG.methods:
        analyse_tiles([tile], FitSettings(scenario.tree, RCS_CPG.name, method))
    analyse_tiles([tile.with_species([0, 1, 2, 2])], FitSettings(NEIGHBOURHOOD_TREES[4]))
