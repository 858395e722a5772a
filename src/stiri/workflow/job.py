"""The runtime of a workflow job: its log, error messages, lifetime and resource usage."""

import fcntl
import os
import resource
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from stiri.errors import MEMORY_MESSAGE, InputError
from stiri.gc_tuning import reduce_gc_frequency
from stiri.workflow.failures import FAILURE_PREFIX, format_disk_error
from stiri.workflow.locations import JOB_TABLE, JOB_TABLE_HEADER, WORK_DIRECTORY


@contextmanager
def redirect_job_output(snakemake: Any) -> Iterator[Callable[[str], object]]:
    """Send a script's output to its log, and turn a user's mistake into one message.

    Scripts import their libraries inside this block, so that a conda environment alone gives them.

    Yields:
        A function that prints a line on the terminal.
    """
    start_time, log_path, terminal = time.monotonic(), Path(snakemake.log[0]), os.dup(2)
    reduce_gc_frequency()
    threading.Thread(target=_exit_with_snakemake, daemon=True).start()
    if sys.prefix != os.environ["STIRI_HOST_PREFIX"]:
        # Snakemake has added its own libraries, which may be built for another Python.
        sys.path[:] = [path for path in sys.path if Path(path).is_relative_to(sys.prefix)]
    try:
        with log_path.open("w") as stream:
            os.dup2(stream.fileno(), 1)
            os.dup2(stream.fileno(), 2)
        yield lambda line: _write_line(terminal, line)
        _record_usage(log_path, time.monotonic() - start_time)
    except (InputError, OSError, MemoryError, KeyboardInterrupt) as error:
        reason = str(error) or "Interrupted. The same command resumes the run."
        reason = MEMORY_MESSAGE if isinstance(error, MemoryError) else reason
        message = format_disk_error(FAILURE_PREFIX + reason)
        try:
            _write_line(2, message)
        except OSError:  # A full disk has no space for the log either.
            _write_line(terminal, message)
        sys.exit(1)


def _write_line(descriptor: int, line: str) -> None:
    os.write(descriptor, f"{line}\n".encode(errors="backslashreplace"))


def _exit_with_snakemake() -> None:
    """A job that outlived a killed Snakemake could overwrite what a later run has made."""
    with suppress(ProcessLookupError):
        while True:
            os.kill(int(os.environ["STIRI_HOST_PID"]), 0)
            time.sleep(0.5)
    os._exit(1)


def _record_usage(log_path: Path, wall_seconds: float) -> None:
    """Append a row to the job table. `benchmark:` samples, and misses up to a job's last 30 s."""
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    script = Path(str(sys.modules["__main__"].__file__)).stem
    row = (
        f"{time.strftime('%Y-%m-%dT%H:%M:%S')}\t{script}\t{log_path}\t"
        f"{wall_seconds:.2f}\t{usage.ru_utime + usage.ru_stime:.2f}\t{peak_mb:.0f}\n"
    )
    # A log is ROOT/logs/stiri/GROUP/NAME, where ROOT is a module's prefix.
    with (log_path.parents[3] / JOB_TABLE).open("ab") as table:
        # Two jobs that end together must not both write a header. Not all file systems lock.
        with suppress(OSError):
            fcntl.flock(table, fcntl.LOCK_EX)
        if not table.seek(0, os.SEEK_END):
            table.write(JOB_TABLE_HEADER)
        table.write(row.encode())


def resolve_input_path(name: str) -> Path:
    """Follow an input's link, so that messages and FASTA chromosomes get the real file name."""
    path = Path(name)
    if path.match(f"{WORK_DIRECTORY}/inputs/*/*") and path.is_symlink():
        return Path(os.path.relpath(path.parent.resolve() / path.readlink()))
    return path
