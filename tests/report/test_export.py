import io
from itertools import product

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from stiri.cli import main
from stiri.files.tables import write_table

CONTEXTS = [bases for bases in product("ACGT", repeat=4) if bases[1] != bases[3]]


@pytest.fixture
def spectrum():
    keys = [
        (*key, *bases) for key in product(["all", "intron"], ["01", "NA"]) for bases in CONTEXTS
    ]
    table = pd.DataFrame(keys, columns=["class", "branch", "left", "from", "right", "to"])
    values = np.random.default_rng(0).random((3, len(table)))
    return table.assign(events=values[0], sites=values[1], rate=values[2]).sample(
        frac=1, random_state=0
    )


def export_table(table, directory, *options):
    write_table(table, directory / "spectrum.tsv")
    return CliRunner().invoke(main, ["export", str(directory / "spectrum.tsv"), *options])


def get_value(table, column, *key):
    return table.set_index(list(table.columns[:6]))[column].to_dict()[key]


@pytest.mark.parametrize(
    ("name", "column"), [("sbs96", "events"), ("sbs96-opportunities", "sites")]
)
def test_a_type_adds_both_strands(spectrum, tmp_path, name, column):
    text = export_table(spectrum, tmp_path, "--format", name, "--class", "intron").stdout
    table = pd.read_csv(io.StringIO(text), sep="\t", index_col="MutationType")
    expected = sum(
        get_value(spectrum, column, "intron", "NA", *bases) for bases in ("ACGT", "CGTA")
    )
    assert table.shape == (96, 2)
    assert table.loc["A[C>T]G", "NA"] == pytest.approx(expected)


def test_slim_has_a_row_for_each_triplet(spectrum, tmp_path):
    text = export_table(spectrum, tmp_path, "--format", "slim", "--branch", "01").stdout
    expected = [
        0 if base == "C" else get_value(spectrum, "rate", "all", "01", *"TCG", base)
        for base in "ACGT"
    ]
    assert np.loadtxt(io.StringIO(text))[3 * 16 + 1 * 4 + 2] == pytest.approx(expected)


MISTAKES = {
    "several_branches": (lambda table: table, "Choose it with --branch"),
    "missing_row": (lambda table: table[table["left"] != "A"], "each of the 192"),
    "missing_rate": (lambda table: table.assign(rate=np.nan), "must be a number"),
    "other_table": (lambda table: table.drop(columns="left"), "lacks the columns left"),
    "other_model": (lambda table: table.iloc[:0], "Only the model `context`"),
}


@pytest.mark.parametrize(("change", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named(spectrum, tmp_path, change, message):
    result = export_table(change(spectrum), tmp_path, "--format", "slim")
    assert (result.stdout, message in result.stderr) == ("", True)
