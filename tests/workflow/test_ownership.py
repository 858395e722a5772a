"""A run never changes a file that stiri did not write."""

import json
import re
import shutil
import subprocess

import pytest
from workflow.runs import WORKFLOW_COMMANDS, read_files, run_command, run_workflow, write_files

from stiri.synthetic.directory import write_simulated_dataset
from stiri.synthetic.genome import SimulationSettings

# Looks like a figure and like a table, so that no check of the content could excuse it.
FOREIGN = b"Matplotlib stiri\ttile\tmine\n"
# Paths that version 0.2 wrote or cleared.
FORMER_PATHS = (
    *("work/paper/manuscript.tex", "work/fly/tiles.tsv", "work/.partial-1-draft"),
    *("logs/fly/summarise.log", "results/.partial-1-draft", "results/fly/cross_check.tsv"),
)
each_command = pytest.mark.parametrize("command", WORKFLOW_COMMANDS.values(), ids=WORKFLOW_COMMANDS)


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """A dataset with every kind of result: its name `fly` also gives the paper's figures."""
    directory = tmp_path_factory.mktemp("input")
    write_simulated_dataset(
        SimulationSettings("fly", ("A", "B", "C")), {"chr1": 310_000}, directory
    )
    track = "".join(f"chr1\t{index}0000\t{index + 1}0000\t{index % 7}\n" for index in range(1, 40))
    (directory / "rate.bedGraph").write_text(track)
    dataset = {
        "name": "fly",
        "alignment": str(directory / "chr1.maf.gz"),
        "tree": "((A,B),C)",
        "tile_size": "100kb",
        "compare_models": True,
        "covariates": {"rate": str(directory / "rate.bedGraph")},
        "classes": {"rate": {"covariate": "rate", "bins": 2}},
    }
    (directory / "ownership.yaml").write_text(json.dumps({"datasets": [dataset]}))
    return ("--configfile", directory / "ownership.yaml")


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory, config):
    directory = tmp_path_factory.mktemp("finished")
    run_workflow(directory, *config)
    return directory


@pytest.mark.parametrize(
    ("path", "target"),
    [
        ("results/fly/rates.tsv", "tables"),
        ("results/fly/tracks/A.sti1.bedGraph", "all"),
        ("results/.stiri-files.json", "tables"),
        ("results/validation/checks.tsv", "validate"),
        ("work/stiri/README.md", "tables"),
        ("logs/jobs.tsv", "validate"),
    ],
)
def test_a_foreign_file_stops_the_run_before_any_job(tmp_path, config, path, target):
    write_files(tmp_path, {path: FOREIGN})
    output = run_command(tmp_path, *WORKFLOW_COMMANDS["stiri"], target, *config, succeeds=False)
    assert re.fullmatch(f"Error: {path} is in the way.*Move or delete it.*\n", output)
    assert (tmp_path / path).read_bytes() == FOREIGN


def test_a_dry_run_claims_no_directory(tmp_path, config):
    run_workflow(tmp_path, "--dry-run", *config)
    assert [path.name for path in tmp_path.iterdir()] == [".snakemake"]


@pytest.mark.slow
@each_command
def test_a_foreign_file_at_every_path_of_a_run_is_unchanged(
    tmp_path, config, finished_run, command
):
    """Plants them all, then removes only those that an error names, until the run succeeds."""
    written = [name for name in read_files(finished_run) if not name.startswith(".snakemake")]
    assert len(written) > 100
    planted = dict.fromkeys([*written, *FORMER_PATHS], FOREIGN)
    write_files(tmp_path, planted)
    while (
        result := subprocess.run([*command, *config], cwd=tmp_path, capture_output=True)
    ).returncode:
        files = read_files(tmp_path)
        assert planted.items() <= files.items()
        assert not [
            name for name in files.keys() - planted if name.endswith(".log") and "logs/" in name
        ]
        message = re.search(
            r"Error: (.*?)( and \d+ more)? (is|are) in the way", result.stderr.decode()
        )
        assert message, result.stderr
        for name in message[1].split(", "):
            path = tmp_path / name
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        planted = {name: FOREIGN for name in planted if (tmp_path / name).exists()}
    assert set(planted) == set(FORMER_PATHS)
    assert planted.items() <= read_files(tmp_path).items()
    assert set(written) <= set(read_files(tmp_path))


@pytest.mark.slow
def test_a_file_that_appears_during_the_run_is_unchanged(tmp_path, config):
    command = [*WORKFLOW_COMMANDS["stiri"], "tables", *config]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline().startswith("[")
        write_files(tmp_path, {"results/fly/rates.tsv": FOREIGN})
        assert "results/fly/rates.tsv is in the way" in process.stderr.read()
    assert process.returncode
    assert read_files(tmp_path / "results") == {"fly/rates.tsv": FOREIGN}


@pytest.mark.slow
def test_an_edited_figure_is_not_replaced(tmp_path, config, finished_run):
    directory = shutil.copytree(finished_run, tmp_path / "copy", symlinks=True)
    write_files(directory, {"results/fly/figures/gc.pdf": FOREIGN})
    before = read_files(directory / "results")
    output = run_workflow(directory, *config, "--config", "seed=2", succeeds=False)
    assert "results/fly/figures/gc.pdf is in the way" in output
    assert read_files(directory / "results") == before
