"""Parsing site classes from a config and from command-line options."""

import subprocess
import sys

import pytest

from stiri.config.classes import SiteClass, parse_class_options, parse_classes
from stiri.errors import InputError

INVALID_CLASSES = {
    "not a mapping": (["intron"], "give each class a name"),
    "reserved name": ({"All": "x.bed"}, "is taken"),
    "name of a bin": ({"r_2": "x.bed", "r": {"covariate": "rate"}}, "'r_2' is taken"),
    "slash in name": ({"a/b": "x.bed"}, "none of /"),
    "no value": ({"a": None}, "Give intergenic"),
    "gene class without mask": ({"a": "intron"}, "genes of `mask`"),
    "two kinds": ({"a": {"regions": "x", "chromosomes": "X"}}, "Give intergenic"),
    "unknown key": ({"a": {"regions": "x", "strand": True}}, "'strand' does not go"),
    "non-boolean stranded": ({"a": {"regions": "x", "stranded": "+"}}, "true or false"),
    "unknown covariate": ({"a": {"covariate": "rates"}}, "Did you mean 'rate'"),
    "fractional bins": ({"a": {"covariate": "rate", "bins": 2.5}}, "whole number"),
}


def test_options_parse_like_the_equivalent_config():
    options = parse_class_options(["i=intron", "cpg = a=b.bed"], ["g=genes.bed"])
    config = {"i": "Introns", "cpg": "a=b.bed", "g": {"regions": "genes.bed", "stranded": "yes"}}
    assert parse_classes(options) == parse_classes(config)


def test_numeric_names_are_converted_to_strings():
    assert parse_classes({1: {"chromosomes": ["14, 15", 16]}}) == (
        SiteClass("1", "chromosomes", ("14", "15", "16")),
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [(["intron"], "NAME="), (["a=intron", "a=x"], "twice")],
    ids=["no name", "duplicate name"],
)
def test_invalid_option_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        parse_class_options(options)


@pytest.mark.parametrize(("classes", "message"), INVALID_CLASSES.values(), ids=INVALID_CLASSES)
def test_invalid_class_is_rejected(classes, message):
    with pytest.raises(InputError, match=message):
        parse_classes(classes, ["rate"], has_mask=False)


def test_module_does_not_import_numpy():
    code = "import sys, stiri.config.classes; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
