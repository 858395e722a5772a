"""Reading, validating and merging the layers of a workflow's config."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from stiri.config.options import get_options, parse_options, select_values
from stiri.config.workflow import DATASET_OPTIONS, SHARED_OPTIONS, TOP_LEVEL_OPTIONS, RunOptions
from stiri.errors import InputError, add_error_context, format_suggestion
from stiri.files.text import read_text
from stiri.sources import WORKFLOW_ROOT

CONFIG_DIRECTORY = WORKFLOW_ROOT / "config"

type Config = dict[str, Any]


def get_preset_path(name: str) -> Path:
    """The example is config/config.yaml, where Snakemake's users and tools look for a config."""
    return CONFIG_DIRECTORY / f"{'config' if name == 'example' else name}.yaml"


class _TextLoader(yaml.SafeLoader):
    """Loads scalars as text, since YAML would read the name 010 as 8 and NO as false."""

    yaml_implicit_resolvers = {
        initial: [entry for entry in entries if entry[0].endswith((":null", ":merge"))]
        for initial, entries in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_scalar(self, node: Any) -> str:
        text = str(super().construct_scalar(node)).strip()
        if "\N{REPLACEMENT CHARACTER}" in text:
            raise InputError(f"{text!r} is not UTF-8. Save the file in UTF-8.")
        return text

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = set()
        for key, _ in node.value:
            if str(key.value) in keys:
                problem = f"{key.value!r} is given twice; each dataset must open with '- name:'"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            keys.add(str(key.value))
        return super().construct_mapping(node, deep)


def parse_yaml(text: str, location: str) -> Any:
    """Parse YAML with every scalar as text. `location` names the source in error messages."""
    # Text pasted from a web page is often indented with no-break spaces.
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    try:
        with add_error_context(location):
            return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line_index = error.problem_mark.line if error.problem_mark else 0
        line = [*text.splitlines(), ""][line_index]
        remedy = (
            "Use spaces, not tabs."
            if "\t" in line
            else "Check the indentation, and put 'quotes' around a value that contains ': ' or "
            "starts with * or a quote."
        )
        raise InputError(
            f"{location}, line {line_index + 1} ({line.strip()!r}): {error.problem}. {remedy}"
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{location} is not a text file. Save it as UTF-8 text.") from None


def read_config(path: Path) -> Config:
    typed_values = parse_yaml(read_text(path), str(path))
    if not isinstance(typed_values, dict):
        raise InputError(f"{path} has no 'key: value' lines. `stiri init` writes a config to edit.")
    with add_error_context(str(path)):
        return validate_config(typed_values)


def validate_config(typed_values: Mapping[str, Any]) -> Config:
    """Parse one layer of a config: a file, or the settings of a command line."""
    top_level_keys = [*TOP_LEVEL_OPTIONS, "datasets"]
    for key in typed_values:
        if key not in top_level_keys:
            remedy = (
                "It belongs to a dataset: under 'datasets:', in line with '- name:'."
                if key in DATASET_OPTIONS
                else format_suggestion(str(key), top_level_keys, "Keys")
            )
            raise InputError(f"{key!r} is not a key here. {remedy}")
    config = parse_options(select_values(typed_values, TOP_LEVEL_OPTIONS), TOP_LEVEL_OPTIONS)
    if (datasets := typed_values.get("datasets")) is not None:
        entries = datasets if isinstance(datasets, list | tuple) else [datasets]
        config["datasets"] = [_validate_dataset(entry) for entry in entries if entry is not None]
        if not config["datasets"]:
            raise InputError("'datasets' is empty. Give at least one.")
    return config


def _validate_dataset(typed_values: Any) -> Config:
    if not isinstance(typed_values, Mapping) or typed_values.get("name") in (None, ""):
        raise InputError(f"Each dataset must open with '- name:', but one is {typed_values!r}.")
    with add_error_context(f"dataset {typed_values['name']!r}"):
        if misplaced := sorted(typed_values.keys() & {*get_options(RunOptions), "datasets"}):
            raise InputError(f"{misplaced[0]!r} belongs at the top level, with no indentation.")
        return parse_options(typed_values, DATASET_OPTIONS)


def merge_layers(layers: Sequence[Config]) -> Config:
    """Merge validated layers into one config, in which every setting stands in its dataset.

    A later layer wins. Its datasets replace all earlier ones, and its top-level settings apply to
    every dataset except those of the same layer that set the key. The lowest layer is the preset,
    or the example if no layer has datasets.
    """
    presets = [layer["preset"] for layer in layers if "preset" in layer]
    has_datasets = any("datasets" in layer for layer in layers)
    if presets and has_datasets:
        raise InputError(f"Give either the preset {presets[-1]!r} or 'datasets', not both.")
    if not has_datasets:
        layers = [read_config(get_preset_path(["example", *presets][-1])), *layers]

    config: Config = {}
    shared_settings: Config = {}
    datasets: list[Config] = []
    for layer in layers:
        settings = select_values(layer, SHARED_OPTIONS)
        shared_settings |= settings
        if "datasets" in layer:
            datasets = [shared_settings | dataset for dataset in layer["datasets"]]
        else:
            datasets = [dataset | settings for dataset in datasets]
        config |= select_values(layer, get_options(RunOptions).keys() - {"preset"})
    return config | {"datasets": datasets}


def find_default_config(directory: Path, overrides: Mapping[str, Any]) -> list[Path]:
    """Return the config of `directory`, if it has one and `overrides` names no datasets."""
    if overrides.get("preset") or overrides.get("datasets"):
        return []
    candidates = (directory / "config.yaml", directory / "config" / "config.yaml")
    return list(filter(Path.is_file, candidates))[:1]


def load_config(files: Iterable[Path], overrides: Mapping[str, Any]) -> Config:
    """Merge config files in order, then the settings of a command line or a parent workflow."""
    layers = list(map(read_config, files))
    with add_error_context("The config"):
        layers.append(validate_config(overrides))
    return merge_layers(layers)
