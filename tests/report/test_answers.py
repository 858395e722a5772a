"""The wording of the verdicts, from tables with known indices."""

import re

import pytest
from report.synthetic_results import write_synthetic_results

from stiri.report.answers import build_answers


def get_text(answer):
    return " ".join(answer.paragraphs)


@pytest.fixture(scope="module")
def significant_answers(make_dataset_directory):
    return build_answers(
        write_synthetic_results(make_dataset_directory(), sti1=0.05, sti2=-0.03, iri1=-0.5)
    )


def test_rejected_hypotheses_are_answered_yes(significant_answers):
    assert [answer.short_answer for answer in significant_answers] == ["Yes", "Yes"]


def test_positive_sti1_is_described_as_falling_gc(significant_answers):
    pattern = r"GC content is falling: it is 4[45]\.\d% now.* at (39|40)\.\d%"
    assert re.search(pattern, get_text(significant_answers[0]))


def test_negative_sti1_is_described_as_rising_gc(dataset_directory):
    stationarity, _ = build_answers(write_synthetic_results(dataset_directory, sti1=-0.05))
    assert "GC content is rising" in get_text(stationarity)


def test_only_significant_skews_are_described(significant_answers):
    text = get_text(significant_answers[0])
    assert "more T and less A" in text
    assert "more C" not in text


def test_iri_is_described_as_a_cycle_ratio(significant_answers):
    # Eq. 17 is negative when C→A and A→G exceed their reverses; (1 + 0.5) / (1 - 0.5) = 3.
    assert re.search(r"A→G→T→C→A runs (2\.9|3|3\.1) times", get_text(significant_answers[1]))


def test_effect_within_the_allowance_gets_no_direction(dataset_directory):
    results = write_synthetic_results(dataset_directory, tile_counts={"1": 2000}, sti1=0.001)
    stationarity, _ = build_answers(results)
    assert stationarity.short_answer == "Not detected"
    assert "no direction is claimed" in get_text(stationarity)
    assert "falling" not in get_text(stationarity)
