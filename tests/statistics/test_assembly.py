"""The warning about sequencing errors in a leaf's assembly."""

import numpy as np
import pytest
from simulated import as_tile, simulate_tiles

from stiri.analysis import analyse_tiles
from stiri.config.fit_settings import FitSettings
from stiri.models.scenarios import SCENARIOS, Scenario
from stiri.statistics.records import RunMetadata
from stiri.statistics.summary import DatasetAssessment
from stiri.validation.histories import GENOMES

PRIMATE = SCENARIOS["primate"]
IS_TRANSITION = (np.arange(4)[:, None] ^ np.arange(4) == 2)[:, None]


def add_sequencing_errors(tiles, leaf, error_rate, rng):
    for tile in tiles:
        columns = np.flatnonzero(rng.random(tile.bases.shape[1]) < error_rate)
        tile.bases[leaf, columns] ^= rng.integers(1, 4, len(columns), dtype=np.uint8)


def simulate_chimp_warnings(rate_factor, error_rate):
    """Return the assembly warnings, which must not depend on whether the tree is given."""
    spectra = PRIMATE.spectra.copy()
    spectra[1] *= rate_factor
    tiles = simulate_tiles(Scenario(PRIMATE.tree, spectra, PRIMATE.root_pairs), 1_000_000, 8)
    add_sequencing_errors(tiles, 1, error_rate, np.random.default_rng(3))
    table = analyse_tiles(tiles, FitSettings(PRIMATE.tree), null=False)
    with_tree, without_tree = (
        DatasetAssessment(table, RunMetadata(tree)).build_summary().query("quantity == 'assembly'")
        for tree in (PRIMATE.tree, None)
    )
    assert with_tree["note"].tolist() == without_tree["note"].tolist()
    return with_tree


def test_sequencing_errors_raise_a_warning_with_their_rate():
    (warning,) = simulate_chimp_warnings(1, 0.001).itertuples()
    assert warning.branch == "chimp"
    assert warning.value == pytest.approx(0.001, rel=0.2)
    assert "sister human" in warning.note
    assert "rejection of stationarity" in warning.note


@pytest.mark.parametrize(
    "rate_factor",
    [1.5, np.where(IS_TRANSITION, 1.5, 1.8)],
    ids=["same-ts-tv", "more-transversions"],
)
def test_longer_sister_without_errors_raises_no_warning(rate_factor):
    assert simulate_chimp_warnings(rate_factor, 0).empty


def test_excess_that_no_assembly_could_have_raises_no_warning():
    tiles = simulate_tiles(PRIMATE, 1_000_000)
    add_sequencing_errors(tiles, 0, 0.03, np.random.default_rng(4))
    table = analyse_tiles(tiles, FitSettings(PRIMATE.tree), null=False)
    assert (table["status"] == "ok").all()
    assert "assembly" not in [row.quantity for row in DatasetAssessment(table).list_warnings()]


def test_warning_gives_the_error_rate_that_explains_a_false_verdict():
    genome, rng = GENOMES["reversible-human-human"](), np.random.default_rng(4)
    tiles = list(map(as_tile, genome.simulate_tiles(1_000_000, rng), range(12), strict=False))
    add_sequencing_errors(tiles, 0, 0.003, rng)
    table = analyse_tiles(tiles, FitSettings(genome.scenario.tree), null=False)
    summary = DatasetAssessment(table).build_summary()
    note = summary.query("quantity == 'assembly'")["note"].item()
    sufficient_rate = float(note.split("An error rate of ")[1].split("%")[0]) / 100
    assert 0.0003 < sufficient_rate < 0.003
    assert "also bias iri_cpg" in note
