"""The contents and file names of the bedGraph tracks."""

import re

import numpy as np
import pytest
from report.synthetic_results import MARKUP_NAME, make_tile_excluder, write_synthetic_results

from stiri.files.tables import read_table
from stiri.report.file_names import to_file_stem
from stiri.report.tracks import write_tracks

BRANCH_NAMES = ["a/b", "a_b", "a b", "..", "../x", "A+B", "x" * 300, "x" * 301, MARKUP_NAME]


@pytest.fixture(scope="module")
def track_directory(make_dataset_directory):
    directory = make_dataset_directory()
    results = write_synthetic_results(
        directory,
        name='a"b',
        tile_counts={"01": 3, "pooled": 2},
        modify_tiles=make_tile_excluder(2),
        classes=[{"name": "x"}],
    )
    write_tracks(results, directory / "tracks")
    return directory / "tracks"


def test_one_track_is_written_per_branch_per_index(track_directory):
    assert len(list(track_directory.iterdir())) == 2 * 6


def test_track_header_has_a_sanitised_name(track_directory):
    text = (track_directory / "B.iri1.bedGraph").read_text()
    assert text.startswith('track type=bedGraph name="a_b B iri1 (simulated)" ')


def test_track_contains_only_fitted_tiles_with_coordinates(track_directory):
    _, *lines = (track_directory / "B.iri1.bedGraph").read_text().splitlines()
    rows = [line.split("\t") for line in lines]
    assert [row[:3] for row in rows] == [["01", "0", "1000"], ["01", "2000", "3000"]]
    tiles = read_table(track_directory.parent / "tiles.tsv")
    expected = tiles.query("branch == 'B' and `class` == 'all'")["iri1"].iloc[[0, 2]]
    assert np.allclose([float(row[3]) for row in rows], expected, rtol=1e-5)


def test_file_stems_are_distinct():
    assert len(set(map(to_file_stem, BRANCH_NAMES))) == len(BRANCH_NAMES)


def test_file_stems_are_safe():
    assert all(re.fullmatch(r"\w[\w.+-]{0,140}", to_file_stem(name)) for name in BRANCH_NAMES)


def test_safe_branch_name_is_its_file_stem():
    assert to_file_stem("A+B") == "A+B"
