"""summary.tsv and branches.tsv: the verdicts, warnings and descriptive rows of a dataset."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from stiri.errors import InputError
from stiri.files.tables import build_table
from stiri.models.catalogue import MODELS, Model
from stiri.statistics.assembly import build_assembly_warnings
from stiri.statistics.branch_table import build_branch_table
from stiri.statistics.branch_warnings import build_branch_warnings
from stiri.statistics.descriptive import build_chromosome_rows, build_descriptive_rows
from stiri.statistics.genome import TileArrays, group_by_class_and_branch, select_ok_rows
from stiri.statistics.groups import merge_groups
from stiri.statistics.records import ClassDescription, RunMetadata, SummaryRow
from stiri.statistics.verdicts import BranchAssessment, BranchKey, assess_branches
from stiri.tile import ALL_SITES

_COLUMNS = (
    *("section", "branch", "region", "quantity", "value", "sd", "low", "high", "truth", "note"),
    "class",
)
_SECTIONS = (
    *("warning", "run", "class", "verdict", "estimate", "allowance", "outgroup_shift"),
    *("real_variance_share", "status", "coverage", "rejections", "mean_of_tiles", "paper_test"),
)
_SECTIONS_WITH_TRUTH = ("estimate", "mean_of_tiles")


class DatasetAssessment:
    """The genome-wide results of some or all rows of tiles.tsv. docs/outputs.md has the tables."""

    def __init__(self, tiles: pd.DataFrame, metadata: RunMetadata | None = None) -> None:
        self._table, self._metadata = tiles, metadata or RunMetadata()
        self._model = MODELS[tiles["model"].iloc[0]]
        self._tiles = group_by_class_and_branch(tiles)
        self._fits = self._split_fits(merge_groups(tiles))
        self._ok_fits = {key: select_ok_rows(fits) for key, fits in self._fits.items()}
        self._assessments = assess_branches(self._ok_fits, self._model)

    def _split_fits(self, fits: pd.DataFrame) -> dict[BranchKey, TileArrays]:
        parts = self._tiles if fits is self._table else group_by_class_and_branch(fits)
        return {key: parts[key] for key in self._tiles}

    def list_warnings(self) -> list[SummaryRow]:
        """Return the warnings that follow from the fits, without those of the metadata."""
        rows = [
            row._replace(branch=branch, site_class=site_class)
            for (site_class, branch), fits in self._fits.items()
            for row in build_branch_warnings(fits, self._model, site_class, branch)
        ]
        keys = {key[1]: key for key in self._fits if key[0] == ALL_SITES}
        ok_fits = {branch: self._ok_fits[key] for branch, key in keys.items()}
        assessments = {branch: self._assessments[key] for branch, key in keys.items()}
        return [*rows, *build_assembly_warnings(ok_fits, assessments, self._metadata.tree)]

    def build_summary(self, truth: pd.DataFrame | None = None) -> pd.DataFrame:
        """Return summary.tsv.

        Args:
            truth: For simulated data, a table with the columns `branch`, `quantity` and `truth`.
        """
        rows = [*_build_run_rows(self._table, self._model, self._metadata), *self.list_warnings()]
        chromosome_fits = self._split_fits(merge_groups(self._table, by_chromosome=True))
        for (site_class, branch), assessment in self._assessments.items():
            branch_rows = (
                *build_assessment_rows(assessment),
                *build_chromosome_rows(select_ok_rows(chromosome_fits[site_class, branch])),
                *build_descriptive_rows(self._tiles[site_class, branch], assessment, self._model),
            )
            rows += [row._replace(branch=branch, site_class=site_class) for row in branch_rows]
        return _tabulate_summary(sorted(rows, key=lambda row: _SECTIONS.index(row.section)), truth)

    def build_branch_table(self) -> pd.DataFrame:
        """Return branches.tsv."""
        return build_branch_table(self._assessments)


def _tabulate_summary(rows: list[SummaryRow], truth: pd.DataFrame | None) -> pd.DataFrame:
    table = build_table([row._asdict() | {"class": row.site_class} for row in rows], _COLUMNS)
    if truth is not None:
        true_values = truth.set_index(["branch", "quantity"])["truth"].astype(float).to_dict()
        table["truth"] = [
            true_values.get((row.branch, row.quantity), np.nan)
            if row.section in _SECTIONS_WITH_TRUTH
            else np.nan
            for row in rows
        ]
    return table


def build_assessment_rows(assessment: BranchAssessment) -> Iterator[SummaryRow]:
    """Yield the genome-wide rows of one branch."""
    for hypothesis, verdict in assessment.verdicts.items():
        yield SummaryRow("verdict", hypothesis.name, verdict.p_value, note=verdict.note)
    for name, estimate in assessment.estimates.items():
        yield SummaryRow("estimate", name, **estimate._asdict())
    for name, allowance in assessment.allowances.items():
        yield SummaryRow("allowance", name, allowance)
    for name, shift in assessment.outgroup_shifts.items():
        yield SummaryRow("outgroup_shift", name, **shift._asdict())


def _build_run_rows(
    tiles: pd.DataFrame, model: Model, metadata: RunMetadata
) -> Iterator[SummaryRow]:
    """Yield the run's warnings, settings and classes, after checking the names of the branches."""
    tree, branches = metadata.tree, list(tiles["branch"].unique())
    focal = metadata.focal or branches[0]
    if unknown := sorted({*branches, focal} - set(tree.names if tree else branches)):
        raise InputError(f"The branch {unknown[0]!r} is not in the {'tree' if tree else 'table'}.")
    # A failed cross-check puts every result in question, so it comes first.
    for source in sorted(metadata.warnings, key=lambda source: source != "cross_check"):
        yield from (SummaryRow("warning", source, note=note) for note in metadata.warnings[source])
    settings = {
        "dataset": metadata.dataset,
        "data": "simulated" if metadata.is_simulated else "real",
        "tree": tree.newick() if tree else "",
        "focal": tree.resolve_focal_branch(metadata.focal) if tree else focal,
        "model": model.name,
        "method": tiles["method"].iloc[0],
        "site_rates": "gamma" if tiles["rate_variance"].notna().any() else "uniform",
        "assumes": model.assumptions,
    }
    yield from (SummaryRow("run", name, note=value) for name, value in settings.items())
    class_names = set(tiles["class"].unique())
    for description in metadata.classes:
        if description.name in class_names:
            yield from _build_class_rows(description)


def _build_class_rows(description: ClassDescription) -> Iterator[SummaryRow]:
    name = description.name
    yield SummaryRow("class", "sites", description.sites, note=description.kind, site_class=name)
    if description.covariate:
        (low, mean, high), note = description.covariate, description.covariate_name
        yield SummaryRow("class", "covariate", mean, low=low, high=high, note=note, site_class=name)
    if description.caveat:
        yield SummaryRow("class", "caveat", note=description.caveat, site_class=name)
