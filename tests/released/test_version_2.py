"""What users stored with version 0.2 opens whole. The files were written by that version."""

import shutil
from pathlib import Path

import pytest
from workflow.runs import WORKFLOW_COMMANDS, read_files, run_command, write_files

import stiri
from stiri.config.loading import load_config
from stiri.files.records import read_json
from stiri.workflow.datasets import resolve_datasets
from stiri.workflow.locations import JOB_TABLE_HEADER

STORED = Path(__file__).with_name("version2")
KEYS = ["section", "class", "branch", "region", "quantity"]


@pytest.mark.parametrize("name", ["primate", "fly"])
def test_the_config_gives_the_settings_that_were_recorded(name):
    datasets, _ = resolve_datasets(load_config([STORED / "config.yaml"], {}))
    actual = {k: list(v) if isinstance(v, tuple) else v for k, v in datasets[name].config.items()}
    expected = read_json(STORED / name / "provenance.json")["config"]
    # The default focal branch depends on the data, so a config alone does not give it.
    assert {"focal": expected["focal"]} | actual == expected


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/*.tsv")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_every_table_opens_whole(path):
    header, *rows = path.read_text().splitlines()
    table = stiri.read_table(path)
    assert (list(table), len(table)) == (header.split("\t"), len(rows))


@pytest.mark.parametrize("name", ["primate", "fly"])
def test_the_tree_opens(name):
    assert len(stiri.parse_tree((STORED / name / "tree.nwk").read_text()).species) == 3


@pytest.mark.parametrize("name", ["primate", "fly"])
def test_the_tiles_give_their_estimates_again(name):
    expected = stiri.read_table(STORED / name / "summary.tsv")
    expected = expected[expected["section"].isin(["estimate", "mean_of_tiles", "status"])]
    actual = expected[KEYS].merge(stiri.summarise(STORED / name / "tiles.tsv"), how="left")
    assert actual["value"].tolist() == pytest.approx(expected["value"].tolist(), rel=1e-5, abs=1e-9)


@pytest.mark.slow
def test_a_working_directory_is_upgraded(tmp_path):
    shutil.copytree(STORED, tmp_path / "results")
    (tmp_path / "results/config.yaml").rename(tmp_path / "config.yaml")
    for path in tmp_path.glob("results/**/.stiri-files.json"):
        missing = [name for name in read_json(path) if not (path.parent / name).exists()]
        write_files(path.parent, dict.fromkeys(missing, b"version 0.2"))
    job_table = JOB_TABLE_HEADER + b"2027-01-01T00:00:00\tpublish\tlogs/a.log\t1\t1\t1\n"
    unlisted = {"work/fly/tiles.tsv": b"version 0.2", "results/fly/figures/mine.png": b"mine"}
    write_files(tmp_path, unlisted | {"logs/jobs.tsv": job_table})

    run_command(tmp_path, *WORKFLOW_COMMANDS["stiri"])
    files = read_files(tmp_path)
    assert [name for name, data in files.items() if data == b"version 0.2"] == [
        "work/fly/tiles.tsv"
    ]
    assert unlisted.items() <= files.items()
    assert files["logs/jobs.tsv"].startswith(job_table)
    assert files["results/fly/provenance.json"] != (STORED / "fly/provenance.json").read_bytes()
