"""The summary of a table of simulated tiles that was written and read back."""

from dataclasses import replace

import pytest
from simulated import simulate_tiles

from stiri.analysis import analyse_tiles
from stiri.config.fit_settings import FitSettings
from stiri.files.tables import read_table, write_table
from stiri.models.scenarios import SCENARIOS
from stiri.statistics.records import RunMetadata
from stiri.statistics.summary import DatasetAssessment
from stiri.statistics.truth import compute_true_values

FLY = SCENARIOS["fly"]


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    tiles = [
        replace(tile, chrom="NA" if tile.number < 30 else "01")
        for tile in simulate_tiles(FLY, 50_000, 40)
    ]
    path = tmp_path_factory.mktemp("summary") / "tiles.tsv"
    short_tile = replace(tiles[0], is_short=True)
    write_table(analyse_tiles([*tiles, short_tile], FitSettings(FLY.tree, "rcs")), path)
    warnings = {"tree": ["Second."], "cross_check": ["First."]}
    metadata = RunMetadata(FLY.tree, is_simulated=True, warnings=warnings)
    return DatasetAssessment(read_table(path), metadata).build_summary(compute_true_values(FLY))


@pytest.fixture(scope="module")
def genome_rows(summary):
    return summary.query("branch == 'simulans' and region == ''").set_index(["section", "quantity"])


def test_cross_check_warnings_come_first(summary):
    assert summary["note"][:2].tolist() == ["First.", "Second."]


def test_chromosome_names_stay_text(summary):
    assert set(summary["region"]) == {"", "NA", "01"}


def test_short_tile_is_omitted_only_from_the_paper_statistics(genome_rows):
    assert genome_rows.loc[("status", "ok"), "value"] == 41
    assert genome_rows.loc[("paper_test", "whole_tiles"), "value"] == 40


def test_interval_covers_the_true_index(genome_rows):
    iri = genome_rows.loc["estimate", "iri1"]
    assert iri["low"] < iri["truth"] < iri["high"]


def test_irreversible_process_is_rejected_with_its_sign(genome_rows):
    assert genome_rows.loc[("verdict", "reversible"), "note"] == "rejected"
    assert genome_rows.loc[("estimate", "iri1"), "note"] == "negative"


def test_index_fixed_by_the_model_is_marked_as_assumed(genome_rows):
    assert genome_rows.loc[("estimate", "iri2"), "note"] == "assumed by the model"
