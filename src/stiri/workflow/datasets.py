"""The datasets of a merged config, with their files resolved and their keys validated."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from stiri.config.analysis import AUTO_TILE_SIZE, AnalysisConfig, AnalysisOptions
from stiri.config.classes import SiteClass, list_binned_covariates
from stiri.config.fit_settings import FitSettings
from stiri.config.loading import Config
from stiri.config.options import get_options, select_values
from stiri.config.selection import SiteSelection
from stiri.config.species_aliases import SpeciesAliases
from stiri.config.trees import AUTO_TREE, resolve_branches, resolve_tree
from stiri.config.workflow import DatasetOptions
from stiri.errors import InputError, add_error_context
from stiri.models.catalogue import GENERAL
from stiri.report.file_names import VARIANTS_FILE
from stiri.trees.tree import Tree
from stiri.workflow.inputs import InputFiles, hash_source, to_safe_file_name
from stiri.workflow.locations import WORK_DIRECTORY
lazy from stiri.files.streams import open_input

_RESERVED_NAMES = ("paper", "validation", "report.html", "inputs", "compiled")
_REGION_KEYS = ("mask", "exclude", "include", "aliases")
_DEFAULT_CROSS_CHECK_TILES = 2

# A batch should outlast its second of start-up several times, and a cluster's queue stay short.
_TARGET_BATCH_SECONDS = 10
_MAX_BATCH_COUNT = 200


@dataclass(frozen=True)
class Dataset:
    """One dataset, as the rules need it.

    Attributes:
        config: Its keys for the provenance, with the defaults filled in, and the tree as Newick or
            `auto`.
        files: The paths by which rules name its input, under the roles alignment, mask, exclude,
            include, aliases, truth, variants, covariate and class.
        settings: Under `tree: auto`, their tree is a placeholder with the right species.
        site_classes: Its `classes`, with their files named as in `files`.
    """

    config: Config
    files: dict[str, list[str]]
    selection: SiteSelection
    settings: FitSettings
    options: AnalysisOptions
    workflow: DatasetOptions
    site_classes: tuple[SiteClass, ...]

    @property
    def covariates(self) -> dict[str, str]:
        return dict(zip(self.options.covariates or (), self.files["covariate"], strict=True))

    @property
    def binned_covariates(self) -> dict[str, str]:
        return select_values(self.covariates, list_binned_covariates(self.site_classes))

    @property
    def class_files(self) -> list[str]:
        return [*self.files["class"], *self.binned_covariates.values()]

    @cached_property
    def shards(self) -> dict[str, str]:
        """Each alignment file, by a name that adding or removing another does not change."""
        paths = self.files["alignment"]
        return {f"{to_safe_file_name(path)}-{hash_source(path)}": path for path in paths}

    @property
    def region_files(self) -> dict[str, list[str]]:
        return select_values(self.files, _REGION_KEYS)

    @property
    def site_values(self) -> Config:
        """The fields of its SiteSelection that are not files.

        The species are sorted, so that another tree of the same species rescans nothing.
        """
        values = self.selection.get_values() | {"species": tuple(sorted(self.selection.species))}
        return {key: value for key, value in values.items() if key not in _REGION_KEYS}

    @property
    def scan_values(self) -> Config:
        """The fields of the SiteSelection with which a file is scanned."""
        return SiteSelection(**self.site_values).to_scan_selection().get_values()

    @property
    def fit_values(self) -> Config:
        """The fields of its FitSettings, except the tree."""
        return self.settings.get_values() | {"dataset": self.workflow.name}

    @property
    def simulation_values(self) -> Config:
        """The fields of its SimulationSettings."""
        values = select_values(self.workflow.simulate or {}, ("scenario", "seed"))
        return values | {"reference": self.selection.reference}

    @property
    def planning_focal(self) -> str | None:
        """`focal`, if the plan of tiles depends on it; otherwise a new one refits nothing."""
        is_used = self.settings.fits_species_subsets or self.options.tile_size == AUTO_TILE_SIZE
        return self.options.focal if is_used else None

    @property
    def given_tree(self) -> str | None:
        """The tree as Newick; None if it is to be inferred."""
        return None if self.workflow.tree == AUTO_TREE else self.workflow.tree

    @property
    def species_count(self) -> int:
        return len(self.selection.species)

    def estimate_fit_seconds(self, megabases: float) -> float:
        """Return the rough cost of fitting one tile, for batch sizes and time limits."""
        model = self.settings.rate_model
        if self.settings.uses_paper_method:
            return 0.4 + 0.3 * megabases
        if model.uses_neighbourhoods:
            # Each further species adds a leaf and an inner branch, each with a second outgroup.
            return (0.02 + 0.02 * megabases) * (1 + 8 * (self.species_count - 3))
        seconds = 0.025 if model.has_context else 0.003
        seconds *= 3 if self.settings.site_rates == "gamma" else 1
        return (seconds + 0.01 * megabases) * (self.species_count / 3) ** 3

    def estimate_group_seconds(self, megabases: float) -> float:
        """Return the rough cost of fitting one group of tiles, which serves only one fit."""
        fit_count = max(1, 2 * self.species_count - 5) if self.settings.fits_species_subsets else 1
        return self.estimate_fit_seconds(megabases) / fit_count

    def estimate_comparison_seconds(self, megabases: float) -> float:
        """Return the rough cost of fitting the models of Table 1 to one tile."""
        if self.settings.uses_paper_method:
            return 1.5
        return (0.005 + 0.005 * megabases) * (self.species_count / 3) ** 3

    def plan_batches(self, tile_count: int, seconds_per_tile: float) -> list[str]:
        """Return the tiles of each job as FIRST-LAST, counted from 1."""
        batch_count = math.ceil(tile_count * seconds_per_tile / _TARGET_BATCH_SECONDS)
        size = self.workflow.batch_size or math.ceil(
            max(tile_count, 1) / min(max(batch_count, 1), _MAX_BATCH_COUNT)
        )
        starts = range(0, tile_count, size)
        return [f"{start + 1}-{min(start + size, tile_count)}" for start in starts]


def resolve_datasets(
    config: Config, must_exist: bool = True
) -> tuple[dict[str, Dataset], InputFiles]:
    """Return each dataset by its name, and the input files of them all."""
    inputs = InputFiles(config.get("mirror"), must_exist)
    datasets: dict[str, Dataset] = {}
    for values in config["datasets"]:
        with add_error_context(f"Dataset {values['name']!r}"):
            _check_name(values["name"], datasets)
            datasets[values["name"]] = _resolve_dataset(values, inputs)
    return datasets, inputs


def _check_name(name: str, used_names: Iterable[str]) -> None:
    if re.search(r"[/{}<>\x00-\x1f]|^\.", name) or len(name.encode()) > 100:
        raise InputError(
            "The name becomes a directory. Keep it under 100 characters, with none of / { } < > "
            "and no leading dot."
        )
    # Some file systems are case-insensitive.
    if name.lower() in map(str.lower, (*used_names, *_RESERVED_NAMES)):
        raise InputError("Another dataset, or the workflow itself, has this name. Choose another.")


def _resolve_dataset(values: Config, inputs: InputFiles) -> Dataset:
    if "tree" not in values:
        raise InputError("The key 'tree' is missing. Add a line like 'tree: ((A,B),C)'.")
    if bool(values.get("alignment")) == ("simulate" in values):
        raise InputError("Give either 'alignment', with its files, or 'simulate'.")

    tree, values = resolve_tree({"tile_size": AUTO_TILE_SIZE} | values)
    values["simulated"] = values.get("simulated") or "simulate" in values or "truth" in values
    files = _register_files(values, inputs)
    analysis = AnalysisConfig.from_values(tree, values | {"mask": files["mask"]})
    is_paper_model = "paper" in analysis.settings.rate_model.methods
    values.setdefault("cross_check", _DEFAULT_CROSS_CHECK_TILES if is_paper_model else 0)
    values["reconstruct"] = _resolve_reconstructed_branches(tree, values)
    result_path = Path("results", values["name"], VARIANTS_FILE).resolve()
    if any(Path(inputs.sources[path]).resolve() == result_path for path in files["variants"]):
        raise InputError(f"variants: the run would replace {result_path}. Copy it elsewhere.")
    workflow = DatasetOptions(**select_values(values, get_options(DatasetOptions)))
    if workflow.compare_models:
        with add_error_context("compare_models"):
            FitSettings(tree, GENERAL.name)

    for path in filter(Path.is_file, map(Path, files["truth"] if workflow.truth else ())):
        with open_input(path) as stream:
            if not {b"branch", b"quantity", b"truth"} <= set(stream.readline().split()):
                raise InputError(f"truth: {path} lacks the columns branch, quantity and truth.")

    site_classes = []
    for site_class in analysis.site_classes:
        with add_error_context(f"The class {site_class.name!r}"):
            paths = inputs.register(_expand_chromosomes(site_class.files, values))
        files["class"] += paths
        site_classes.append(site_class._replace(sources=tuple(paths) or site_class.sources))

    records = analysis.selection, analysis.settings, analysis.options, workflow
    config = {
        key: values.get(key) if key in ("species", "mask") else value
        for record in records
        for key, value in record.get_values().items()
    }
    config = {key: value for key, value in config.items() if value not in (None, ())}
    return Dataset(config, files, *records, tuple(site_classes))


def _resolve_reconstructed_branches(tree: Tree, values: Config) -> list[str]:
    """Return the branches by the alignment's names. Those of an inferred tree are checked later."""
    names = SpeciesAliases(values.get("species_aliases")).get_names(values.get("reconstruct", ()))
    with add_error_context("reconstruct"):
        return resolve_branches(tree, names) if names and values["tree"] != AUTO_TREE else names


