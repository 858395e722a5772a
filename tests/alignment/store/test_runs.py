"""The printed runs and the counts by filter reason, compared with the naive reader."""

import pytest
from alignment.blocks import (
    CELL_SIZE,
    SPECIES,
    add_block_anomalies,
    create_random_blocks,
    create_rng,
    format_emf,
    format_maf,
    read_columns,
    read_runs,
    rewrite_blocks,
    write_file,
)
from alignment.store.naive_reader import read_naive_runs
from alignment.store.random_inputs import write_anomalous_maf

OPTIONS = {
    "defaults": {},
    "first duplicate": {"duplicates": "first"},
    "drop soft-masked": {"drop_soft_masked": True},
    "gap margin": {"gap_margin": 3},
    "all options": {"gap_margin": 1, "drop_soft_masked": True, "duplicates": "first"},
}


def write_rewritten_blocks(directory, blocks, rng):
    """Split, repeat, reverse-complement and shuffle the blocks into three files of two formats."""
    rewritten = rewrite_blocks(blocks, rng)
    return [
        write_file(directory, format_maf(rewritten[::3]), "a.maf"),
        write_file(directory, format_emf(rewritten[1::3]), "b.emf"),
        write_file(directory, format_maf(rewritten[2::3]), "c.maf"),
    ]


def test_worked_example(tmp_path):
    text = """a
s one.c 10 9 + 99 AC-GTNAC-GT
s two.d 50 9 - 99 AT-G-AACTGt
s other 0 11 + 11 AAAAAAAAAAA
"""
    runs, base_counts = read_columns(write_file(tmp_path, text), species=("two", "one"))
    assert runs == [
        ("c", 10, 13, "ATG", "ACG"),
        ("c", 15, 17, "AC", "AC"),
        ("c", 17, 19, "GT", "GT"),
    ]
    assert base_counts == {"used": 7, "gap": 1, "ambiguous_base": 1}


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
@pytest.mark.parametrize("reference", ["one", "three", "one0"])
def test_output_matches_naive_reader(tmp_path, buffers, reference, options):
    for seed in range(3):
        path = write_anomalous_maf(tmp_path, seed)
        expected = read_naive_runs(path, SPECIES, reference, **options)
        assert read_columns(path, SPECIES, reference, **options) == expected


@pytest.mark.parametrize("seed", range(4))
def test_masked_output_matches_naive_reader(tmp_path, buffers, seed):
    rng = create_rng(seed)
    path = write_file(tmp_path, format_maf(add_block_anomalies(create_random_blocks(rng, 20), rng)))
    files, covered = {}, {}
    for option, max_length in (("include", 300), ("mask", 20), ("exclude", 20)):
        regions = [
            (f"chr{rng.integers(1, 3)}", start, start + rng.integers(max_length))
            for start in rng.integers(CELL_SIZE - 400, CELL_SIZE + 400, 20)
        ]
        covered[option] = {
            (chrom, position) for chrom, start, end in regions for position in range(start, end)
        }
        text = "".join(f"{chrom}\t{start}\t{end}\n" for chrom, start, end in regions)
        files[option] = write_file(tmp_path, text, option)
    masks = [
        ("not_included", lambda key: key not in covered["include"]),
        ("coding", lambda key: key in covered["mask"]),
        ("excluded", lambda key: key in covered["exclude"]),
    ]
    expected = read_naive_runs(path, SPECIES, "one", gap_margin=2, masks=masks)
    assert {"not_included", "coding", "excluded", "near_gap", "used"} <= set(expected[1])
    assert read_columns(path, gap_margin=2, **files) == expected


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_output_does_not_depend_on_block_layout(tmp_path, buffers, options):
    for seed in range(6):
        rng = create_rng(seed)
        blocks = create_random_blocks(rng)
        expected_runs = read_runs(write_file(tmp_path, format_maf(blocks)), **options)
        paths = write_rewritten_blocks(tmp_path, blocks, rng)
        runs, base_counts = read_columns(paths, **options)
        assert runs == expected_runs
        assert read_columns(paths[::-1], **options) == (runs, base_counts)
