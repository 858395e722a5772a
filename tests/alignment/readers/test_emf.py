"""EMF's special rows, malformed files, and the reader's memory limit."""

import pytest
from alignment.blocks import read_columns, read_runs, write_file
from alignment.samples import RANDOM_EMF, assert_rejected, parametrize_cases

from stiri.alignment.readers import buffer
from stiri.errors import InputError

MINIMAL_EMF = "SEQ one c 1 2 1\nSEQ two c 1 2 1\nSEQ three c 1 2 1\nDATA\nAAA\nCCC\n//\n"
MALFORMED_FILES = {
    "no block terminator": (MINIMAL_EMF[:-3], "line 6: .*truncated"),
    "short column": (MINIMAL_EMF.replace("CCC", "CC"), "line 6: .*3 SEQ lines"),
    "long column": (MINIMAL_EMF.replace("CCC", "CCCC"), "line 6: .*3 SEQ lines"),
    "wrong size": (MINIMAL_EMF.replace("two c 1 2", "two c 1 3"), "line 2: .*size 3 but has 2"),
    "missing field": (MINIMAL_EMF.replace("two c 1 2", "two c 1"), "line 2: .*should read"),
    "no DATA line": (MINIMAL_EMF.replace("DATA\n", ""), "line 6: .*no DATA"),
    "resequencing subformat": ("##FORMAT (resequencing)\n" + MINIMAL_EMF, "line 1: .*compara"),
}


def test_composite_row_with_unaligned_base_is_read_among_many_species(tmp_path):
    other_headers = "".join(f"SEQ x{index} c 1 4 1\n" for index in range(70))
    data = "".join(f"{first}{'A' * 70}{last}\n" for first, last in ("AC", "C~", "GG", "Ta"))
    text = f"SEQ one c 5 8 -1\n{other_headers}COMP k 1 2 1\nSEQ two k\nDATA\n{data}//\n"
    runs = read_runs(write_file(tmp_path, text), species=("one", "two"))
    assert runs == [("c", 4, 6, "AC", "TC"), ("c", 7, 8, "T", "G")]


@parametrize_cases(("text", "message"), MALFORMED_FILES)
def test_malformed_file_is_rejected(tmp_path, buffers, text, message):
    assert_rejected(tmp_path, text, message)


def test_block_over_the_memory_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(buffer, "MAX_BUFFER_BYTES", 300)
    with pytest.raises(InputError, match="Split it into shorter blocks"):
        read_columns(write_file(tmp_path, RANDOM_EMF))
