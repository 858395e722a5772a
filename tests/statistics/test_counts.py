"""The keys and files of count records."""

import pandas as pd
import pytest

from stiri.statistics.counts import create_counts, find_count_indices, read_counts, write_counts

TILES = pd.DataFrame(
    {
        "class": ["all", "all", "all", "gènes_de_ménage"],
        "tile": pd.array([1, 1, 2, 1], "Int64"),
        "branch": ["NA", "01", "NA", "NA"],
    }
)


def test_records_from_files_in_any_order_are_found_by_key(tmp_path):
    paths = [tmp_path / f"{index}.counts" for index in range(3)]
    for path, batch in zip(paths, (TILES[:3], TILES[3:], TILES[:0]), strict=True):
        counts = create_counts(batch)
        counts["outgroup_distance"] = batch.index
        write_counts(counts, path)
    counts = read_counts(paths[::-1])
    assert counts["outgroup_distance"][find_count_indices(counts, TILES)].tolist() == [0, 1, 2, 3]


def test_row_without_a_record_is_an_error():
    with pytest.raises(KeyError, match="gènes_de_ménage"):
        find_count_indices(create_counts(TILES[:3]), TILES)
