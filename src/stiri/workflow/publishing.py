"""Copying finished files from the work directory into results/.

The work directory mirrors results/. A set of files is published only when it is complete, so a
failed run leaves the previous results, and a directory never mixes two runs.
"""

import json
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from stiri.errors import InputError
from stiri.files import manifest
from stiri.files.records import read_json

# Snakemake would empty a `directory()` output, so a directory's output is this file inside it.
FLAG_NAME = ".published"


def publish_files(
    source_directory: Path,
    target_directory: Path,
    sources: Iterable[Path],
    outputs: Iterable[Path] = (),
    keep: Collection[str] = (),
) -> None:
    """Replace the files that stiri owns in `target_directory` by copies of `sources`.

    Args:
        sources: Files and directories in `source_directory`, or that directory itself.
        outputs: The rule's outputs. The flags among them are created.
        keep: The names of owned files that are still current.
    """
    files = [
        path for source in sources for path in (source, *source.rglob("[!.]*")) if path.is_file()
    ]
    # The provenance comes first, so that tables never lie there without it. In name order, an
    # index follows its file, and so is the newer of the two.
    files.sort(key=lambda path: (path.name != "provenance.json", path))
    writers: dict[str, manifest.Writer] = {
        str(path.relative_to(source_directory)): partial(shutil.copyfile, path) for path in files
    }
    flags = [path for path in outputs if path.name == FLAG_NAME]
    writers |= {str(path.relative_to(target_directory)): Path.touch for path in flags}
    manifest.delete_files(target_directory, keep={*writers, *keep})
    manifest.replace_files(target_directory, writers)


def find_other_datasets(results: Path, names: Iterable[str]) -> list[Path]:
    """Return the directories that hold results of datasets with none of these `names`."""
    paths = [*results.glob("*/tiles.tsv"), *results.glob("*/provenance.json")]
    return sorted({path.parent for path in paths} - {results / name for name in names})


def require_only_example(results: Path, simulations: Mapping[str, Any]) -> None:
    """Refuse any results but the example's, whose `simulate` keys are given by dataset name."""
    for directory in find_other_datasets(results, ()):
        with suppress(OSError, KeyError, json.JSONDecodeError):
            config = read_json(directory / "provenance.json")["config"]
            if config["simulate"] == simulations[directory.name]:
                continue
        raise InputError(
            f"{directory} holds results that are not the simulated example's, and the example "
            "would replace them or their report. Name their config with --configfile, or run the "
            "example in another directory."
        )
