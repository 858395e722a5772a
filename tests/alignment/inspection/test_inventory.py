"""The counts and divergences of an inventory, as `stiri inspect` prints them."""

import pytest
from alignment.blocks import Line, format_emf, format_maf, write_file
from alignment.samples import IRREGULAR_BLOCKS, create_block, invoke_cli, parametrize_cases

from stiri.alignment.inspection import column_sample
from stiri.alignment.inspection.inventory import Inventory
from stiri.files import streams


@parametrize_cases("format_blocks", {"maf": format_maf, "emf": format_emf})
def test_tables_of_irregular_blocks(tmp_path, buffers, format_blocks):
    output = invoke_cli("inspect", write_file(tmp_path, format_blocks(IRREGULAR_BLOCKS))).stdout
    assert [" ".join(line.split()) for line in output.splitlines() if line] == [
        "# 3 blocks of 3 species",
        "species sequences bases blocks first_in duplicated_in coverage differs aligned nearest "
        "differs_from_it shared_with_it",
        "one 2 10 3 2 0 100.0% 0.00% 100.0% NA NA NA",
        "two 2 12 2 0 1 90.0% 33.33% 30.0% one 33.33% 30.0%",
        "x 1 1 1 1 0 10.0% 0.00% 10.0% one 0.00% 10.0%",
        "# Chromosomes of the reference, one",
        "chromosome length bases blocks coverage",
        "c 3000000 7 2 0.0%",
        "d 3000000 3 1 0.0%",
        "# one does not open every block, so other commands need --reference.",
    ]


@parametrize_cases(
    ("max_sample_columns", "tolerance"), {"all columns": (1 << 16, 0), "subsampled": (2000, 0.5)}
)
def test_divergence_is_estimated_from_the_sample(
    tmp_path, monkeypatch, max_sample_columns, tolerance
):
    monkeypatch.setattr(column_sample, "MAX_SAMPLE_COLUMNS", max_sample_columns)
    monkeypatch.setattr(streams, "READ_BATCH_SIZE", 5000)
    texts = {"a": "ACGTACGTAC-", "b": "ACGTACGTTTA", "c": "ACGTACGGTT-", "d": "TTTT------A"}
    blocks = [
        [Line(f"{name}.c", 0, "+", text * 3) for name, text in texts.items() if name != missing]
        for missing in ["c"] * 100 + [None] * 300
    ]
    path = write_file(tmp_path, format_maf(blocks))
    output = invoke_cli("inspect", path, "--species", "b,c,d").stdout
    rows = [line.replace("%", "").split() for line in output.splitlines()]
    header, *species_rows = (row for row in rows if len(row) == 12)
    species = {row[0]: dict(zip(header, row, strict=True)) for row in species_rows}
    pairs = {(row[0], row[1]): row[2:] for row in rows[-8:-4]}
    complete_percentage = output.split("all have a base at ")[1].split("%")[0]
    assert [species[name]["nearest"] for name in "abc"] == ["b", "c", "b"]
    percentages = [
        *map(species["c"].get, ("differs", "aligned", "differs_from_it", "shared_with_it")),
        *pairs["c", "d"],
        species["d"]["aligned"],
        complete_percentage,
    ]
    expected = [30, 75, 10, 75, 75, 30, 40, 30]
    assert list(map(float, percentages)) == pytest.approx(expected, abs=tolerance)


def test_longer_genome_name_is_listed(tmp_path, buffers):
    blocks = [create_block(start, ["A", "Bos", "C"]) for start in range(0, 90, 10)]
    path = write_file(tmp_path, format_maf([*blocks, create_block(99, ["A", "Bos.v2", "C"])]))
    assert Inventory([path]).find_merged_names() == {"Bos": ["Bos", "Bos.v2"]}


def test_overlapping_blocks_cover_at_most_the_whole_chromosome(tmp_path):
    inventory = Inventory([write_file(tmp_path, "a\ns A.c 0 4 + 4 ACGT\n\n" * 2)])
    assert inventory.build_chromosome_table()[1] == ("c", 4, 8, 2, "100.0%")
