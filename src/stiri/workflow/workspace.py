"""The state of a working directory: stiri's own directories, and the lock of a live run."""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path

from stiri.files import manifest
from stiri.files.atomic import TEMPORARY_PREFIX
from stiri.workflow.locations import JOB_TABLE, JOB_TABLE_HEADER, LOG_DIRECTORY, WORK_DIRECTORY

SNAKEMAKE_STATE = Path(".snakemake")


def _can_append_jobs(root: Path) -> bool:
    """Jobs only ever append to their table, and only under its header."""
    path = root / JOB_TABLE
    if not path.is_file():
        return not os.path.lexists(path)
    with path.open("rb") as stream:
        header = stream.read(len(JOB_TABLE_HEADER))
    # A full disk can leave it empty.
    is_empty = not header and manifest.is_own_directory(root / LOG_DIRECTORY)
    return is_empty or header == JOB_TABLE_HEADER


def prepare_workspace(root: Path, is_dry_run: bool) -> None:
    """Claim the directories of intermediate files and logs under `root`.

    Raises:
        InputError: If a file that stiri did not write is in the way.
    """
    directories = root / WORK_DIRECTORY, root / LOG_DIRECTORY
    obstacles = [] if _can_append_jobs(root) else [root / JOB_TABLE]
    for directory in directories:
        obstacles += manifest.find_directory_obstacles(directory)
    manifest.report_obstacles(obstacles)
    if not is_dry_run:
        for directory in directories:
            manifest.mark_own_directory(directory)


def delete_dangling_links(root: Path) -> None:
    """Snakemake stops at a link whose target is gone, as when the download cache is emptied."""
    if manifest.is_own_directory(root / WORK_DIRECTORY):
        for link in (root / WORK_DIRECTORY).glob("inputs/*/*"):
            if not link.exists():
                link.unlink(missing_ok=True)


def lock_working_directory() -> int | None:
    """Take a shared lock that, unlike Snakemake's, ends with the process.

    Returns:
        Its file descriptor; None on a file system without locks.
    """
    SNAKEMAKE_STATE.mkdir(exist_ok=True)
    descriptor = os.open(SNAKEMAKE_STATE / "stiri.lock", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
    except OSError:
        return None
    return descriptor


def clean_up_killed_run() -> None:
    """If no run is alive here, remove Snakemake's locks and unfinished intermediate files."""
    descriptor = lock_working_directory()
    if descriptor is None:
        return
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(SNAKEMAKE_STATE / "locks", ignore_errors=True)
        if manifest.is_own_directory(Path(WORK_DIRECTORY)):
            for path in list(Path(WORK_DIRECTORY).rglob(f"{TEMPORARY_PREFIX}*")):
                path.unlink(missing_ok=True)
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    os.set_inheritable(descriptor, True)
