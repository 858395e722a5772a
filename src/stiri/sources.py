"""The locations of stiri's source files, their import graph, and digests of their content."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# The directory of the Snakefile: inside the package in a wheel, and the root of a checkout.
WORKFLOW_ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]

# Every job follows imports, and parsing the modules with `ast` would take much longer.
_IMPORT = re.compile(
    r"^\s*(?:lazy )?(?:from (stiri[\w.]*) import (\([^)]*\)|.*)|import (stiri[\w.]*))", re.M
)


def hash_file(path: Path) -> str:
    """Return the SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def hash_files(paths: Iterable[Path]) -> str:
    """Return a digest of the contents alone, which moving or reinstalling does not change."""
    return hashlib.sha256("".join(sorted(map(hash_file, paths))).encode()).hexdigest()


def _find_module_file(module: str) -> Path | None:
    stem = PACKAGE.joinpath(*module.split(".")[1:])
    return next(filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))), None)


@cache
def _find_direct_imports(source: Path) -> frozenset[Path]:
    files = set()
    for parent, names, module in _IMPORT.findall(source.read_text()):
        for name in re.findall(r"(?:^|[(,])\s*(\w+)", names):
            files.add(_find_module_file(f"{parent}.{name}") or _find_module_file(parent))
        if module:
            files.add(_find_module_file(module))
    return frozenset(filter(None, files))


def collect_imported_files(source: Path) -> set[Path]:
    """Return `source` and the stiri modules that it imports, transitively and lazily too."""
    visited, pending = {source}, [source]
    while pending:
        unvisited = _find_direct_imports(pending.pop()) - visited
        visited |= unvisited
        pending += unvisited
    return visited
