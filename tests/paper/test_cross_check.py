"""The comparison of the fast method with the paper's."""

import pytest
from simulated import simulate_tiles

from stiri.config.fit_settings import FitSettings
from stiri.models.scenarios import SCENARIOS
from stiri.paper.cross_check import describe_disagreements, mark_disagreements, run_cross_check
from stiri.validation.histories import GENOMES


@pytest.fixture(scope="module")
def mcml_tables():
    human = SCENARIOS["human"]
    return run_cross_check(simulate_tiles(human, 200_000), FitSettings(human.tree))


@pytest.fixture(scope="module")
def powell_tables():
    scenario = GENOMES["six-species"]().scenario
    return run_cross_check(simulate_tiles(scenario, 20_000), FitSettings(scenario.tree, "k80"), "d")


def test_mcml_agrees_with_the_fast_method(mcml_tables):
    table, _ = mcml_tables
    assert len(table) == 22
    assert not describe_disagreements(table)


def test_trace_covers_both_phases_of_three_chains(mcml_tables):
    _, trace = mcml_tables
    assert set(trace["chain"]) == {1, 2, 3}
    assert set(trace["settled"]) == {0, 1}


def test_difference_of_two_standard_errors_is_reported(mcml_tables):
    table = mcml_tables[0].copy()
    table.loc[0, "paper"] += 2 * table.loc[0, "se"]
    (warning,) = describe_disagreements(mark_disagreements(table))
    assert "tile 1, branch human: A_to_C" in warning


def test_larger_tree_is_reduced_to_the_triple_around_the_focal_branch(powell_tables):
    table, _ = powell_tables
    assert set(table["branch"]) == {"c", "d"}


def test_powell_agrees_with_the_fast_method(powell_tables):
    table, _ = powell_tables
    assert table["paper"].tolist() == pytest.approx(table["fast"].tolist(), rel=1e-3)


def test_powell_leaves_no_trace(powell_tables):
    _, trace = powell_tables
    assert trace.empty
