"""Whole analyses of simulated alignments, on which a careless method gives a wrong answer."""

import warnings
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from Bio import Phylo

import stiri
from stiri.models.equilibrium import compute_equilibrium
from stiri.models.rates import extract_rate_vector
from stiri.models.scenarios import Scenario, evolve_leaves, normalise_rates
from stiri.tile import ABSENT
from stiri.trees.tree import parse_tree
from stiri.validation.analyses import analyse_leaves

TRIPLE, FIVE_SPECIES = parse_tree("((A,B),C)"), parse_tree("((((A,B),C),D),E)")
EXCHANGE_RATES = np.array([[0, 1, 3, 1], [1, 0, 1, 3], [3, 1, 0, 1], [1, 3, 1, 0]])
RATES = normalise_rates(extract_rate_vector(EXCHANGE_RATES * [0.3, 0.2, 0.2, 0.3]))


def simulate_leaves(tree, branch_length, column_count, site_rates=None, root=None):
    """Simulate a stationary, reversible process with one length for all branches."""
    rates = np.tile(branch_length * RATES, (tree.root, 1))
    scenario = Scenario.from_rates(tree, rates, compute_equilibrium(RATES))
    return evolve_leaves(scenario, column_count, np.random.default_rng(1), site_rates, root)


def write_bed(path, starts, length):
    path.write_text("".join(f"chr\t{start}\t{start + length}\n" for start in starts))
    return path


def test_sites_between_frozen_neighbours_are_found_at_equilibrium(tmp_path):
    rng, codon_count = np.random.default_rng(0), 100_000
    bases = [rng.choice(4, codon_count, p=p) for p in ([0, 0.3, 0.7, 0], [0, 0.8, 0, 0.2])]
    root = np.column_stack([*bases, rng.choice(4, codon_count, p=compute_equilibrium(RATES))])
    site_rates = np.tile([0.0, 0, 1], codon_count)
    leaves = simulate_leaves(TRIPLE, 0.08, root.size, site_rates, root.ravel().astype(np.uint8))
    include = write_bed(tmp_path / "third.bed", range(2, root.size, 3), 1)
    branches = analyse_leaves(leaves, TRIPLE, include=include).branches
    assert branches[["sti1", "sti2", "sti3"]].abs().max(axis=None) < 0.025
    assert set(branches["stationary"]) == {"not rejected"}


@pytest.fixture(scope="module")
def classified(tmp_path_factory):
    """The results for the windows that are richest in GC in the reference, and for others."""
    leaves, directory = simulate_leaves(TRIPLE, 0.04, 1_000_000), tmp_path_factory.mktemp("classes")
    gc = np.isin(leaves[0], (1, 2)).reshape(-1, 100).mean(axis=1)
    classes = {
        "rich": write_bed(directory / "rich.bed", 100 * np.flatnonzero(gc > 0.44), 100),
        "regular": write_bed(directory / "regular.bed", range(0, 1_000_000, 400), 100),
    }
    return analyse_leaves(leaves, TRIPLE, classes=classes)


def test_class_chosen_by_the_reference_gets_no_verdict(classified):
    branches = classified.branches.query("`class` == 'rich'")
    assert branches["sti1"].tolist() == pytest.approx([-0.07, 0.07], abs=0.02)
    assert set(branches["stationary"]) == {"not rejected"}


def test_class_chosen_by_the_reference_gets_no_contrast_between_sisters(classified):
    contrasts = classified.contrasts.query("`class` == 'rich' and versus_class == 'rich'")
    assert contrasts["p_adjusted"].min() > 0.05


def test_class_that_ignores_the_sequence_keeps_the_allowance_of_all_sites(classified):
    allowances = classified.branches.groupby("class")["sti1_allowance"].mean()
    assert allowances["regular"] == pytest.approx(allowances["all"], rel=0.15)


def test_class_chosen_by_the_reference_has_a_caveat(classified):
    caveats = classified.summary.query("quantity == 'caveat' and `class` == 'rich'")
    assert "A differs from B" in caveats["note"].item()


