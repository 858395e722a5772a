"""The record of the code, config and input that made a dataset's results."""

import importlib.metadata
import platform
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from stiri.sources import PACKAGE, hash_file, hash_files
from stiri.workflow.locations import is_url

type Record = dict[str, Any]

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "llvmlite", "biopython", "matplotlib", "xopen")


def describe_file(path: Path, sha256: str | None = None) -> Record:
    """Return a file's size and checksum. An alignment's `sha256` is known from its scan."""
    return {"bytes": path.stat().st_size, "sha256": sha256 or hash_file(path)}


def build_provenance(
    config: Record, sources: Iterable[tuple[str, str]], files: Iterable[Record], versions: Record
) -> Record:
    """Return the content of provenance.json.

    Args:
        sources: The role of each input, and its path or URL in the config.
        files: The `describe_file` of each input.
        versions: Those of stiri and Snakemake, since a conda environment has neither.
    """
    modules = set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("bundled/**/*.py"))
    return {
        "version": versions["stiri"],
        "source_sha256": hash_files(modules),
        "seed": config["seed"],
        "config": config,
        "inputs": [
            {"role": role, "path": source, "url": source if is_url(source) else None} | file
            for (role, source), file in zip(sources, files, strict=True)
        ],
        "libraries": {
            "python": platform.python_version(),
            "snakemake": versions["snakemake"],
            **{name: importlib.metadata.version(name) for name in _LIBRARIES},
        },
    }
