"""Read access to a dataset's result tables, for the figures, tracks and HTML report."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import nan
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from stiri.files.formulas import escape_formula
from stiri.files.records import read_json
from stiri.files.tables import read_table
from stiri.inference.status import OK
from stiri.models.catalogue import MODELS, Model
from stiri.statistics.groups import merge_groups
from stiri.statistics.indices import INDICES, Hypothesis
from stiri.statistics.verdicts import SIGNS
from stiri.tile import ALL_SITES, POOLED
from stiri.trees.tree import Tree, parse_tree

# These tables grow with the tree, and the report shows only their rows for the focal branch.
_FOCAL_BRANCH_TABLES = ("tiles", "rates", "spectrum", "correlations")


class SummaryRow(NamedTuple):
    """The numeric columns and the note of a row of summary.tsv; `low` to `high` is its interval."""

    value: float = nan
    sd: float = nan
    low: float = nan
    high: float = nan
    truth: float = nan
    note: str = ""

    @classmethod
    def from_record(cls, record: Mapping[Any, Any], value_column: str, scale: int = 1) -> Self:
        """Take an estimate and its interval from a row of another table, times `scale`."""
        return cls(
            scale * record[value_column], low=scale * record["low"], high=scale * record["high"]
        )

    @property
    def is_significant(self) -> bool:
        """Whether the summary reports the estimate as different from 0."""
        return self.note in SIGNS


class SummarySection(dict[str, SummaryRow]):
    """Summary rows by quantity. A missing quantity gives a row of NaNs, and is not inserted."""

    def __missing__(self, quantity: str) -> SummaryRow:
        return SummaryRow()


@dataclass(frozen=True, eq=False)
class SavedResults:
    """The result files of one dataset (docs/outputs.md), each read on first use.

    Attributes:
        paths: The files by stem, such as `tiles` or `provenance`.
    """

    paths: dict[str, Path]
    _table_cache: dict[str, pd.DataFrame] = field(default_factory=dict)

    def has_table(self, name: str) -> bool:
        """Return whether the run wrote this table with at least one row."""
        return name in self.paths and not self.get_table(name).empty

    def get_table(self, name: str) -> pd.DataFrame:
        if name not in self._table_cache:
            self._table_cache[name] = (
                _read_branch_rows(self.paths[name], self.focal)
                if name in _FOCAL_BRANCH_TABLES
                else read_table(self.paths[name])
            )
        return self._table_cache[name]

    def select_rows(self, name: str, column: str, value: str) -> pd.DataFrame:
        """Return the rows of table `name` in which `column` equals `value`."""
        table = self.get_table(name)
        return table[table[column] == value]

    @cached_property
    def provenance(self) -> dict[str, Any]:
        return read_json(self.paths["provenance"])

    @cached_property
    def _summary_records(self) -> np.ndarray:
        """A structured array, since pandas' cost per call adds up over thousands of branches."""
        columns = ["quantity", *SummaryRow._fields]
        return np.asarray(self.get_table("summary")[columns].to_records(index=False))

    @cached_property
    def _section_row_indices(self) -> dict[Any, Any]:
        key_columns = ["section", "branch", "class", "region"]
        return self.get_table("summary").groupby(key_columns, sort=False).indices

    def get_section(
        self, name: str, branch: str | None = None, site_class: str = ALL_SITES, region: str = ""
    ) -> SummarySection:
        """Return a section of summary.tsv.

        Args:
            branch: None for the focal branch; "" for the rows that belong to no branch.
        """
        key = name, self.focal if branch is None else branch, site_class, region
        records = self._summary_records[self._section_row_indices.get(key, [])].tolist()
        return SummarySection({record[0]: SummaryRow._make(record[1:]) for record in records})

    @cached_property
    def run(self) -> dict[str, str]:
        """The run's `dataset`, `data`, `tree`, `focal`, `model`, `method` and `site_rates`."""
        return {key: row.note for key, row in self.get_section("run", "").items()}

    @property
    def name(self) -> str:
        return self.run["dataset"]

    @property
    def model(self) -> Model:
        return MODELS[self.run["model"]]

    @property
    def focal(self) -> str:
        return self.run["focal"]

    @property
    def is_simulated(self) -> bool:
        return self.run["data"] == "simulated"

    @cached_property
    def tree(self) -> Tree:
        return parse_tree(self.run["tree"])

    @cached_property
    def branches(self) -> list[str]:
        """The names of the identifiable branches, the focal branch first."""
        names = [self.tree.names[node] for node in self.tree.identifiable_branches]
        return sorted(names, key=lambda name: name != self.focal)

    @cached_property
    def sister(self) -> str:
        """The focal branch's sister; in a polytomy, the first sister."""
        focal_node = self.tree.names.index(self.focal)
        siblings = self.tree.get_children(self.tree.parents[focal_node])
        return next(self.tree.names[node] for node in siblings if node != focal_node)

    @cached_property
    def classes(self) -> dict[str, SummarySection]:
        """The `class` section of each site class. The class of all sites has none."""
        names = self.select_rows("summary", "section", "class")["class"].unique()
        return {name: self.get_section("class", "", name) for name in names}

    @cached_property
    def caveats(self) -> dict[str, str]:
        """The caveat of each site class that has one."""
        return {
            name: rows["caveat"].note for name, rows in self.classes.items() if rows["caveat"].note
        }

    @cached_property
    def warnings(self) -> pd.DataFrame:
        """The summary's warning rows, whose column `quantity` names the warning's source."""
        return self.select_rows("summary", "section", "warning")

    @cached_property
    def warning_sources(self) -> dict[Any, list[str]]:
        """The sources of the warnings, by (branch, site class)."""
        return self.warnings.groupby(["branch", "class"])["quantity"].apply(list).to_dict()

    @cached_property
    def tested_indices(self) -> list[str]:
        """The STIs and IRIs that the model does not fix at 0."""
        return [name for name, index in INDICES.items() if index.is_tested_in(self.model)]

    @property
    def reported_indices(self) -> list[str]:
        """Present and equilibrium GC content, then the tested indices."""
        return ["gc", "gc_equilibrium", *self.tested_indices]

    @cached_property
    def symmetric_indices(self) -> list[str]:
        """The tested indices that are equal on both strands, which compact displays show."""
        return [name for name in self.tested_indices if INDICES[name].parity == 1]

    def get_hypothesis_indices(self, hypothesis: Hypothesis) -> list[str]:
        return [name for name in self.tested_indices if INDICES[name].hypothesis is hypothesis]

    @cached_property
    def tiles(self) -> pd.DataFrame:
        """The focal branch's tiles for the class of all sites. Other classes are tiled apart."""
        return self.select_rows("tiles", "class", ALL_SITES)

    @cached_property
    def fitted_tiles(self) -> pd.DataFrame:
        return self.tiles[self.tiles["status"] == OK.name]

    @cached_property
    def counted_tiles(self) -> pd.DataFrame:
        """The tiles behind the genome-wide estimates: those fitted alone or in a group."""
        fits = merge_groups(self.tiles)
        ok_groups = fits.loc[(fits["status"] == OK.name) & (fits["tile"] < 0), "group"]
        return self.tiles[(self.tiles["status"] == OK.name) | self.tiles["group"].isin(ok_groups)]

    def select_rejecting_tiles(self, hypothesis: Hypothesis) -> pd.DataFrame:
        """Return the tiles that reject `hypothesis` at the summary's false discovery rate.

        The summary stores only their count, and they are the tiles with the smallest p-values.
        """
        count = self.get_section("rejections").get(f"{hypothesis.name}_fdr", SummaryRow(0)).value
        return self.fitted_tiles.sort_values(f"p_{hypothesis.name}", kind="stable").head(int(count))

    @cached_property
    def chromosome_outliers(self) -> list[tuple[str, str]]:
        """Each (chromosome, index) whose interval is disjoint from the overall interval.

        They are sorted by the gap between the intervals over the difference between the estimates,
        largest first.
        """
        overall_estimates, relative_gaps = self.get_section("estimate"), {}
        for chrom in self.counted_tiles["chrom"].unique():
            chromosome_estimates = self.get_section("estimate", region=chrom)
            for index in self.symmetric_indices:
                local, overall = chromosome_estimates[index], overall_estimates[index]
                if (gap := max(local.low - overall.high, overall.low - local.high)) > 0:
                    relative_gaps[chrom, index] = gap / abs(local.value - overall.value)
        return sorted(relative_gaps, key=lambda key: -relative_gaps[key])


