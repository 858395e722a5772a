"""`stiri fit --output` replaces only what it wrote."""

from pathlib import Path

import pytest
from click.testing import CliRunner
from workflow.runs import read_files

from stiri.cli import main
from stiri.results import OUTPUT_FILE_NAMES
from stiri.synthetic.directory import write_simulated_dataset
from stiri.synthetic.genome import SimulationSettings


@pytest.fixture(scope="module")
def alignment(tmp_path_factory):
    directory = tmp_path_factory.mktemp("input")
    write_simulated_dataset(SimulationSettings("fly", ("A", "B", "C")), {"chr1": 50_000}, directory)
    return directory / "chr1.maf.gz"


@pytest.fixture
def run_fit(alignment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke_fit(tree="((A,B),C)", model="rcs"):
        arguments = ["fit", str(alignment), "--tree", tree, "--model", model, "--output", "."]
        return CliRunner().invoke(main, arguments)

    return invoke_fit


@pytest.mark.parametrize("name", OUTPUT_FILE_NAMES)
def test_a_foreign_file_is_named_before_the_alignment_is_read(run_fit, name):
    Path(name).write_text("mine")
    assert f"{name} is in the way" in run_fit(tree="((A,B),absent)").stderr
    assert read_files(".") == {name: b"mine"}


def test_a_second_call_replaces_the_results_of_the_first(run_fit):
    assert run_fit().exit_code == run_fit(model="k80").exit_code == 0
    assert "\tk80\t" in Path("tiles.tsv").read_text()


def test_a_tree_that_stiri_wrote_is_not_replaced_while_it_is_the_input(run_fit):
    run_fit()
    before = read_files(".")
    assert "would replace the input" in run_fit(tree="./tree.nwk", model="k80").stderr
    assert read_files(".") == before
