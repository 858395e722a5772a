"""A whole analysis in one process, for the command line and the API."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stiri.alignment.readers.detection import AlignmentSource
from stiri.alignment.store.store import create_temporary_store
from stiri.analysis import FittedTiles, fit_groups, fit_tiles, require_fitted_tile
from stiri.annotation.site_classes import ClassInputs
from stiri.config.analysis import AnalysisConfig
from stiri.dataset.checked_tree import check_tree
from stiri.dataset.plan import load_groups, load_planned_tiles, plan_dataset
from stiri.files.manifest import Writer, replace_files
from stiri.files.streams import FilePath
from stiri.files.tables import read_table, write_table
from stiri.statistics.comparisons import Comparisons, build_comparisons
from stiri.statistics.groups import attach_groups, find_groups
from stiri.statistics.records import ClassOverlap, RunMetadata
from stiri.statistics.summary import DatasetAssessment
from stiri.statistics.table_migration import migrate_tiles
from stiri.trees.tree import Tree
from stiri.user_warnings import issue_warnings

OUTPUT_FILE_NAMES = (
    *("tiles.tsv", "summary.tsv", "rates.tsv", "spectrum.tsv", "contrasts.tsv"),
    *("branches.tsv", "tree.nwk"),
)
# The key of `DataFrame.attrs` that holds a `RunMetadata` as JSON.
_METADATA_KEY = "stiri"


@dataclass(frozen=True, eq=False)
class Results:
    """The tables of a dataset, as docs/outputs.md describes them. Each is built on first use."""

    _fitted: FittedTiles
    _metadata: RunMetadata
    _overlaps: Sequence[ClassOverlap]

    @cached_property
    def tiles(self) -> pd.DataFrame:
        """A copy of tiles.tsv, whose `attrs` hold the run's metadata for `stiri.summarise`.

        Changing it affects neither the other tables nor what `write` writes.
        """
        # pandas copies the data of a shallow copy when either table is first modified.
        table = self._fitted.table.copy(deep=False)
        table.attrs = {_METADATA_KEY: self._metadata.to_json()}
        return table

    @cached_property
    def _assessment(self) -> DatasetAssessment:
        return DatasetAssessment(self._fitted.table, self._metadata)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self._assessment.build_summary()

    @cached_property
    def branches(self) -> pd.DataFrame:
        return self._assessment.build_branch_table()

    @cached_property
    def _comparisons(self) -> Comparisons:
        (table, counts), tree, focal = self._fitted, self._metadata.tree, self._metadata.focal
        assert tree and focal
        return build_comparisons(table, counts, tree, focal, self._overlaps)

    @property
    def rates(self) -> pd.DataFrame:
        return self._comparisons.rates

    @property
    def spectrum(self) -> pd.DataFrame:
        return self._comparisons.spectrum

    @property
    def contrasts(self) -> pd.DataFrame:
        return self._comparisons.contrasts

    @property
    def tree(self) -> str:
        """Newick, with lengths in substitutions per site."""
        return self._comparisons.tree

    def write(self, folder: FilePath) -> None:
        """Write the six tables and tree.nwk into the directory `folder`.

        Raises:
            InputError: If a file that stiri did not write has one of those names.
        """
        tables = (
            self._fitted.table,
            self.summary,
            self.rates,
            self.spectrum,
            self.contrasts,
            self.branches,
        )
        writers: list[Writer] = [partial(write_table, table) for table in tables]
        writers.append(lambda path: path.write_text(f"{self.tree}\n"))
        replace_files(Path(folder), dict(zip(OUTPUT_FILE_NAMES, writers, strict=True)))


def analyse_alignment(
    sources: Sequence[FilePath | AlignmentSource],
    config: AnalysisConfig,
    progress: Callable[..., Iterable[Any]] = lambda items, total: items,
) -> Results:
    """Read the alignment, check the tree, plan the tiles and fit them.

    Every warning of summary.tsv is issued as a `UserWarning`, as soon as it is known.
    """
    selection, settings, options = config.selection, config.settings, config.options
    class_inputs = ClassInputs(config.site_classes, options.covariates or {}, selection)
    store = create_temporary_store(sources, selection)
    given_tree = None if config.is_tree_inferred else settings.tree
    checked_tree = check_tree(store, given_tree, options.outgroup or "")
    settings = replace(settings, tree=checked_tree.tree)
    tree, neighbourhoods = checked_tree.tree, checked_tree.neighbourhoods
    focal = checked_tree.resolve_focal_branch(options.focal)
    counted_species = (
        checked_tree.get_neighbourhood_species(focal) if settings.fits_species_subsets else None
    )
    plan = plan_dataset(store, checked_tree, counted_species, options, class_inputs)
    messages, classes = [*checked_tree.warnings, *plan.metadata.warnings], plan.metadata.classes
    issue_warnings(messages)

    tiles = progress(load_planned_tiles(store, plan.tiles, tree), total=len(plan.tiles))
    fitted = fit_tiles(tiles, settings, neighbourhoods, classes=classes)
    if groups := find_groups(fitted.table):
        loaded_groups = progress(load_groups(store, plan.tiles, tree, groups), total=len(groups))
        group_fits = fit_groups(loaded_groups, settings, neighbourhoods, classes)
        fitted = FittedTiles(
            attach_groups(fitted.table, groups, group_fits.table),
            np.concatenate([fitted.counts, group_fits.counts]),
        )
    require_fitted_tile(fitted.table, messages)
    metadata = RunMetadata(
        tree=tree,
        focal=focal,
        is_simulated=options.simulated or plan.metadata.is_simulated,
        warnings={"tree": checked_tree.warnings, "input": plan.metadata.warnings},
        classes=classes,
    )
    results = Results(fitted, metadata, plan.metadata.overlaps)
    issue_warnings(row.note for row in results._assessment.list_warnings())
    return results


def summarise_tiles(
    tiles_or_path: pd.DataFrame | FilePath,
    tree: Tree | None = None,
    focal: str | None = None,
    simulated: bool = False,
) -> pd.DataFrame:
    """Return summary.tsv for some or all rows of any version's tiles.tsv.

    The table of `Results.tiles` carries its run's metadata, which the other arguments override.
    """
    if isinstance(tiles_or_path, pd.DataFrame):
        tiles = migrate_tiles(tiles_or_path)
    else:
        tiles = migrate_tiles(read_table(path := os.fspath(tiles_or_path)), path)
    fields = tiles.attrs.get(_METADATA_KEY)
    stored = RunMetadata.from_json(fields) if fields else RunMetadata()
    metadata = replace(
        stored,
        tree=tree or stored.tree,
        focal=focal or stored.focal,
        is_simulated=simulated or stored.is_simulated,
    )
    return DatasetAssessment(tiles, metadata).build_summary()
