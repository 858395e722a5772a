"""Fingerprints of code and of users' files. As a rule's params, they rerun it when they change."""

from functools import cache
from pathlib import Path

from stiri.sources import PACKAGE, WORKFLOW_ROOT, collect_imported_files, hash_file, hash_files

_MAX_HASHED_FILE_BYTES = 4_000_000


@cache
def collect_script_sources(script: str) -> set[Path]:
    """Return scripts/SCRIPT.py, the modules that it imports, and the resources that they read."""
    sources = collect_imported_files(WORKFLOW_ROOT / "scripts" / f"{script}.py")
    if any(path.is_relative_to(PACKAGE / "report") for path in sources):
        sources.update(filter(Path.is_file, (WORKFLOW_ROOT / "resources").rglob("*")))
    return sources


@cache
def compute_script_fingerprint(script: str) -> str:
    return hash_files(collect_script_sources(script))[:16]


def compute_file_fingerprint(path: Path) -> str:
    """Return a value that changes with the file, even if an older one replaces it.

    Snakemake alone would miss that. Hashing a genome would delay every call, so a large file is
    identified by its size and times: no copy can preserve the inode's change time.
    """
    status = path.stat()
    if status.st_size <= _MAX_HASHED_FILE_BYTES:
        return hash_file(path)[:16]
    return f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