def test_classes_have_their_own_random_streams(tmp_path):
    classes = {"copy": write_bed(tmp_path / "copy.bed", [0], 50_000)}
    tiles = analyse_leaves(simulate_leaves(TRIPLE, 0.04, 50_000), TRIPLE, classes=classes).tiles
    original, copy = (rows.reset_index() for _, rows in tiles.groupby("class"))
    assert original["iri1"].tolist() == pytest.approx(copy["iri1"].tolist())
    assert (original["iri1_null"] != copy["iri1_null"]).all()


@pytest.fixture(scope="module")
def patchy_leaves():
    """Every second stretch of 5,000 sites is ten times as slow."""
    return simulate_leaves(TRIPLE, 0.02, 200_000, np.tile([1.8, 0.18], 20).repeat(5000))


@pytest.fixture(scope="module")
def small_tiles(patchy_leaves):
    return analyse_leaves(patchy_leaves, TRIPLE, tile_size=5000)


def test_rate_does_not_depend_on_which_tiles_pass_the_count_filter(patchy_leaves, small_tiles):
    assert (small_tiles.tiles["status"] == "ok").mean() < 0.5
    whole = analyse_leaves(patchy_leaves, TRIPLE)
    for table, name in ("branches", "substitutions"), ("rates", "value"):
        actual, expected = (getattr(results, table)[name] for results in (small_tiles, whole))
        assert actual.tolist() == pytest.approx(expected.tolist(), rel=0.03)


def test_saved_tiles_give_the_summary_of_their_groups(small_tiles, tmp_path):
    small_tiles.write(tmp_path)
    actual = stiri.summarise(tmp_path / "tiles.tsv", TRIPLE.newick(), simulated=True)
    pd.testing.assert_frame_equal(actual, small_tiles.summary, rtol=1e-6)


def test_auto_tiles_hold_about_a_thousand_substitutions():
    tiles = analyse_leaves(simulate_leaves(TRIPLE, 0.02, 150_000), TRIPLE, tile_size="auto").tiles
    assert (tiles["substitutions"] * tiles["sites"]).median() == pytest.approx(1000, rel=0.15)


@pytest.fixture(scope="module")
def sparse_leaves():
    """B has only the first twentieth of the columns."""
    leaves = simulate_leaves(FIVE_SPECIES, 0.03, 120_000)
    leaves[1, 6000:] = ABSENT
    return leaves


@pytest.fixture(scope="module")
def sparse(sparse_leaves):
    return analyse_leaves(sparse_leaves, FIVE_SPECIES, site_rates="uniform")


def test_tree_counts_a_spanned_branch_once(sparse):
    assert sparse.tiles.query("branch == 'A'")["spans"].item() == "A+B"
    tree = Phylo.read(StringIO(sparse.tree), "newick")
    assert tree.distance("A", "C") == pytest.approx(0.09, rel=0.1)


def test_only_sisters_on_the_same_columns_are_contrasted(sparse):
    pairs = set(zip(sparse.contrasts["branch"], sparse.contrasts["versus_branch"], strict=True))
    assert pairs == {("D", "A+B+C")}


def test_default_focal_branch_is_not_a_sparse_leaf(sparse_leaves):
    tree, leaves = parse_tree("(((B,A),C),D)"), sparse_leaves[[1, 0, 2, 3]]
    results = analyse_leaves(leaves, tree, reference="A", tile_size=60_000, site_rates="uniform")
    assert results.summary.query("quantity == 'focal'")["note"].item() == "A"
    assert results.tiles["tile"].max() == 2


def test_every_warning_of_the_summary_is_raised(sparse_leaves):
    letters = np.frombuffer(b"ACGT-", np.uint8)[sparse_leaves[:4]]
    alignment = {name: row.tobytes().decode() for name, row in zip("ABCD", letters, strict=True)}
    with warnings.catch_warnings(record=True, action="always") as raised:
        summary = stiri.analyse(alignment, "(((A,B),C),D)", site_rates="uniform").summary
    expected = summary.query("section == 'warning'")
    assert "path" in expected["quantity"].tolist()
    assert [str(warning.message) for warning in raised] == expected["note"].tolist()
