"""The options `tree` and `species_aliases`."""

from pathlib import Path

import pytest

from stiri.config.analysis import parse_analysis_config
from stiri.config.loading import load_config
from stiri.errors import InputError
from stiri.workflow.datasets import resolve_datasets

TREE = "((Chicken,'Japanese quail'),Turkey)"
TABLE = "Chicken\tgalGal6\nJapanese quail\tcotJap2\nTurkey\tmelGal5\nOstrich\tstrCam1\n"
EXPECTED_TREE = "((galGal6,cotJap2),melGal5);"
EQUIVALENT_TABLES = {
    "tabs": TABLE.encode(),
    "spaces": TABLE.replace(" ", "_").replace("\t", "   ").encode(),
    "windows csv": TABLE.replace("\t", ",").replace("\n", "\r\n").encode("utf-8-sig"),
    "semicolons": TABLE.replace("\t", ";").encode(),
    "utf-16": TABLE.encode("utf-16"),
    "header and comment": f"# birds of UCSC\nlabel\tname\n\n{TABLE}\t\t\n".encode(),
    "quotes": TABLE.replace("Japanese quail", "'Japanese quail'")
    .replace("Turkey", '"Turkey"')
    .encode(),
}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("names.tsv").write_text(TABLE)


def parse_config(tree=TREE, **values):
    return parse_analysis_config(tree, {"species_aliases": "names.tsv"} | values)


@pytest.mark.parametrize("content", EQUIVALENT_TABLES.values(), ids=EQUIVALENT_TABLES)
def test_labels_become_the_names_of_the_alignment(content):
    Path("names.tsv").write_bytes(content)
    assert parse_config().settings.tree.newick() == EXPECTED_TREE


def test_label_without_an_alias_is_kept():
    assert parse_config("((Chicken,B),C)").selection.species == ("galGal6", "B", "C")


@pytest.mark.parametrize(
    "names",
    ["Chicken,Japanese_quail,Turkey", "galGal6,cotJap2,melGal5"],
    ids=["labels", "names of the alignment"],
)
def test_options_take_either_name(names):
    chicken, quail, turkey = names.split(",")
    config = parse_config(
        "(Ostrich,Turkey,Chicken,Japanese_quail)",
        species=names,
        outgroup=turkey,
        focal=quail,
        reference=chicken,
    )
    actual = config.settings.tree.newick(), config.options.focal, config.selection.reference
    assert actual == (EXPECTED_TREE, "cotJap2", "galGal6")


def test_dataset_of_a_config_takes_aliases():
    Path("a.maf").touch()
    dataset = {"name": "d", "alignment": "a.maf", "tree": TREE, "tile_size": "1kb"}
    config = load_config([], {"datasets": [dataset], "species_aliases": "names.tsv"})
    datasets, _ = resolve_datasets(config)
    assert datasets["d"].given_tree == EXPECTED_TREE


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "gives no species alias"),
        ("Japanese quail cotJap2\n", "line 1: expected 2 fields, found 3"),
        (TABLE + "Chicken\tgalGal5\n", "line 5: .* both 'galGal6' and 'galGal5'"),
        ("Chicken\tgalGal6\nTurkey\tgalGal6\n", "names 'galGal6' more than once"),
    ],
    ids=["empty", "three fields", "two names for a label", "two leaves for a name"],
)
def test_ambiguous_table_is_rejected(table, message):
    Path("names.tsv").write_text(table)
    with pytest.raises(InputError, match=message):
        parse_config()


def test_inferred_tree_needs_an_outgroup():
    with pytest.raises(InputError, match="needs .* 'outgroup'"):
        parse_config("auto", species="A,B,C")
