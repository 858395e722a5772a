"""Names in tables: safe in a spreadsheet, and read back unchanged."""

import pandas as pd
import pytest

from stiri.errors import InputError
from stiri.files.tables import read_table, write_table

HEADER = "branch\tspans\tsecond_outgroup\tsti1_shift\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.tsv"


@pytest.mark.parametrize("name", ["=1+1", "+strand", "-strand", "@A1", " =1"])
def test_formula_is_written_as_text(path, name):
    write_table(pd.DataFrame({"class": [name], name: [-1.5]}), path)
    assert path.read_text() == f"class\t'{name}\n'{name}\t-1.5\n"


def test_names_are_read_back_unchanged(path):
    names = ["=a", "'=a", "''=a", "'a", "a-b", "-", "NA", '="a"']
    write_table(pd.DataFrame({"class": names}), path)
    assert read_table(path)["class"].tolist() == names


def test_unescaped_name_of_an_earlier_version_is_read_unchanged(path):
    path.write_text("class\n+strand\n")
    assert read_table(path)["class"].tolist() == ["+strand"]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("A\tNA\tNA\tNA", ["A", "", ""]),
        ('"A"\tNA\t"D"\t0.1', ["A", "", "D"]),
        ("A\t\tNA\t0.1", ["A", "", "NA"]),
        ("NA\tNA\t\tNA", ["NA", "NA", ""]),
    ],
    ids=["saved by R", "quoted by R", "outgroup called NA", "branch called NA"],
)
def test_na_is_a_missing_name_unless_it_names_something(path, row, expected):
    path.write_text(HEADER + row)
    assert read_table(path).iloc[0, :3].tolist() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (HEADER.encode("utf-16"), "not UTF-8"),
        (b"tile\n1,000\n", "not a whole number"),
        (b"tile\n1\n1\t2\t3\n", "more fields than the first"),
    ],
    ids=["empty", "utf-16", "grouped digits", "ragged"],
)
def test_unreadable_table_is_rejected_with_its_cause(path, content, message):
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(path)