def _read_branch_rows(path: Path, branch: str) -> pd.DataFrame:
    """Read one branch's rows. Lines without its name are not parsed, which bounds the memory."""
    cell = pd.Series([escape_formula(branch)])
    quoted = cell.to_csv(sep="\t", header=False, index=False, lineterminator="\n")
    branch_field = f"\t{quoted[:-1]}\t".encode()
    with path.open("rb") as source, NamedTemporaryFile() as filtered:
        filtered.write(source.readline())
        for line in source:
            # A quoted name may contain a line break.
            while b'"' in line and line.count(b'"') % 2:
                line += next(source)
            if branch_field in line:
                filtered.write(line)
        filtered.flush()
        table = read_table(filtered.name)
    return table[table["branch"] == branch].reset_index(drop=True)


def read_results(paths: Iterable[Path]) -> list[SavedResults]:
    """Group result files into datasets, one per directory.

    Directories are not searched, so that files from an earlier config are never reported.
    """
    datasets: dict[Path, SavedResults] = {}
    for path in paths:
        datasets.setdefault(path.parent, SavedResults({})).paths[path.stem] = path
    return list(datasets.values())


def get_natural_sort_key(name: str) -> tuple[bool, str, str]:
    """Return a key that sorts chr2 before chr10, and the pooled scaffolds last."""
    return name == POOLED, re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name
