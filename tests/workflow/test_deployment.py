"""The example from an installed wheel, and the same bytes wherever and however it runs."""

import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
import time

import pytest
import yaml
from workflow.runs import (
    PAPER_FILES,
    read_files,
    read_finished_jobs,
    read_result_tables,
    run_command,
    run_workflow,
)

from stiri.files.tables import read_table
from stiri.sources import WORKFLOW_ROOT

pytestmark = pytest.mark.slow

requires_mounts = pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("unshare"),
    reason="mounts a file system, as root on Linux",
)


def with_mount(*mount):
    """A prefix that runs a command with a mount that no other process sees."""
    script = f'mount {shlex.join(map(str, mount))} && exec "$@"'
    return ("unshare", "--mount", "sh", "-c", script, "sh")


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """A new environment that holds the wheel, what it asks for, and nothing else."""
    directory = tmp_path_factory.mktemp("installed")
    run_command(directory, sys.executable, "-m", "build", "--outdir", directory, WORKFLOW_ROOT)
    (wheel,) = directory.glob("*.whl")
    run_command(directory, sys.executable, "-m", "venv", "venv")
    constraints = ("--constraint", WORKFLOW_ROOT / "envs/constraints.txt")
    run_command(
        directory, "venv/bin/python", "-m", "pip", "install", *constraints, f"{wheel}[slurm]"
    )
    return directory / "venv"


@pytest.fixture(scope="module")
def stiri(venv):
    return (venv / "bin/stiri",)


@pytest.fixture(scope="module")
def example(tmp_path_factory, venv, stiri):
    directory = tmp_path_factory.mktemp("a directory with spaces")
    read_only = with_mount("-o", "bind,ro", venv, venv) if os.geteuid() == 0 else ()
    run_workflow(directory, stiri=(*read_only, *stiri))
    return directory


def test_a_home_that_cannot_be_written_is_not_needed(stiri, tmp_path):
    (tmp_path / "file").touch()
    environment = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "file"))
    run_workflow(tmp_path, "work/stiri/fly/simulated/1.maf.gz", stiri=stiri, env=environment)
    assert read_finished_jobs(tmp_path) == {"fly/simulate_chromosome"}


def test_the_example_writes_the_papers_files(example, stiri):
    assert {path.name for path in (example / "results/paper").iterdir()} >= PAPER_FILES
    assert "simulated" in (example / "results/report.html").read_text()


def test_a_second_call_does_nothing(example, stiri):
    assert "Nothing to be done" in run_workflow(example, stiri=stiri)


@pytest.mark.parametrize(("dataset", "tiles"), [("primate", 12), ("fly", 60), ("human", 12)])
def test_the_example_finds_the_truth(example, dataset, tiles):
    assert read_table(example / "results" / dataset / "tiles.tsv")["whole"].sum() == 2 * tiles
    summary = read_table(example / "results" / dataset / "summary.tsv")
    estimates = summary.query("section == 'estimate' and region == '' and sd > 0").dropna(
        subset="truth"
    )
    estimates = estimates[estimates["quantity"].str.startswith(("sti", "iri"))]
    assert len(estimates) >= 4
    assert (abs(estimates["value"] - estimates["truth"]) < 4 * estimates["sd"]).all()


def test_one_core_with_another_batch_size_gives_the_same_bytes(example, stiri, tmp_path):
    run_workflow(tmp_path, "tables", "--cores", "1", "--config", "batch_size=11", stiri=stiri)
    assert read_result_tables(tmp_path) == read_result_tables(example)


def test_five_kills_give_the_same_bytes(example, stiri, tmp_path):
    rng = random.Random(1)
    for kill in (os.killpg, os.kill, os.killpg, os.kill, os.killpg):
        command = [*stiri, "run", "--cores", "2"]
        with subprocess.Popen(
            command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True
        ) as process:
            # Counted in started jobs, so that a machine of any speed is caught at work.
            for _ in range(rng.randint(3, 7)):
                assert process.stderr.readline().startswith("[")
            time.sleep(rng.uniform(0, 0.7))
            kill(process.pid, signal.SIGKILL)
        assert process.returncode == -signal.SIGKILL
    run_workflow(tmp_path, stiri=stiri)
    assert read_result_tables(tmp_path) == read_result_tables(example)
    assert not list(tmp_path.rglob(".partial-*"))


@requires_mounts
def test_a_run_resumes_after_a_full_disk(example, stiri, tmp_path):
    small, kept = tmp_path / "small", tmp_path / "kept"
    small.mkdir()
    keep = ("sh", "-c", f'cd "{small}"; "$@"; status=$?; cp -a . "{kept}"; exit $status', "sh")
    on_small_disk = (*with_mount("-t", "tmpfs", "-o", "size=16M", "none", small), *keep, *stiri)
    output = run_workflow(tmp_path, "tables", stiri=on_small_disk, succeeds=False)
    assert "The disk is full" in output
    assert "Traceback" not in output
    assert read_result_tables(kept).items() <= read_result_tables(example).items()
    run_workflow(kept, "tables", stiri=stiri)
    assert read_result_tables(kept) == read_result_tables(example)


