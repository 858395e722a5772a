"""The correlation between overlapping classes, and its effect on their contrast."""

import numpy as np
import pytest
from simulated import simulate_tiles

import stiri
from stiri.models.scenarios import SCENARIOS
from stiri.statistics.contrasts import compute_class_correlations
from stiri.statistics.counts import COMPARED
from stiri.statistics.records import ClassOverlap


@pytest.mark.parametrize(("name", "sign"), [("sti1", 1), ("sti2", -1)], ids=["symmetric", "skew"])
def test_class_correlation_is_that_of_means_over_overlapping_sites(name, sign):
    # Class x has sites 0-59. Class y has sites 20-99, and reads 50-99 on the other strand.
    site_effects = np.random.default_rng(0).normal(size=(40_000, 100))
    x, y = site_effects[:, :60], np.hstack([site_effects[:, 20:50], sign * site_effects[:, 50:]])
    expected = np.corrcoef(x.mean(axis=1), y.mean(axis=1))[0, 1]
    correlations = compute_class_correlations(
        [
            ClassOverlap("x", "x", 60, 0),
            ClassOverlap("x", "y", 30, 10),
            ClassOverlap("y", "y", 80, 0),
        ]
    )
    for pair in (("x", "y"), ("y", "x")):
        assert correlations[pair][list(COMPARED).index(name)] == pytest.approx(expected, abs=0.015)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Return an analysis in which every class is one tile, so that its errors are the tile's."""
    directory, classes = tmp_path_factory.mktemp("classes"), {}
    regions = {"left": (0, 50_000, "+"), "right": (50_000, 100_000, "+"), "minus": (0, 50_000, "-")}
    for name, (start, end, strand) in regions.items():
        (directory / f"{name}.bed").write_text(f"chr\t{start}\t{end}\t.\t0\t{strand}\n")
        classes[name] = {"regions": str(directory / f"{name}.bed"), "stranded": True}
    (tile,) = simulate_tiles(SCENARIOS["fly"], 100_000)
    texts = (np.frombuffer(b"ACGT", np.uint8)[row].tobytes().decode() for row in tile.bases)
    sequences = dict(zip("ABC", texts, strict=True))
    return stiri.analyse(
        sequences, "((A,B),C)", fasta_chrom="chr", model="general", classes=classes
    )


@pytest.mark.parametrize(
    ("first", "second", "index", "correlation"),
    [
        pytest.param("left", "right", "sti1", 0, id="disjoint"),
        pytest.param("left", "all", "sti1", 0.5**0.5, id="half-of-all"),
        pytest.param("minus", "all", "sti1", 0.5**0.5, id="other-strand-symmetric-index"),
        pytest.param("minus", "all", "sti2", -(0.5**0.5), id="other-strand-skew"),
        pytest.param("left", "minus", "sti2", -1, id="same-sites-other-strand-skew"),
    ],
)
def test_contrast_error_allows_for_shared_sites(results, first, second, index, correlation):
    errors = results.tiles.query("branch == 'A'").set_index("class")[f"{index}_se"]
    a, b = errors[first], errors[second]
    contrasts = results.contrasts.set_index(["class", "versus_class", "quantity"]).sort_index()
    expected = np.sqrt(a**2 + b**2 - 2 * correlation * a * b)
    assert contrasts.loc[(first, second, index), "se"] == pytest.approx(expected, rel=1e-6)
