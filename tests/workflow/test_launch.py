"""What `stiri run` hands to Snakemake, how files are batched, and what a failure shows."""

import json
import logging
import os
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from snakemake.cli import parse_args
from snakemake.utils import available_cpu_count
from snakemake_interface_logger_plugins.common import LogEvent
from workflow.runs import run_workflow, write_files

from snakemake_logger_plugin_stiri import LogHandler
from stiri.cli import main
from stiri.workflow.file_batches import assign_file_batches

CPU_COUNT = available_cpu_count()


@pytest.fixture
def launch_run(tmp_path, monkeypatch):
    """Returns the first dataset's name and Snakemake's command line, for some arguments."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "execv", lambda _, command: commands.append(command))
    commands = []
    for path in map(Path, ("config.yaml", "other.yml", "sub/config/config.yaml")):
        path.parent.mkdir(parents=True, exist_ok=True)
        keys = f"alignment: {tmp_path / path}, tree: '((A,B),C)', tile_size: 1kb"
        path.write_text(f"datasets: [{{name: {str(path).replace('/', '-')}, {keys}}}]")
    Path("site.yml").write_text("retries: 1")

    def invoke_run(arguments):
        result = CliRunner().invoke(main, ["run", *arguments.split()])
        assert result.exit_code == 0, result.output
        command = commands.pop()
        config = json.loads(Path(command[command.index("--configfile") + 1]).read_text())
        return config["datasets"][0]["name"], command

    return invoke_run


@pytest.mark.parametrize(
    ("arguments", "dataset"),
    [
        ("", "config.yaml"),
        ("tables --config seed=2", "config.yaml"),
        ("--workflow-profile site.yml", "config.yaml"),
        ("other.yml", "other.yml"),
        ("--cores 2 tables other.yml", "other.yml"),
        ("--dry-run other.yml", "other.yml"),
        ("--configfile other.yml", "other.yml"),
        ("--directory sub", "sub-config-config.yaml"),
        ("--directory empty", "primate"),
        ("--preset example", "primate"),
    ],
)
def test_the_config_that_is_meant_is_run(launch_run, arguments, dataset):
    name, command = launch_run(arguments)
    assert name == dataset
    assert any(".yml" in argument for argument in command) == ("profile" in arguments)


@pytest.mark.parametrize("file", ["config.yaml", "profile.yaml", "config.v8+.yaml"])
def test_a_sites_slurm_profile_is_used(launch_run, tmp_path, monkeypatch, file):
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "site"))
    (tmp_path / "site/snakemake/slurm").mkdir(parents=True)
    (tmp_path / "site/snakemake/slurm" / file).write_text("executor: slurm")
    _, command = launch_run("--profile slurm")
    assert "--profile=slurm" in command


@pytest.mark.parametrize(
    ("arguments", "profile", "expected"),
    [
        pytest.param("", "", (CPU_COUNT, "greedy"), id="no-profile"),
        pytest.param("--profile none", "", (CPU_COUNT, "greedy"), id="profile-none"),
        pytest.param("", "{cores: 7, scheduler: ilp}", (7, "ilp"), id="default-workflow-profile"),
        pytest.param("--workflow-profile profiles/default", "cores: 7", (7, "greedy"), id="named"),
        pytest.param("--workflow-profile none", "cores: 7", (CPU_COUNT, "greedy"), id="disabled"),
        pytest.param("--cores 5", "cores: 7", (5, "greedy"), id="command-line-wins"),
        pytest.param("", "retries: 1", (CPU_COUNT, "greedy"), id="profile-without-cores"),
        pytest.param("", "jobs: 3", (None, "greedy"), id="jobs-in-place-of-cores"),
    ],
)
def test_defaults_yield_to_a_profile(launch_run, arguments, profile, expected):
    if profile:
        write_files(Path(), {"profiles/default/config.yaml": profile.encode()})
    _, command = launch_run(arguments)
    _, parsed = parse_args(command[command.index("snakemake") + 1 :])
    assert (parsed.cores, parsed.scheduler) == expected


@pytest.mark.parametrize(
    ("options", "expected_mb"),
    [
        pytest.param([], 1000, id="first-attempt"),
        pytest.param(["--attempt=2"], 2000, id="retry"),
        pytest.param(["--set-resources=simulate_chromosome:mem_mb=8000"], 8000, id="mem-override"),
        pytest.param(
            ["--set-resources=simulate_chromosome:mem_mb_per_cpu=70"], 70, id="cpu-override"
        ),
    ],
)
def test_a_sites_memory_per_cpu_follows_the_rule(tmp_path, options, expected_mb):
    site_default = ["--default-resources=mem_mb_per_cpu=999"]
    output = run_workflow(
        tmp_path, "work/stiri/fly/simulated/1.maf.gz", "-n", *site_default, *options
    )
    resources = re.findall(r"resources: .*", output)[-1]
    assert re.search(rf"mem_mb_per_cpu={expected_mb}\b", resources)


@pytest.mark.parametrize(
    "log",
    ["", "Compiling\n", "Error: No such species.\n"],
    ids=["empty-log", "plain-log", "error-in-log"],
)
def test_slurms_reason_is_shown_unless_the_job_gave_its_own(tmp_path, capsys, log):
    (tmp_path / "job.log").write_text(log)
    reason = "SLURM-job '7' failed, SLURM status is: 'TIMEOUT'."
    error = {"event": LogEvent.JOB_ERROR, "log": [tmp_path / "job.log"], "rule_msg": reason}
    settings = SimpleNamespace(dryrun=False, verbose=False, printshellcmds=False)
    LogHandler(settings, None).emit(logging.makeLogRecord(error))
    output = capsys.readouterr().err
    assert (reason in output) != log.startswith("Error")
    assert log in output
    assert "memory" not in output


@given(st.lists(st.none() | st.integers(0, 4_000_000), max_size=300))
def test_batches_partition_the_files_with_large_ones_alone(sizes):
    named_sizes = {f"file{index}": size for index, size in enumerate(sizes)}
    batches = assign_file_batches(named_sizes)
    assert sorted(name for batch in batches.values() for name in batch) == sorted(named_sizes)
    for name, size in named_sizes.items():
        assert (batches.get(name) == [name]) == (size is None or size > 2_000_000)


def test_two_thousand_loci_take_a_few_jobs_of_which_a_new_file_touches_one():
    loci = {f"locus{index}": 5_000 for index in range(2000)}
    before, after = assign_file_batches(loci), assign_file_batches({"new": 5_000} | loci)
    assert 2 <= len(before) <= 8
    assert sum(before[name] != files for name, files in after.items()) == 1
