"""Loading a job's tree, site selection and tiles. `inputs` is the job's `snakemake.input`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from stiri.alignment.store.store import Store
from stiri.config.selection import SiteSelection
from stiri.dataset.checked_tree import CheckedTree
from stiri.dataset.plan import PlanMetadata, load_groups, load_planned_tiles
from stiri.files.records import read_json
from stiri.files.tables import read_table
from stiri.statistics.groups import Group
from stiri.statistics.records import ClassDescription
from stiri.tile import ALL_SITES, Tile
from stiri.trees.tree import Tree
from stiri.workflow.job import resolve_input_path


def read_checked_tree(inputs: Any) -> CheckedTree:
    return CheckedTree.from_json(read_json(inputs.tree))


def read_classes(inputs: Any) -> list[ClassDescription]:
    return PlanMetadata.from_json(read_json(inputs.classes)).classes


def read_groups(inputs: Any) -> list[Group]:
    return list(map(Group._make, read_json(inputs.groups)))


def build_job_selection(inputs: Any, site_values: Mapping[str, Any]) -> SiteSelection:
    """Combine the dataset's `site_values` with the region and alias files among `inputs`."""
    region_paths = {
        key: [str(resolve_input_path(path)) for path in inputs[key]]
        for key in ("mask", "exclude", "include")
    }
    aliases = str(resolve_input_path(inputs.aliases[0])) if inputs.aliases else None
    return SiteSelection(aliases=aliases, **region_paths, **site_values)  # type: ignore[arg-type]


def load_tile_batch(inputs: Any, tree: Tree, batch: str) -> Iterator[Tile]:
    plan_rows = read_table(inputs.plan).iloc[parse_batch(batch)]
    return load_planned_tiles(Store(inputs.columns), plan_rows, tree)


def load_tile_sample(inputs: Any, tree: Tree, max_count: int) -> Iterator[Tile]:
    """Load evenly spaced tiles of all sites. Short tiles are used only if there are no others."""
    plan = read_table(inputs.plan)
    plan = plan[plan["sites"] == ALL_SITES]
    candidates = plan if plan["short"].all() else plan[~plan["short"].astype(bool)]
    count = min(max_count, len(candidates))
    rows = ((np.arange(count) + 0.5) * len(candidates) / max(count, 1)).astype(int)
    return load_planned_tiles(Store(inputs.columns), candidates.iloc[rows], tree)


def load_group_batch(inputs: Any, tree: Tree, batch: str) -> Iterator[tuple[Tile, str]]:
    groups = read_groups(inputs)[parse_batch(batch)]
    return load_groups(Store(inputs.columns), read_table(inputs.plan), tree, groups)


def parse_batch(batch: str) -> slice:
    """Convert FIRST-LAST, counted from 1."""
    first, last = map(int, batch.split("-"))
    return slice(first - 1, last)
