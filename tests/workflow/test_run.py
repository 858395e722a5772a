"""Small runs through every rule up to the tables."""

import hashlib
import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml
from workflow.runs import (
    STIRI,
    WORKFLOW_COMMANDS,
    read_files,
    read_finished_jobs,
    read_result_tables,
    read_summary_notes,
    run_command,
    run_workflow,
)

from stiri.errors import InputError
from stiri.files.tables import read_table
from stiri.synthetic.directory import write_simulated_dataset
from stiri.synthetic.genome import SimulationSettings
from stiri.trees.newick import quote_label
from stiri.workflow.launch import check_names_for_cluster

NAME = """it's "a" $(touch dataset) & b"""
SPECIES = ("z'1", "$(touch${IFS}species)", 'out"group')
FILE = "it's {a} <b> $(touch file) `touch file`.maf.gz"
each_command = pytest.mark.parametrize("command", WORKFLOW_COMMANDS.values(), ids=WORKFLOW_COMMANDS)
CONFIG = ("--configfile", "config.yaml")


def write_config(directory, **changes):
    dataset = {
        "name": NAME,
        "alignment": [FILE, "sim/chr2.maf.gz"],
        "tree": "auto",
        "species": list(SPECIES),
        "outgroup": SPECIES[2],
        "focal": SPECIES[0],
        "mask": "sim/genes.gtf.gz",
        "exclude": "exclude.bed",
        "model": "rcs",
        "tile_size": "50kb",
        "cross_check": 0,
        "batch_size": 3,
    }
    (directory / "config.yaml").write_text(yaml.safe_dump({"datasets": [dataset | changes]}))


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("a directory with spaces")
    write_simulated_dataset(
        SimulationSettings("fly", SPECIES), {"chr1": 110_000, "chr2": 105_000}, directory / "sim"
    )
    (directory / "sim/chr1.maf.gz").rename(directory / FILE)
    (directory / "exclude.bed").write_text("chr1\t100\t200\n")
    write_config(directory)
    return directory, run_workflow(directory, *CONFIG, "tables")


@pytest.fixture
def run_copy(finished_run, tmp_path):
    return shutil.copytree(finished_run[0], tmp_path / "copy", symlinks=True)


def test_names_stay_text(finished_run):
    directory, output = finished_run
    tiles = read_table(directory / "results" / NAME / "tiles.tsv")
    assert set(tiles["branch"]) == set(SPECIES[:2])
    assert not {"dataset", "species", "file"} & {path.name for path in directory.iterdir()}
    assert f"{NAME} (simulated data), branch {SPECIES[0]}: 5 tiles used" in output
    assert "This assumes that both strands evolve alike" in output


def test_the_workflow_gives_the_numbers_of_stiri_fit(finished_run):
    directory, _ = finished_run
    tree = read_summary_notes(directory, NAME, "run")["tree"]
    masks = ["--mask", "sim/genes.gtf.gz", "--exclude", "exclude.bed"]
    options = ["--tree", tree, "--model", "rcs", "--tile-size", "50kb", *masks]
    command = [*STIRI, "fit", FILE, "sim/chr2.maf.gz", *options]
    (directory / "fit.tsv").write_bytes(subprocess.check_output(command, cwd=directory))
    # The null's random stream depends on the dataset's name.
    direct, batched = (
        read_table(path).drop(columns=["iri1_null", "iri_cpg_null"])
        for path in (directory / "fit.tsv", directory / "results" / NAME / "tiles.tsv")
    )
    assert direct.equals(batched)


def test_the_provenance_has_each_inputs_checksum(finished_run):
    directory, _ = finished_run
    record = json.loads((directory / "results" / NAME / "provenance.json").read_text())
    assert {entry["path"]: entry["sha256"] for entry in record["inputs"]} == {
        path: hashlib.sha256((directory / path).read_bytes()).hexdigest()
        for path in (FILE, "sim/chr2.maf.gz", "sim/genes.gtf.gz", "exclude.bed")
    }


def test_the_provenance_has_what_the_config_left_implicit(finished_run):
    record = json.loads((finished_run[0] / "results" / NAME / "provenance.json").read_text())
    assert (record["seed"], record["config"]["site_rates"]) == (1, "gamma")
    assert {"python", "snakemake", "numba"} <= set(record["libraries"])


@each_command
def test_a_second_call_does_nothing(run_copy, command):
    assert "Nothing to be done" in run_command(run_copy, *command, "tables")


@each_command
def test_the_example_leaves_other_results_alone(run_copy, command):
    (run_copy / "config.yaml").rename(run_copy / "mine.yaml")
    (run_copy / "results" / NAME).rename(run_copy / "results/fly")
    before = read_files(run_copy / "results")
    output = run_command(run_copy, *command, succeeds=False)
    assert "results/fly holds results that are not the simulated example's" in output
    assert "Traceback" not in output
    assert read_files(run_copy / "results") == before


def test_a_dataset_that_left_the_config_is_kept_with_a_warning(run_copy):
    shutil.copytree(run_copy / "results" / NAME, run_copy / "results/earlier")
    before = read_files(run_copy / "results")
    assert "results/earlier is of a dataset" in run_workflow(run_copy, "config.yaml", "tables")
    assert read_files(run_copy / "results") == before


