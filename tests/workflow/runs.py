"""Running the workflow as a user does, and reading what it left."""

import subprocess
import sys
from pathlib import Path

from stiri.files.tables import read_table
from stiri.workflow.locations import SNAKEFILE

STIRI = (sys.executable, "-m", "stiri")
SNAKEMAKE = (sys.executable, "-m", "snakemake", "--cores", "2")
# The two ways to start the packaged workflow.
WORKFLOW_COMMANDS = {
    "stiri": (*STIRI, "run", "--cores", "2"),
    "snakemake": (*SNAKEMAKE, "--snakefile", SNAKEFILE),
}
PAPER_FILES = {f"fig{number}.{kind}" for number in (2, 3, 4, 5) for kind in ("pdf", "png")} | {
    "table1.tsv",
    "comparison.tsv",
}


def run_command(directory, *command, succeeds=True, **options):
    """Run a command in a directory, and return its output."""
    Path(directory).mkdir(parents=True, exist_ok=True)
    result = subprocess.run(
        command,
        cwd=directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert (result.returncode == 0) == succeeds, result.stdout
    return result.stdout


def run_workflow(directory, *arguments, stiri=STIRI, **options):
    """Call `stiri run`, and return its output. logs/jobs.tsv then lists this call's jobs alone."""
    Path(directory, "logs/jobs.tsv").unlink(missing_ok=True)
    return run_command(directory, *stiri, "run", "--cores", "2", *arguments, **options)


def read_finished_jobs(directory):
    """Return the jobs of the last run, as DATASET/SCRIPT."""
    path = Path(directory, "logs/jobs.tsv")
    if not path.exists():
        return set()
    return {f"{Path(job.log).parent.name}/{job.script}" for job in read_table(path).itertuples()}


def read_files(directory):
    """Return the bytes of every file below a directory, by relative path."""
    paths = filter(Path.is_file, Path(directory).rglob("*"))
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}


def write_files(directory, contents):
    for name, content in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)


def read_result_tables(directory):
    """Return the bytes of each dataset's tables."""
    files = read_files(Path(directory, "results")).items()
    return {name: data for name, data in files if name.endswith(".tsv") and "paper/" not in name}


def read_summary_notes(directory, dataset, section):
    summary = read_table(Path(directory, "results", dataset, "summary.tsv"))
    rows = summary[summary["section"] == section]
    return dict(zip(rows["quantity"], rows["note"], strict=True))
