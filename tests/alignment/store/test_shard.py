"""Scanning an alignment into a shard: validation of rows, split rows, and limits."""

from pathlib import Path

import pytest
from alignment.blocks import (
    CHROMOSOME_LENGTH,
    Line,
    format_maf,
    read_columns,
    reverse_complement_block,
    write_file,
)
from alignment.samples import (
    ABC_OPTIONS,
    ABC_SEQUENCES,
    MINIMAL_MAF,
    RANDOM_MAF,
    assert_rejected,
    capture_warnings,
    create_block,
    parametrize_cases,
)

from stiri.alignment.store import chunks, shard
from stiri.errors import InputError
from stiri.sources import PACKAGE, collect_imported_files

# A substring of MINIMAL_MAF, its replacement, and the expected error.
INVALID_ROWS = {
    "wrong size": ("two.c 0 4", "two.c 0 3", "line 3: .* size 3 but has 4"),
    "wrong width": ("ACGT\ns three", "ACGT-\ns three", "line 3: .* has 5 columns"),
    "reference without strand": ("+", "?", "line 2: .*no strand"),
    "past the end on plus": ("one.c 0", "one.c 6", "line 2: .*past the end"),
    "past the end on minus": ("one.c 0 4 +", "one.c 6 4 -", "line 2: .*past the end"),
    "huge position": ("0 4 + 9", f"{10**13} 4 + {10**14}", "line 2: .*maximum position"),
    "dot notation": ("ACGT\ns three", "..T.\ns three", "'two' has more dots"),
}
# A substring of the second of three blocks, and its replacement.
MALFORMED_BLOCKS = {
    "wrong size": ("B.c 10 10", "B.c 10 9"),
    "unparsable reference row": ("A.c 10 10 +", "A.c 10 10 -x"),
    "unparsable other row": ("C.c 10 10", "C.c ten 10"),
    "past the end": ("A.c 10 10", f"A.c {CHROMOSOME_LENGTH} 10"),
    "wrong width": (f"C.c 10 10 + {CHROMOSOME_LENGTH} ", f"C.c 10 10 + {CHROMOSOME_LENGTH} -"),
}


@pytest.fixture(params=MALFORMED_BLOCKS.values(), ids=list(MALFORMED_BLOCKS))
def malformed_maf(request):
    return format_maf([create_block(start) for start in (0, 10, 20)]).replace(*request.param)


@pytest.fixture(params=["A", "B"], ids=["reference", "other species"])
def split_line(request):
    """The row of ABC_SEQUENCES that a test splits after its fifth column."""
    return Line(f"{request.param}.c", 7, "+", ABC_SEQUENCES[request.param])


@pytest.fixture(params=[list, reverse_complement_block], ids=["plus strand", "minus strand"])
def read_with_rows(request, tmp_path, split_line):
    """Reads ABC_SEQUENCES, with the given rows instead of `split_line`, and a plain block."""
    block = [Line(f"{name}.c", 7, "+", text) for name, text in ABC_SEQUENCES.items()]
    block.remove(split_line)

    def read_blocks(*rows):
        text = format_maf([request.param([*rows, *block]), create_block(50)])
        return read_columns(write_file(tmp_path, text), ("A", "B", "C"), "A")

    return read_blocks


@parametrize_cases(("valid", "invalid", "message"), INVALID_ROWS)
def test_invalid_row_is_rejected(tmp_path, buffers, valid, invalid, message):
    assert_rejected(tmp_path, MINIMAL_MAF.replace(valid, invalid), message)


def test_error_for_malformed_block_suggests_skipping(tmp_path, buffers, malformed_maf):
    with pytest.raises(InputError, match="--skip-malformed"):
        read_columns(write_file(tmp_path, malformed_maf), **ABC_OPTIONS)


def test_skipped_block_is_accounted_for(tmp_path, buffers, malformed_maf):
    path = write_file(tmp_path, malformed_maf)
    with pytest.warns(UserWarning, match="skipped: 1 in .*alignment.maf"):
        runs, base_counts = read_columns(path, **ABC_OPTIONS, skip_malformed=True)
    assert [run[1:3] for run in runs] == [(0, 10), (20, 30)]
    # The size of an unparsable reference row is unknown.
    assert base_counts == {"used": 20} | ({} if "-x" in malformed_maf else {"malformed_block": 10})


def test_skip_malformed_still_rejects_truncation(tmp_path, buffers, malformed_maf):
    with pytest.raises(InputError, match="truncated"):
        read_columns(write_file(tmp_path, malformed_maf[:-5]), **ABC_OPTIONS, skip_malformed=True)


def test_contiguous_rows_are_merged_in_either_order(split_line, read_with_rows):
    left = Line(split_line.source, 7, "+", split_line.text[:5] + "-" * 7)
    right = Line(split_line.source, 12, "+", "-" * 5 + split_line.text[5:])
    assert read_with_rows(left, right) == read_with_rows(right, left) == read_with_rows(split_line)


@parametrize_cases(
    ("start", "prefix"), {"distant positions": (40, "-----"), "overlapping columns": (12, "----A")}
)
def test_non_contiguous_rows_are_duplicates(split_line, read_with_rows, start, prefix):
    left = Line(split_line.source, 7, "+", split_line.text[:5] + "-" * 7)
    right = Line(split_line.source, start, "+", prefix + split_line.text[5:])
    _, base_counts = read_with_rows(left, right)
    assert base_counts["used"] == 10


def test_longer_genome_name_raises_a_warning(tmp_path, buffers):
    blocks = [create_block(start, ["A", "Bos", "C"]) for start in range(0, 90, 10)]
    path = write_file(tmp_path, format_maf([*blocks, create_block(99, ["A", "Bos.v2", "C"])]))
    (message,) = capture_warnings(path, species=("A", "Bos", "C"))
    assert "Bos and Bos.v2 all count as Bos" in message


def test_too_many_chromosomes_are_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(shard, "MAX_CHROMOSOMES", 1)
    with pytest.raises(InputError, match="over 1 sequences"):
        read_columns(write_file(tmp_path, RANDOM_MAF))


def test_too_many_segments_in_a_cell_are_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_CELL_SEGMENTS", 9)
    with pytest.raises(InputError, match="over 9 overlapping pieces"):
        read_columns(write_file(tmp_path, RANDOM_MAF))


def test_scanner_does_not_import_later_stages():
    imported = collect_imported_files(Path(shard.__file__).resolve())
    later_stages = {PACKAGE / "alignment/store/merge.py", PACKAGE / "alignment/store/store.py"}
    assert not imported & {*later_stages, *(PACKAGE / "annotation").rglob("*.py")}