def _expand_chromosomes(locations: Any, values: Config) -> list[str]:
    """Replace each path or URL that contains {chr} by one for each chromosome."""
    expanded = []
    for location in [locations] if isinstance(locations, str) else locations:
        if "{chr}" in location and not values.get("chromosomes"):
            raise InputError(f"{location} contains {{chr}}, so 'chromosomes' must list them.")
        names = values["chromosomes"] if "{chr}" in location else [""]
        expanded += [location.replace("{chr}", name) for name in names]
    return expanded


def _register_files(values: Config, inputs: InputFiles) -> dict[str, list[str]]:
    def register_key(key: str, locations: list[str], is_single: bool) -> list[str]:
        try:
            paths = inputs.register(locations)
        except InputError as error:
            origin = f" The files come from: {values['origin']}" if "origin" in values else ""
            raise InputError(f"{key}: {error}{origin}") from None
        if is_single and len(paths) > 1:
            raise InputError(f"{key}: Name one file, not {len(paths)}.")
        return paths

    single_keys = ("aliases", "truth", "variants")
    files = {
        key: register_key(key, _expand_chromosomes(values.get(key, ()), values), key in single_keys)
        for key in ("alignment", *_REGION_KEYS, "truth", "variants")
    }
    files["covariate"] = [
        path
        for name, location in values.get("covariates", {}).items()
        for path in register_key(f"covariates, {name}", [location], is_single=True)
    ]
    files["class"] = []
    if "simulate" in values:
        directory = f"{WORK_DIRECTORY}/{values['name']}/simulated"
        numbers = range(1, len(values["simulate"]["chromosomes"]) + 1)
        files["alignment"] = [f"{directory}/{number}.maf.gz" for number in numbers]
        files["mask"].append(f"{directory}/genes.gtf.gz")
        files["truth"] = [f"{directory}/truth.tsv"]
    return files
