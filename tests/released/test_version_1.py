"""What users stored with version 0.1 opens whole. The files were written by that version."""

import io
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from simulated import simulate_tiles

import stiri
from stiri.analysis import analyse_tiles
from stiri.cli import main
from stiri.config.fit_settings import FitSettings
from stiri.config.loading import load_config
from stiri.models.catalogue import INDEPENDENT_SITE_MODELS
from stiri.models.scenarios import SCENARIOS
from stiri.statistics.measure import TILE_COLUMNS
from stiri.workflow.datasets import resolve_datasets

STORED = Path(__file__).with_name("version1")


def test_the_config_opens():
    datasets, _ = resolve_datasets(load_config([STORED / "config.yaml"], {}))
    keys = ("model", "site_rates", "cross_check", "seed")
    actual = [tuple(dataset.config[key] for key in keys) for dataset in datasets.values()]
    assert actual == [("rcs+cpg", "uniform", 0, 3), ("rcs", "gamma", 1, 3)]


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/*.tsv")), ids=lambda path: path.parent.name + path.stem
)
def test_every_table_opens_whole(path):
    header, *rows = path.read_text().splitlines()
    table = stiri.read_table(path)
    assert list(table) == header.split("\t") and len(table) == len(rows)


@pytest.mark.parametrize("dataset", ["human", "fly"])
def test_the_tiles_give_their_summary_again(dataset):
    old = stiri.read_table(STORED / dataset / "summary.tsv")
    new = stiri.summarise(STORED / dataset / "tiles.tsv")
    assert list(new)[: len(old.columns)] == list(old)
    merged = old.merge(new, on=["section", "branch", "region", "quantity"], how="left")
    text_rows = merged[
        (merged["section"] == "verdict") | merged["quantity"].isin(["model", "site_rates"])
    ]
    assert text_rows["note_x"].tolist() == text_rows["note_y"].tolist()
    means = merged[merged["section"].isin(["mean_of_tiles", "status", "rejections", "paper_test"])]
    assert means["value_y"].tolist() == pytest.approx(
        means["value_x"].tolist(), rel=1e-5, abs=1e-12
    )
    estimates = merged[merged["section"] == "estimate"]
    assert (abs(estimates["value_x"] - estimates["value_y"]) <= estimates["sd_x"] / 2 + 1e-9).all()


@pytest.mark.parametrize("model", [model.name for model in INDEPENDENT_SITE_MODELS])
def test_a_table_that_does_not_name_its_model_shows_it(model):
    fly = SCENARIOS["fly"]
    tiles = analyse_tiles(simulate_tiles(fly, 50_000, 2), FitSettings(fly.tree, model))
    summary = stiri.summarise(tiles[list(TILE_COLUMNS[: TILE_COLUMNS.index("class")])])
    assert summary.query("quantity == 'model'")["note"].item() == model


def test_the_command_prints_the_verdicts_of_the_api():
    path = str(STORED / "human" / "tiles.tsv")
    result = CliRunner().invoke(main, ["summarise", path, "--tree", "((human,chimp),rhesus)"])
    verdicts = pd.read_csv(io.StringIO(result.stdout), sep="\t").query("section == 'verdict'")
    assert (
        verdicts["note"].tolist()
        == stiri.summarise(path).query("section == 'verdict'")["note"].tolist()
    )


def test_the_command_checks_the_tree():
    path = str(STORED / "human" / "tiles.tsv")
    wrong = CliRunner().invoke(main, ["summarise", path, "--tree", "((human,gorilla),rhesus)"])
    assert wrong.exit_code == 1 and "'chimp' is not in the tree" in wrong.stderr


def test_empty_rows_in_a_legacy_locale_change_nothing(tmp_path):
    text = (STORED / "human" / "tiles.tsv").read_text().replace("chr1", "chr\u03b1")
    (tmp_path / "clean.tsv").write_text(text, "utf-8")
    (tmp_path / "padded.tsv").write_text(text + "\t" * text.split("\n")[0].count("\t"), "utf-8")
    clean = CliRunner().invoke(main, ["summarise", str(tmp_path / "clean.tsv")])
    padded = CliRunner(charset="latin-1").invoke(main, ["summarise", str(tmp_path / "padded.tsv")])
    assert "chr\u03b1" in clean.stdout and padded.stdout_bytes == clean.stdout_bytes


@pytest.mark.parametrize(
    ("corrupt_text", "cause"),
    [
        (lambda text: text.replace("\t", ","), "lacks the column 'tile'"),
        (lambda text: text + text.split("\n", 1)[1], "a tile twice"),
        (lambda text: text[: text.index("\n") + 400], "cut short"),
        (lambda text: text.replace("0.", "0,"), "text among the numbers"),
        (lambda text: text.split("\n")[0], "no rows"),
        (lambda text: "", "not a table"),
        (lambda text: text.replace("\n1\t", "\ninf\t"), "not a table"),
    ],
    ids=["commas", "doubled", "truncated", "decimal-comma", "header-only", "empty", "infinite"],
)
def test_a_corrupt_table_is_refused_with_its_cause(tmp_path, corrupt_text, cause):
    (tmp_path / "tiles.tsv").write_text(corrupt_text((STORED / "human" / "tiles.tsv").read_text()))
    with pytest.raises(stiri.InputError, match=cause):
        stiri.summarise(tmp_path / "tiles.tsv")
