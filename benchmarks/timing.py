"""CPU time and peak memory of a call, a command or a workflow run, and their table rows."""

import io
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

STIRI = Path(sys.executable).with_name("stiri")


class Timing(NamedTuple):
    """The minimum CPU time over several runs, the process's peak memory, and the last result.

    For a call, the peak memory includes the peers' libraries and the inputs of other benchmarks.
    """

    seconds: float
    peak_mb: float
    result: Any = None


class WorkflowRun(NamedTuple):
    """A timed run of the workflow. `jobs` holds the rows that it added to logs/jobs.tsv."""

    timing: Timing
    wall_seconds: float
    jobs: pd.DataFrame


class BenchmarkRow(NamedTuple):
    """A row of the printed table.

    Attributes:
        ratio: The peer's time divided by stiri's.
        target: The minimum acceptable ratio.
        agrees: Whether the results agree, if they were compared.
    """

    work: str
    seconds: float
    peak_mb: int
    peer: str | None
    peer_seconds: float | None
    ratio: float | None
    target: float | None
    agrees: bool | None


def build_row(label, timing, peer_name=None, peer_timing=None, target=None, agrees=None):
    return BenchmarkRow(
        work=label,
        seconds=timing.seconds,
        peak_mb=round(timing.peak_mb),
        peer=peer_name,
        peer_seconds=peer_timing.seconds if peer_timing else None,
        ratio=peer_timing.seconds / timing.seconds if peer_timing else None,
        target=target,
        agrees=agrees,
    )


def time_call(function, repeats=4):
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak resident set size.
    cpu_seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = function()
        cpu_seconds.append(time.process_time() - start)
    peak_kb = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]
    return Timing(min(cpu_seconds), int(peak_kb) / 1024, result)


def time_command(*arguments, repeats=3, cwd=None, **environment):
    """Time a process, including its children. The result is its standard output."""
    cpu_seconds = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as directory:
            peak_path, stdout_path, stderr_path = (
                Path(directory, name) for name in ("peak", "stdout", "stderr")
            )
            # A direct child would inherit this process's large peak memory; GNU time's does not.
            command = ["time", "-f", "%M", "-o", str(peak_path), *map(str, arguments)]
            with stdout_path.open("w") as stdout, stderr_path.open("w") as stderr:
                child = subprocess.Popen(
                    command, stdout=stdout, stderr=stderr, cwd=cwd, env=os.environ | environment
                )
                _, child.returncode, usage = os.wait4(child.pid, 0)
            if child.returncode:
                raise SystemExit(f"{arguments} failed:\n{stderr_path.read_text()}")
            cpu_seconds.append(usage.ru_utime + usage.ru_stime)
            peak_kb, output = peak_path.read_text(), stdout_path.read_text()
    return Timing(min(cpu_seconds), int(peak_kb) / 1024, output)


def parse_output_table(timing):
    """Parse the table that a timed command wrote to standard output."""
    return pd.read_csv(io.StringIO(timing.result), sep="\t")


def time_workflow(directory, *options):
    """Time `stiri run` in `directory`, on two cores."""
    directory.mkdir(exist_ok=True)
    jobs_path = directory / "logs" / "jobs.tsv"
    jobs_path.unlink(missing_ok=True)
    start = time.perf_counter()
    timing = time_command(STIRI, "run", "--cores", 2, *options, repeats=1, cwd=directory)
    return WorkflowRun(timing, time.perf_counter() - start, pd.read_csv(jobs_path, sep="\t"))


def sum_job_usage(jobs):
    """Return the total CPU time and the largest peak memory of rows of logs/jobs.tsv."""
    return Timing(jobs["cpu_seconds"].sum(), jobs["peak_mb"].max())
