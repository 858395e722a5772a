"""All the options of one analysis, as the workflow, `stiri fit` and the API take them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Final, Literal, NamedTuple, Self

from stiri.config.classes import SiteClass, list_binned_covariates, parse_classes
from stiri.config.fit_settings import FitSettings
from stiri.config.options import (
    FILE,
    FLAG,
    TEXT,
    OptionRecord,
    ValueType,
    create_choice_type,
    define_option,
    get_options,
    parse_options,
    select_values,
)
from stiri.config.parsing import parse_mapping, parse_size, parse_text
from stiri.config.selection import TILE_UNITS, SiteSelection
from stiri.config.trees import AUTO_TREE, SpeciesLister, resolve_tree
from stiri.errors import InputError
from stiri.trees.tree import Tree

AUTO_TILE_SIZE: Final = "auto"


def _parse_tile_size(value: object) -> int | Literal["auto"]:
    return AUTO_TILE_SIZE if str(value).strip().lower() == AUTO_TILE_SIZE else parse_size(value)


@dataclass(frozen=True)
class AnalysisOptions(OptionRecord):
    """The options of an analysis that neither SiteSelection nor FitSettings holds."""

    species_aliases: str | None = define_option(
        FILE, "A table of two columns: a tree's label, and the alignment's name."
    )
    outgroup: str | None = define_option(TEXT, "The species on whose branch the root lies.")
    focal: str | None = define_option(
        TEXT,
        "The branch on which classes are compared, and whose columns a tile counts; by default "
        "the first identifiable leaf that is not sparse.",
    )
    tile_size: int | Literal["auto"] | None = define_option(
        ValueType(_parse_tile_size, "SIZE"),
        "Like 50000, 50kb or 1e6, or auto for about a thousand substitutions on the focal branch. "
        "By default all the input is one tile; in a config, the default is auto.",
    )
    tile_by: str = define_option(
        create_choice_type(*TILE_UNITS),
        "Whether the tile size counts usable columns or reference positions.",
        "columns",
    )
    classes: Mapping[str, Any] | None = define_option(
        ValueType(partial(parse_mapping, parse_item=lambda definition: definition)),
        "Classes of sites to fit beside all the sites, by name.",
    )
    covariates: Mapping[str, str] | None = define_option(
        ValueType(parse_mapping), "Files of values along the reference, by name."
    )
    simulated: bool = define_option(FLAG, "Label the data as simulated.", False)


ANALYSIS_OPTIONS = get_options(SiteSelection, FitSettings, AnalysisOptions)


class AnalysisConfig(NamedTuple):
    """The validated options of an analysis.

    Attributes:
        is_tree_inferred: Whether `settings.tree` is a placeholder for the tree that the data give.
    """

    selection: SiteSelection
    settings: FitSettings
    options: AnalysisOptions
    site_classes: tuple[SiteClass, ...]
    is_tree_inferred: bool

    @classmethod
    def from_values(cls, tree: Tree, values: Mapping[str, Any]) -> Self:
        """Build the records from the results of `resolve_tree`."""
        values = {**values, "species": tree.species}
        selection = SiteSelection(**select_values(values, get_options(SiteSelection)))
        fit_values = select_values(values, get_options(FitSettings))
        options = AnalysisOptions(**select_values(values, get_options(AnalysisOptions)))
        classes = parse_classes(options.classes, options.covariates or (), bool(selection.mask))
        is_inferred = values["tree"] == AUTO_TREE
        return cls(selection, FitSettings(tree, **fit_values), options, classes, is_inferred)


def parse_analysis_config(
    tree: Any, typed_values: Mapping[str, Any], list_species: SpeciesLister | None = None
) -> AnalysisConfig:
    """Validate the options of an analysis of local files. `resolve_tree` takes `list_species`."""
    values = parse_options(typed_values, ANALYSIS_OPTIONS) | {"tree": parse_text(tree)}
    config = AnalysisConfig.from_values(*resolve_tree(values, list_species))
    covariates = config.options.covariates or {}
    if unused := sorted(covariates.keys() - list_binned_covariates(config.site_classes)):
        raise InputError(
            f"No class uses the covariate {unused[0]!r}. Add one like {{'covariate': "
            f"{unused[0]!r}, 'bins': 5}} to `classes`; only the workflow correlates covariates."
        )
    selection = config.selection
    class_files = [path for site_class in config.site_classes for path in site_class.files]
    paths = [*selection.mask, *selection.exclude, *selection.include, selection.aliases]
    for path in filter(None, [*paths, *class_files, *covariates.values()]):
        if path != "-" and (Path(path).is_dir() or not Path(path).exists()):
            raise InputError(f"{path} does not exist, or is a directory.")
    return config
