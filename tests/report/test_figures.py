"""Which figures and answers a dataset gets, by its model and its data."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import pytest
from report.parsed_page import ParsedPage
from report.synthetic_results import write_synthetic_results

from stiri.report import style
from stiri.report.answers import build_answers
from stiri.report.figures import draw_dataset_figures

# Matplotlib only warns when it cannot lay out a figure.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

STANDARD_FIGURES = {"stationarity", "irreversibility", "chromosomes", "gc", "rates", "fit", "tree"}


class Case(NamedTuple):
    options: dict[str, Any]
    expected_figures: Collection[str]
    expected_answers: list[str]


def exclude_focal_tiles(tiles):
    tiles.loc[tiles["branch"] == "A", "status"] = "too_few_substitutions"


CASES = {
    "context": Case(
        {"model": "context", "sti1": 0.1},
        STANDARD_FIGURES | {"strands", "spectrum"},
        ["Yes", "Not detected"],
    ),
    "general on five species": Case(
        {"model": "general", "tree": "(((A,B),C),(D,E))"},
        STANDARD_FIGURES | {"strands"},
        ["Not detected"] * 2,
    ),
    "jc69": Case(
        {"model": "jc69"}, STANDARD_FIGURES - {"irreversibility"}, ["Not detected", "Assumed not"]
    ),
    "gtr": Case({"model": "gtr"}, {"gc", "rates", "strands", "fit"}, ["Assumed not"] * 2),
    "one pooled tile": Case({"tile_counts": {"pooled": 1}}, STANDARD_FIGURES, ["Not detected"] * 2),
    "no fitted focal tile": Case(
        {"model": "context", "modify_tiles": exclude_focal_tiles, "classes": [{"name": "x"}]},
        {"classes", "fit", "tree"},
        ["Not tested"] * 2,
    ),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture(scope="module")
def results(case, make_dataset_directory):
    return write_synthetic_results(make_dataset_directory(), **case.options)


@pytest.fixture(scope="module")
def figures(results):
    with style.apply_figure_style():
        return dict(draw_dataset_figures(results))


@pytest.fixture(scope="module")
def page(results):
    return ParsedPage(results)


def test_only_figures_with_data_are_drawn(case, figures):
    assert set(figures) == case.expected_figures


def test_figure_titles_label_simulated_data(figures):
    assert all("simulated" in figure.get_suptitle() for figure in figures.values())


def test_page_shows_the_expected_answers(case, results, page):
    assert [answer.short_answer for answer in build_answers(results)] == case.expected_answers
    assert all(answer in page.text for answer in case.expected_answers)


def test_page_shows_no_raw_missing_value(page):
    assert not re.search(r"\b(nan|None|NA)\b", page.text)