@requires_mounts
@pytest.mark.skipif(not shutil.which("slurmctld"), reason="needs the packages of .ci/with-slurm")
def test_slurm_gives_the_same_bytes(example, stiri, tmp_path):
    without_accounting = ["--slurm-status-command", "squeue", "--slurm-no-account"]
    short_polling = [
        "--slurm-init-seconds-before-status-checks=1",
        "--seconds-between-status-checks=1",
    ]
    on_slurm = (WORKFLOW_ROOT / ".ci/with-slurm", *stiri)
    run_workflow(
        tmp_path,
        "tables",
        "--profile",
        "slurm",
        *without_accounting,
        *short_polling,
        stiri=on_slurm,
    )
    (log,) = sorted(tmp_path.glob(".snakemake/log/*"))[:1]
    assert log.read_text().count("submitted with SLURM jobid") > 20
    assert read_result_tables(tmp_path) == read_result_tables(example)


@requires_mounts
@pytest.mark.skipif(not shutil.which("slurmctld"), reason="needs the packages of .ci/with-slurm")
def test_slurms_refusal_is_shown(stiri, tmp_path):
    on_slurm = (WORKFLOW_ROOT / ".ci/with-slurm", *stiri)
    options = ["--profile", "slurm", "--slurm-no-account", "--retries=0"]
    options += ["--slurm-status-command=squeue", "--slurm-init-seconds-before-status-checks=1"]
    excessive_memory = ["--set-resources", "compile_models:mem_mb=900000"]
    output = run_workflow(
        tmp_path,
        "work/stiri/compiled/models",
        *options,
        *excessive_memory,
        stiri=on_slurm,
        succeeds=False,
    )
    assert "Memory specification can not be satisfied" in output


@requires_mounts
@pytest.mark.skipif(not shutil.which("slurmctld"), reason="needs the packages of .ci/with-slurm")
def test_a_module_on_a_cluster_refuses_an_unsafe_name(venv, tmp_path):
    dataset = {"name": "a,b", "alignment": "a.maf", "tree": "((A,B),C)", "tile_size": "50kb"}
    (tmp_path / "a.maf").touch()
    (tmp_path / "Snakefile").write_text(
        "from stiri.workflow.locations import SNAKEFILE\n"
        f"module stiri:\n  snakefile: SNAKEFILE\n  config: {{'datasets': [{dataset}]}}\n"
        "use rule * from stiri\n"
    )
    command = (WORKFLOW_ROOT / ".ci/with-slurm", venv / "bin/snakemake", "--executor=slurm", "-j1")
    assert "cannot pass 'a,b' to a cluster job" in run_command(tmp_path, *command, succeeds=False)


def test_a_change_to_the_library_reruns_what_imports_it(example, venv, stiri, tmp_path):
    directory = shutil.copytree(example, tmp_path / "copy", symlinks=True)
    (source,) = venv.glob("lib/*/site-packages/stiri/report/labels.py")
    original = source.read_text()
    try:
        source.write_text(f"{original}# changed\n")
        run_workflow(directory, stiri=stiri)
    finally:
        source.write_text(original)
    rerun_scripts = {job.split("/")[1] for job in read_finished_jobs(directory)}
    assert rerun_scripts == {"draw_figures", "draw_paper", "write_report", "publish"}


def test_a_reinstall_reruns_nothing(example, venv, stiri):
    for script in venv.glob("lib/*/site-packages/stiri/bundled/scripts/*.py"):
        script.touch()
    assert "Nothing to be done" in run_workflow(example, stiri=stiri)


def test_python_may_lie_in_a_directory_with_spaces(venv, tmp_path):
    (tmp_path / "my python").symlink_to(venv)
    stiri = (tmp_path / "my python/bin/python", "-m", "stiri")
    run_workflow(tmp_path, "work/stiri/fly/simulated/1.maf.gz", stiri=stiri)
    assert read_finished_jobs(tmp_path) == {"fly/simulate_chromosome"}


def test_results_hold_one_run_beside_the_users_files(example, stiri, tmp_path):
    directory = shutil.copytree(example, tmp_path / "copy", symlinks=True)
    user_files = {
        "fly/figures/mine.png": b"1",
        "fly/tracks/mine.bedGraph": b"2",
        "paper/notes": b"3",
    }
    for name, text in user_files.items():
        (directory / "results" / name).write_bytes(text)
    config = yaml.safe_load((WORKFLOW_ROOT / "config/config.yaml").read_text())
    fly = config["datasets"][1] | {"focal": "sechellia", "compare_models": False, "cross_check": 0}
    (directory / "config.yaml").write_text(yaml.safe_dump({"datasets": [fly]}))
    before = read_files(directory / "results")
    other_results = {
        name: before[name] for name in before if name.startswith(("human/", "primate/"))
    }

    assert "results/human is of a dataset" in run_workflow(directory, "tables", stiri=stiri)
    remaining = set(read_files(directory / "results")) - {*user_files, *other_results}
    assert not {"report.html", "fly/models.tsv", "fly/cross_check.tsv"} & remaining
    assert not [name for name in remaining if name.endswith((".png", ".pdf", ".bedGraph"))]

    run_workflow(directory, stiri=stiri)
    files = read_files(directory / "results")
    assert (user_files | other_results).items() <= files.items()
    assert {"report.html", "fly/figures/gc.pdf", "paper/fig2.pdf"} <= set(files)
    assert not {"fly/figures/agreement.png", "paper/fig4.pdf", "paper/table1.tsv"} & set(files)
