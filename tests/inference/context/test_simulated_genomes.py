"""The context model's verdicts and outgroup shifts, on simulated genomes."""

import numpy as np
import pytest
from simulated import as_tile, simulate_tiles

from stiri.analysis import analyse_tiles
from stiri.config.fit_settings import FitSettings
from stiri.statistics.summary import DatasetAssessment
from stiri.validation.histories import GENOMES, TRIPLE_TREE


def simulate_genome_tiles(genome, column_count, tile_count):
    alignments = GENOMES[genome]().simulate_tiles(column_count, np.random.default_rng(2))
    return [as_tile(next(alignments), number) for number in range(tile_count)]


def compute_verdicts(tiles, model):
    """Return the verdicts on the stationarity and the reversibility of branch a."""
    table = analyse_tiles(tiles, FitSettings(TRIPLE_TREE, model), null=False)
    summary = DatasetAssessment(table).build_summary()
    return summary.query("section == 'verdict' and branch == 'a'")["note"].tolist()


@pytest.fixture(scope="module")
def reversible_tiles():
    """Tiles of a stationary, reversible process under which CpGs are scarce."""
    return simulate_genome_tiles("reversible-human-human", 500_000, 12)


def test_cpg_scarcity_alone_causes_no_rejection(reversible_tiles):
    assert compute_verdicts(reversible_tiles, "context") == ["not rejected"] * 2


def test_cpg_scarcity_alone_causes_rejections_under_the_papers_model(reversible_tiles):
    assert compute_verdicts(reversible_tiles, "rcs+cpg") == ["rejected"] * 2


def test_real_rates_at_their_equilibrium_reject_only_reversibility():
    tiles = simulate_genome_tiles("spectrum-rodent-human", 200_000, 5)
    assert compute_verdicts(tiles, "context") == ["not rejected", "rejected"]


@pytest.fixture(scope="module")
def scenario():
    return GENOMES["inner-branch"]().scenario


@pytest.fixture(scope="module")
def tile(scenario):
    return simulate_tiles(scenario, 2_000_000)[0]


def analyse_branch_a(tile, scenario):
    return (
        analyse_tiles([tile], FitSettings(scenario.tree), null=False).set_index("branch").loc["a"]
    )


@pytest.fixture(scope="module")
def aligned_row(tile, scenario):
    return analyse_branch_a(tile, scenario)


def test_the_second_outgroup_lies_beyond_the_first(aligned_row):
    assert aligned_row[["fitted_with", "second_outgroup"]].tolist() == ["a,b,c", "out"]


def test_the_outgroup_shift_is_small_on_a_correct_alignment(aligned_row):
    assert abs(aligned_row["sti1_shift"]) < 0.005


def test_the_outgroup_shift_measures_the_bias_from_a_misaligned_outgroup(
    tile, scenario, aligned_row
):
    # Where only a has lost a C or G, the near outgroup c is made to match it one time in ten.
    a, b, c, _ = bases = tile.bases.copy()
    sites = np.flatnonzero(np.isin(b, (1, 2)) & np.isin(a, (0, 3)) & (b == c))[::10]
    c[sites] = a[sites]
    misaligned_row = analyse_branch_a(as_tile(bases), scenario)
    bias = aligned_row["sti1"] - misaligned_row["sti1"]
    assert bias > 0.015
    assert misaligned_row["sti1_shift"] == pytest.approx(bias, abs=0.005)
