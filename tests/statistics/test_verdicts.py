"""Genome-wide verdicts on tables whose correct result can be calculated by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from simulated import simulate_tiles

from stiri.analysis import analyse_tiles
from stiri.config.fit_settings import FitSettings
from stiri.models.scenarios import SCENARIOS
from stiri.statistics.summary import DatasetAssessment

FLY = SCENARIOS["fly"]
HYPOTHESIS_BY_INDEX = dict.fromkeys(("sti1", "sti2", "sti3"), "stationary") | dict.fromkeys(
    ("iri1", "iri2", "iri3"), "reversible"
)


@pytest.fixture(scope="module")
def template():
    settings = FitSettings(FLY.tree, "general")
    return analyse_tiles(simulate_tiles(FLY, 50_000), settings, null=False).iloc[:1]


def assess_copies(template, tile_count=1, error=1e-5, **columns):
    """Assess copies of `template`, whose indices default to 0."""
    table = pd.concat([template] * tile_count).assign(tile=range(1, tile_count + 1))
    for index in HYPOTHESIS_BY_INDEX:
        table = table.assign(**{index: 0.0, f"{index}_se": error, f"{index}_bias": 0.0})
    return DatasetAssessment(table.assign(**columns))


def summarise_copies(*arguments, **columns):
    """Return the genome-wide rows of `assess_copies`."""
    summary = assess_copies(*arguments, **columns).build_summary()
    return summary[summary["region"] == ""].set_index(["section", "quantity"]).sort_index()


@pytest.mark.parametrize("index", ["sti1", "iri1"])
def test_effect_equal_to_its_bias_is_not_rejected(template, index):
    summary = summarise_copies(template, 10, **{index: 0.08, f"{index}_bias": 0.08})
    assert summary.loc[("estimate", index), "value"] == pytest.approx(0, abs=1e-3)
    assert summary.loc[("verdict", HYPOTHESIS_BY_INDEX[index]), "note"] == "not rejected"


@pytest.mark.parametrize("index", ["sti1", "iri1"])
def test_effect_cancelled_by_its_bias_is_recovered(template, index):
    summary = summarise_copies(template, 10, **{f"{index}_bias": -0.08})
    assert summary.loc[("estimate", index), "value"] == pytest.approx(0.08, abs=1e-3)
    assert summary.loc[("estimate", index), "note"] == "positive"


@pytest.mark.parametrize(("p_value", "expected"), [(0.03, "not rejected"), (0.01, "rejected")])
def test_verdict_is_corrected_for_its_three_indices(template, p_value, expected):
    allowance, error = (
        summarise_copies(template, sti1=0.1).loc[("allowance", "sti1"), "value"],
        1e-4,
    )
    sti1 = allowance + error * stats.t.isf(p_value, 49)
    verdict = summarise_copies(template, error=error, sti1=sti1).loc["verdict", "stationary"]
    assert verdict["value"] == pytest.approx(1 - (1 - p_value) ** 3, rel=0.01)
    assert verdict["note"] == expected


@pytest.mark.parametrize(("effect", "expected"), [(0.001, "not rejected"), (-0.1, "rejected")])
@pytest.mark.parametrize(("index", "hypothesis"), HYPOTHESIS_BY_INDEX.items())
def test_precise_effect_is_rejected_only_beyond_the_allowance(
    template, index, hypothesis, effect, expected
):
    summary = summarise_copies(template, 100, **{index: effect})
    assert summary.loc[("estimate", index), ["low", "high"]].prod() > 0
    assert summary.loc[("verdict", hypothesis), "note"] == expected


def test_branch_without_an_ok_tile_is_not_tested(template):
    summary = summarise_copies(template, status="saturated")
    assert summary.loc["verdict", "note"].tolist() == ["not tested"] * 2


def test_tiles_are_weighted_by_their_sites(template):
    summary = summarise_copies(template, 2, sti1=[0.1, 0.02], sites=[10_000, 30_000], whole=[0, 1])
    assert summary.loc[("estimate", "sti1"), "value"] == pytest.approx(0.04)
    assert summary.loc[("mean_of_tiles", "sti1"), "value"] == pytest.approx(0.02)


def test_iris_are_averaged_as_log_ratios(template):
    summary = summarise_copies(template, 2, iri1=np.tanh([3.0, 1.0]))
    assert summary.loc[("estimate", "iri1"), "value"] == pytest.approx(np.tanh(2))


def assess_branches_with_p_values(template, p_values, classes="all"):
    """Return branches.tsv for branches whose STI 1 has these unadjusted p-values."""
    z_scores = stats.t.isf((1 - (1 - np.array(p_values)) ** (1 / 3)) / 2, 49)
    names = [f"b{index}" for index in range(len(p_values))]
    columns = {"branch": names, "class": classes, "sti1": 0.01 * z_scores, "parallel_changes": 0}
    return assess_copies(template, len(names), 0.01, **columns).build_branch_table()


def test_verdicts_control_the_false_discovery_rate_across_branches(template):
    p_values = [0.001, 0.015, 0.04, 0.5, 0.9]
    branches = assess_branches_with_p_values(template, p_values)
    assert branches["p_stationary"].tolist() == pytest.approx(p_values)
    expected = stats.false_discovery_control(p_values)
    assert branches["p_stationary_adjusted"].tolist() == pytest.approx(expected)
    assert branches["stationary"].tolist() == ["rejected"] * 2 + ["not rejected"] * 3


def test_classes_are_one_family_apart_from_all_sites(template):
    branches = assess_branches_with_p_values(template, [0.04, 0.04, 0.9], ["all", "x", "y"])
    assert branches["p_stationary_adjusted"].tolist() == pytest.approx([0.04, 0.08, 0.9])


def test_index_has_no_sign_if_the_adjustment_overturns_its_verdict(template):
    columns = {"branch": ["a", "b"], "sti1": [0.026, 0], "parallel_changes": 0}
    summary = summarise_copies(template, 2, 0.01, **columns)
    assert summary.loc[("verdict", "stationary"), "value"].min() < 0.05
    assert set(summary.loc[("estimate", "sti1"), "note"]) == {"not distinguishable from 0"}


def test_branch_table_repeats_the_summary(template):
    assessment = assess_copies(template, 3, sti1=[0.1, 0.11, 0.12], iri2=-0.3)
    (row,) = assessment.build_branch_table().to_dict("records")
    summary = assessment.build_summary().query("region == ''").set_index(["section", "quantity"])
    for name in HYPOTHESIS_BY_INDEX:
        expected = summary.loc[("estimate", name), ["value", "low", "high"]].tolist()
        assert [row[name], row[f"{name}_low"], row[f"{name}_high"]] == expected
        assert row[f"{name}_allowance"] == summary.loc[("allowance", name), "value"]
    assert (row["sites"], row["reversible"]) == (3 * template["sites"].item(), "rejected")


def test_one_tile_has_the_p_values_of_its_genome(template):
    (row,) = DatasetAssessment(template).build_branch_table().to_dict("records")
    for name in ("p_stationary", "p_reversible"):
        assert row[name] == pytest.approx(template[name].item(), rel=1e-6)


def test_branch_without_columns_raises_a_warning(template):
    (warning,) = assess_copies(template, status="no_columns", columns=0).list_warnings()
    assert "there is no result" in warning.note


def test_selection_bias_widens_the_allowance(template):
    plain, selected = (
        summarise_copies(template, sti1=0.04, sti1_selection=bias) for bias in (0, 0.05)
    )
    allowances = [summary.loc[("allowance", "sti1"), "value"] for summary in (plain, selected)]
    assert allowances[1] == pytest.approx(allowances[0] + 0.05)
    assert selected.loc[("verdict", "stationary"), "note"] == "not rejected"


def test_outgroup_shift_of_an_iri_is_a_margin_on_its_log_ratio(template):
    shifts = {"iri1_shift": np.tanh(1.0) - np.tanh(2.0), "iri1_log_shift": -1.0}
    summary = summarise_copies(template, iri1=np.tanh(2.0), second_outgroup="far", **shifts)
    assert summary.loc[("allowance", "iri1"), "value"] == pytest.approx(np.tanh(1))


def test_outgroup_shift_is_reported_with_its_outgroup(template):
    summary = summarise_copies(template, 9, sti1=0.04, sti1_shift=-0.05, second_outgroup="far")
    shift = summary.loc["outgroup_shift", "sti1"]
    assert (shift["value"], shift["note"]) == (pytest.approx(-0.05), "far")


def test_outgroup_shift_raises_the_allowance(template):
    without_shift = summarise_copies(template, 9, sti1=0.04)
    assert without_shift.loc[("verdict", "stationary"), "note"] == "rejected"
    summary = summarise_copies(template, 9, sti1=0.04, sti1_shift=-0.05, second_outgroup="far")
    assert summary.loc[("allowance", "sti1"), "value"] == pytest.approx(0.05)
    assert summary.loc[("verdict", "stationary"), "note"] == "not rejected"
