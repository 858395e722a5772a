"""The plan of a dataset's tiles and classes of sites, and the loading of what it plans."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stiri.alignment.inspection.quality import collect_input_warnings
from stiri.alignment.store.store import Store
from stiri.alignment.tiling import MAX_TILES, load_tiles, merge_plan_rows, plan_tiles
from stiri.annotation.class_sites import ClassSites
from stiri.annotation.site_classes import ClassInputs, build_classes
from stiri.config.analysis import AUTO_TILE_SIZE, AnalysisOptions
from stiri.dataset.checked_tree import CheckedTree
from stiri.dataset.class_selection import SelectionCheck
from stiri.errors import InputError, add_error_context
from stiri.inference.conditions import MIN_SUBSTITUTIONS
from stiri.numeric.intervals import intersect_intervals, subtract_intervals
from stiri.statistics.groups import Group
from stiri.statistics.records import NO_SELECTION_BIAS, ClassDescription, ClassOverlap
from stiri.tile import Tile
from stiri.trees.tree import Tree

# Per tile and branch.
_RECOMMENDED_SUBSTITUTIONS = 1000
# The bounds of `tile_size: auto`. The smaller is about the least that a saturated tree can use.
_MIN_AUTO_TILE_SIZE, _MAX_AUTO_TILE_SIZE = 2000, 10_000_000


class PlanMetadata(NamedTuple):
    """What the steps after the fit need to know about a plan.

    Attributes:
        overlaps: Of every pair of classes, including `ALL_SITES` and each class with itself.
        warnings: About the input.
        is_simulated: Whether the alignment declares that it is simulated.
        tile_size: With `auto` resolved; None for one tile.
    """

    classes: list[ClassDescription]
    overlaps: list[ClassOverlap]
    warnings: list[str]
    is_simulated: bool
    tile_size: int | None

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {
            "classes": [description._asdict() for description in self.classes],
            "overlaps": [overlap._asdict() for overlap in self.overlaps],
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> PlanMetadata:
        return cls(
            classes=list(map(ClassDescription.from_json, fields["classes"])),
            overlaps=[ClassOverlap(**overlap) for overlap in fields["overlaps"]],
            warnings=fields["warnings"],
            is_simulated=fields["is_simulated"],
            tile_size=fields["tile_size"],
        )


class Plan(NamedTuple):
    """The tiles of all sites, followed by those of each class."""

    tiles: pd.DataFrame
    metadata: PlanMetadata


def _check_tile_size(tile_size: int | None, divergence: float) -> None:
    """Reject a size at which millions of tiles would be loaded only to find each too small."""
    if 0 < (difference_count := divergence * (tile_size or np.inf)) < MIN_SUBSTITUTIONS:
        recommended_size = float(f"{2 * _RECOMMENDED_SUBSTITUTIONS / divergence:.1g}")
        raise InputError(
            f"No tile of {tile_size:,} columns could be fitted: sisters differ at about "
            f"{difference_count:.2g} of them. Use larger tiles, such as {recommended_size:,.0f}."
        )


def _choose_tile_size(branch_length: float, site_count: int) -> int:
    """Return the columns that hold about a thousand substitutions, to two significant digits."""
    size = _RECOMMENDED_SUBSTITUTIONS / max(
        branch_length, _RECOMMENDED_SUBSTITUTIONS / _MAX_AUTO_TILE_SIZE
    )
    return int(float(f"{max(size, _MIN_AUTO_TILE_SIZE, 2 * site_count / MAX_TILES):.2g}"))


def plan_dataset(
    store: Store,
    checked_tree: CheckedTree,
    counted_species: Sequence[str] | None,
    options: AnalysisOptions,
    class_inputs: ClassInputs,
) -> Plan:
    """Locate the classes of sites in `store`, and divide all sites and each class into tiles.

    Args:
        counted_species: Those whose shared columns the tile size counts; None for all species.
        options: Of these, `tile_size`, `tile_by` and `focal` are used.
    """
    tile_by = options.tile_by
    if options.tile_size == AUTO_TILE_SIZE:
        length = checked_tree.branch_lengths[checked_tree.resolve_focal_branch(options.focal)]
        tile_size: int | None = _choose_tile_size(length, len(store.select_sites(counted_species)))
    else:
        tile_size = options.tile_size
    _check_tile_size(tile_size, checked_tree.divergence)
    tables, descriptions = [plan_tiles(store, tile_size, tile_by, counted_species)], []
    classes, class_warnings = build_classes(class_inputs, store, counted_species)
    warnings = collect_input_warnings(store, counted_species) + class_warnings
    declarations = {name: entry for entry in class_inputs.classes for name in entry.names}
    selection = SelectionCheck(store, checked_tree.reference_relative, counted_species)
    for sites in classes:
        with add_error_context(f"The class {sites.name!r}"):
            tables.append(plan_tiles(store, tile_size, tile_by, counted_species, sites))
        declaration = declarations[sites.name]
        # Genes and chromosomes are not chosen by the bases of the sites that they give.
        may_be_selected = declaration.files or declaration.bins
        bias = selection.measure_bias(sites) if may_be_selected else NO_SELECTION_BIAS
        descriptions.append(
            ClassDescription(
                name=sites.name,
                kind=declaration.kind,
                sites=int(tables[-1]["columns"].sum()),
                covariate=sites.covariate or (),
                covariate_name=declaration.sources[0] if sites.covariate else "",
                caveat=selection.format_caveat() if any(bias) else "",
                selection_bias=bias,
            )
        )
    overlaps = list(_count_overlaps(store, [ClassSites(), *classes], counted_species))
    metadata = PlanMetadata(
        descriptions, overlaps, warnings, store.metadata.is_simulated, tile_size
    )
    return Plan(pd.concat(tables, ignore_index=True), metadata)


def load_planned_tiles(store: Store, plan_rows: pd.DataFrame, tree: Tree) -> Iterator[Tile]:
    """Load the tiles of `plan_rows`, with their species in the order of `tree.species`."""
    species_rows = list(map(store.species.index, tree.species))
    return (tile.with_species(species_rows) for tile in load_tiles(store, plan_rows))


def load_groups(
    store: Store, plan_rows: pd.DataFrame, tree: Tree, groups: Sequence[Group]
) -> Iterator[tuple[Tile, str]]:
    """Return each of `groups` as one tile, with its `fitted_with`, from the plan of all tiles."""
    by_class = {name: rows for name, rows in plan_rows.groupby("class")}  # noqa: C416
    rows = [
        merge_plan_rows(
            by_class[group.site_class].iloc[np.array(group.tile_numbers) - 1], group.number
        )
        for group in groups
    ]
    tiles = load_planned_tiles(store, pd.concat([plan_rows.iloc[:0], *rows]), tree)
    return zip(tiles, (group.fitted_with for group in groups), strict=True)


def _count_overlaps(
    store: Store, classes: Sequence[ClassSites], species: Sequence[str] | None
) -> Iterator[ClassOverlap]:
    usable_sites = {
        includes_coding: store.select_sites(species, ClassSites(is_coding=includes_coding))
        for includes_coding in {sites.is_coding for sites in classes}
    }
    for first, second in combinations_with_replacement(classes, 2):
        shared = intersect_intervals(first.edges, second.edges)
        on_same_strand = subtract_intervals(
            subtract_intervals(
                shared, subtract_intervals(first.reverse_edges, second.reverse_edges)
            ),
            subtract_intervals(second.reverse_edges, first.reverse_edges),
        )
        shared_count, same_count = (
            int(usable_sites[first.is_coding and second.is_coding].count_within(edges).sum())
            for edges in (shared, on_same_strand)
        )
        yield ClassOverlap(first.name, second.name, same_count, shared_count - same_count)