def test_another_seed_refits_without_rescanning(run_copy):
    before = read_result_tables(run_copy)
    run_workflow(run_copy, "tables", *CONFIG, "--config", "seed=2")
    rerun_scripts = (
        "fit_tiles",
        "plan_groups",
        "fit_groups",
        "gather_tiles",
        "summarise",
        "compare",
        "record_provenance",
        "publish",
    )
    assert read_finished_jobs(run_copy) == {f"{NAME}/{script}" for script in rerun_scripts}
    assert read_result_tables(run_copy)[f"{NAME}/tiles.tsv"] != before[f"{NAME}/tiles.tsv"]


def test_a_changed_setting_is_noticed_after_snakemakes_records_are_lost(run_copy):
    shutil.rmtree(run_copy / ".snakemake")
    write_config(run_copy, model="gtr")
    run_workflow(run_copy, *CONFIG, "tables")
    assert read_summary_notes(run_copy, NAME, "run")["model"] == "gtr"


def test_small_files_share_a_job(finished_run):
    logs = finished_run[0] / "logs/stiri" / NAME
    assert len(list(logs.glob("scan_alignment.*.benchmark.tsv"))) == 1


def test_a_dropped_file_leaves_the_results(run_copy):
    write_config(run_copy, alignment="sim/chr2.maf.gz", exclude=[])
    assert "2 tiles used" in run_workflow(run_copy, *CONFIG, "tables")


def test_a_mask_swapped_for_an_older_one_is_noticed(run_copy):
    (run_copy / "exclude.bed").write_text("chr1\t100\t60000\n")
    os.utime(run_copy / "exclude.bed", (1e9, 1e9))
    before = read_table(run_copy / "results" / NAME / "tiles.tsv")["columns"].sum()
    run_workflow(run_copy, *CONFIG, "tables")
    assert read_table(run_copy / "results" / NAME / "tiles.tsv")["columns"].sum() < before - 80_000
    assert f"{NAME}/scan_alignment" not in read_finished_jobs(run_copy)


def test_a_name_that_a_cluster_would_hand_to_a_shell_is_refused_there(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "executable", "/usr/bin/python3")
    check_names_for_cluster(["my flies & co"])
    with pytest.raises(InputError, match="cluster job"):
        check_names_for_cluster(["fly", NAME])


def get_only_error(directory):
    output = run_workflow(directory, *CONFIG, "tables", succeeds=False)
    (message,) = [line for line in output.splitlines() if not line.startswith("[")]
    assert message.startswith("Error: ")
    return message


def test_a_truncated_file_gets_one_message_with_its_own_name(run_copy):
    (run_copy / FILE).write_bytes((run_copy / FILE).read_bytes()[:9000])
    assert FILE in get_only_error(run_copy)


def test_tiles_too_small_to_fit_stop_the_run_before_any_fit(run_copy):
    tree = "(({},{}),{})".format(*map(quote_label, SPECIES))
    write_config(run_copy, tree=tree, tile_size="300", cross_check=1)
    before = read_files(run_copy / "results")
    assert "larger tiles" in get_only_error(run_copy)
    assert f"{NAME}/fit_tiles" not in read_finished_jobs(run_copy)
    assert read_files(run_copy / "results") == before


@pytest.mark.parametrize("preset", ["paper", "current"])
def test_a_genome_preset_plans_its_downloads_without_asking_for_them(tmp_path, mirror, preset):
    output = run_workflow(
        tmp_path, "--preset", preset, "--dry-run", "--config", f"mirror={mirror.url}"
    )
    assert ["fetch_file", "31"] in [line.split() for line in output.splitlines()]
    assert not mirror.requests


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        pytest.param({"covariates": {"rate": "far.bedGraph"}}, "covers no tile", id="covariate"),
        pytest.param({"focal": "x+y"}, "is not in the tree", id="focal-of-inferred-tree"),
    ],
)
def test_a_mistake_that_only_the_plan_shows_precedes_any_fit(run_copy, changes, message):
    (run_copy / "far.bedGraph").write_text("chr1\t9000000\t9000001\t1\n")
    write_config(run_copy, seed=2, cross_check=1, **changes)
    output = run_workflow(run_copy, *CONFIG, "tables", succeeds=False)
    assert message in output
    assert "fit_tiles" not in output and "cross_check" not in output


@pytest.mark.parametrize("seed", [1, 2], ids=["same-seed", "new-seed"])
def test_a_new_covariate_refits_only_if_another_change_needs_it(run_copy, seed):
    # The chromosome's prefix is the reference, which the config leaves implicit.
    (run_copy / "rate.bedGraph").write_text(f"{SPECIES[0]}.chr1\t0\t200000\t7\n")
    write_config(run_copy, covariates={"rate": "rate.bedGraph"}, seed=seed)
    before = read_result_tables(run_copy)[f"{NAME}/tiles.tsv"]
    run_workflow(run_copy, *CONFIG, "tables")
    assert read_table(run_copy / "results" / NAME / "covariates.tsv")["mean"][0] == 7
    assert (f"{NAME}/fit_tiles" in read_finished_jobs(run_copy)) == (seed == 2)
    assert (read_result_tables(run_copy)[f"{NAME}/tiles.tsv"] != before) == (seed == 2)
