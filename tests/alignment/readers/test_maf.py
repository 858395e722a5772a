"""MAF dialects, malformed files, and the reader's memory limits."""

import re

import pytest
from alignment.blocks import SPECIES, Line, format_maf, read_columns, read_runs, write_file
from alignment.samples import MINIMAL_MAF, RANDOM_MAF, assert_rejected, parametrize_cases

from stiri.alignment.readers import buffer, maf
from stiri.errors import InputError

DIALECTS = {
    "no header": lambda text: text.split("\n", 1)[1],
    "track line": lambda text: "track name=x\n" + text + "##eof maf\n",
    "no blank lines": lambda text: text.replace("\n\n", "\n"),
    "bare a line": lambda text: text.replace("a score=0", "a"),
    "ensembl a line": lambda text: text.replace("a score=0", "# tree: (a,b)\na# id: 1\n score=5"),
    "other line types": lambda text: text.replace(
        "\ns two", "\ni one.c N 0 C 0\ne three.c 1 2 + 9 I\nq one.c 99\n# s\ns two"
    ),
    "malformed unselected row": lambda text: re.sub(r"s one0\S+ \d+ \d+", "s one0.c x 1", text),
    "indented": lambda text: text.replace("\ns ", "\n  s "),
    "dots as gaps": lambda text: re.sub(r"(?<=[ACGT])-", ".", text),
    "dots as missing bases": lambda text: text.replace("N", "."),
    "unknown strand": lambda text: re.sub(r"(s two\S+ \d+ \d+) \+", r"\1 ?", text),
    "concatenated with its copy": lambda text: 2 * ("\ufeff" + text.split("\n", 1)[1]),
}
MALFORMED_FILES = {
    "header only": ("##maf version=1\n", "no alignment block"),
    "negative start": (MINIMAL_MAF.replace("two.c 0", "two.c -1"), "line 3: .*malformed"),
    "start with exponent": (MINIMAL_MAF.replace("two.c 0", "two.c 1e3"), "line 3: .*malformed"),
    "30-digit start": (MINIMAL_MAF.replace("two.c 0", "two.c " + "9" * 30), "line 3: .*malformed"),
    "blank line in block": (
        MINIMAL_MAF.replace("\ns two", "\n\ns two"),
        "line 4: .*outside any block",
    ),
    "null bytes": (MINIMAL_MAF + "\0" * 9, "line 5: .*null bytes"),
    "different leading species": (
        MINIMAL_MAF + MINIMAL_MAF.replace("s one.c 0 4 + 9 ACGT\n", ""),
        "line 6: .*reference is unclear",
    ),
    "mistyped species": (
        MINIMAL_MAF.replace("three", "Threes"),
        "'three' is not in .* Did you mean 'Threes'",
    ),
}


@parametrize_cases("transform", DIALECTS)
def test_dialects_are_equivalent(tmp_path, buffers, expected_runs, transform):
    text = transform(RANDOM_MAF)
    assert text != RANDOM_MAF
    assert read_runs(write_file(tmp_path, text)) == expected_runs


@parametrize_cases(("text", "message"), MALFORMED_FILES)
def test_malformed_file_is_rejected(tmp_path, buffers, text, message):
    assert_rejected(tmp_path, text, message)


def test_truncation_within_any_line_of_the_last_block_is_rejected(tmp_path):
    block = [Line(f"{name}.c", 10, "+", "AC-GT") for name in (*SPECIES, "other")]
    complete_file = format_maf([block])
    last_block = complete_file.split("\n", 1)[1].rstrip()
    for length in range(1, len(last_block)):
        if "\n" not in last_block[length - 1 : length + 1]:
            line_number = 8 + last_block[:length].count("\n")
            with pytest.raises(InputError, match=f"line {line_number}: "):
                read_columns(write_file(tmp_path, complete_file + last_block[:length]))


def test_block_larger_than_the_buffer_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(buffer, "MAX_BUFFER_BYTES", 300)
    with pytest.raises(InputError, match="Split its blocks"):
        read_columns(write_file(tmp_path, RANDOM_MAF))


def test_block_with_too_many_rows_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(maf, "MAX_BLOCK_ROWS", 2)
    with pytest.raises(InputError, match="at most 2 rows"):
        read_columns(write_file(tmp_path, RANDOM_MAF))


def test_limits_count_only_the_selected_rows_of_one_block(tmp_path, monkeypatch):
    block = [Line(f"{name}.c", 0, "+", "ACGT" * 25) for name in (*SPECIES, *map(str, range(99)))]
    monkeypatch.setattr(buffer, "MAX_BUFFER_BYTES", 700)
    monkeypatch.setattr(maf, "MAX_BLOCK_ROWS", 3)
    _, base_counts = read_columns(write_file(tmp_path, format_maf([block] * 3)))
    assert base_counts == {"used": 100, "repeated_position": 200}
