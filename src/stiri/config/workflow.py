"""The options that only a workflow's config has, and the keys that each of its levels accepts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from stiri.config.analysis import ANALYSIS_OPTIONS
from stiri.config.options import (
    FILE,
    FILES,
    FLAG,
    INTEGER,
    NAMES,
    TEXT,
    OptionRecord,
    ValueType,
    create_choice_type,
    define_option,
    get_options,
    parse_options,
)
from stiri.config.parsing import parse_integer, parse_mapping, parse_size
from stiri.errors import InputError

PRESETS = ("example", "apes", "paper", "current", "paper-scale")
SCENARIO_NAMES = ("fly", "human", "primate")


@dataclass(frozen=True)
class SimulationOptions(OptionRecord):
    """The keys of a dataset's `simulate`."""

    scenario: str = define_option(
        create_choice_type(*SCENARIO_NAMES),
        "The paper's rates for flies or for humans, or the 192 rates measured in humans.",
    )
    chromosomes: Mapping[str, int] = define_option(
        ValueType(partial(parse_mapping, parse_item=parse_size)), "The usable columns of each."
    )
    seed: int = define_option(INTEGER, "The seed of the simulation.", 1)


def _parse_simulation(value: Any) -> dict[str, Any]:
    typed_values = parse_mapping(value, lambda item: item)
    values = parse_options(typed_values, get_options(SimulationOptions))
    if not (values.get("scenario") and values.get("chromosomes")):
        raise InputError("Give 'scenario' and 'chromosomes', like {chr1: 1Mb}.")
    return values


@dataclass(frozen=True)
class WorkflowOptions(OptionRecord):
    """Keys of a dataset that may also stand at the top level, as an analysis's may."""

    tree: str = define_option(TEXT, "Rooted Newick, a file that holds it, or auto.")
    compare_models: bool = define_option(FLAG, "Also fit the six models of Table 1.", False)
    cross_check: int = define_option(INTEGER, "The number of tiles to fit by both methods.")
    batch_size: int | None = define_option(
        ValueType(partial(parse_integer, minimum=1)), "The number of tiles per job."
    )
    reconstruct: tuple[str, ...] = define_option(
        NAMES, "The branches whose ancestors and substitutions to write.", ()
    )


@dataclass(frozen=True)
class DatasetOptions(WorkflowOptions):
    """Adds the keys that only a dataset may have."""

    name: str = define_option(TEXT, "The name of its directory in results/.")
    alignment: tuple[str, ...] = define_option(FILES, "Alignment files, globs or URLs.", ())
    origin: str | None = define_option(TEXT, "Where the files come from.")
    truth: str | None = define_option(FILE, "The truth.tsv of `stiri simulate`.")
    variants: str | None = define_option(FILE, "A VCF or BCF file whose SNPs to polarise.")
    simulate: Mapping[str, Any] | None = define_option(
        ValueType(_parse_simulation), "Genomes to simulate, in place of an alignment."
    )


@dataclass(frozen=True)
class RunOptions(OptionRecord):
    """Top-level keys that concern the run and not a dataset."""

    preset: str | None = define_option(create_choice_type(*PRESETS), "A built-in config.")
    mirror: str | None = define_option(TEXT, "Replaces the scheme and host of every URL.")
    download_cache: str | None = define_option(TEXT, "The directory of downloaded files.")


SHARED_OPTIONS = ANALYSIS_OPTIONS | get_options(WorkflowOptions)
DATASET_OPTIONS = SHARED_OPTIONS | get_options(DatasetOptions)
TOP_LEVEL_OPTIONS = SHARED_OPTIONS | get_options(RunOptions)
