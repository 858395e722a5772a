"""Rates, spectra, contrasts and branch lengths, on simulated genomes."""

import io
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from Bio import Phylo
from click.testing import CliRunner
from simulated import simulate_tiles

import stiri
from stiri.analysis import fit_tiles
from stiri.cli import main
from stiri.config.fit_settings import FitSettings
from stiri.models.scenarios import SCENARIOS
from stiri.statistics.comparisons import build_comparisons
from stiri.validation.classes import STRAND_ASYMMETRY, simulate_replicate_tables
from stiri.validation.histories import GENOMES

SIX_SPECIES = GENOMES["six-species"]().scenario


@pytest.fixture(scope="module")
def tables():
    """Return the tables of four replicate genomes with classes, by name."""
    rng = np.random.default_rng(1)
    replicates = list(simulate_replicate_tables(4, 1_500_000, 100_000, "fungal", rng))
    return {name: pd.concat(replicate[name] for replicate in replicates) for name in replicates[0]}


def test_only_genes_show_strand_asymmetry(tables):
    ratios = tables["rates"].query("quantity == 'A_to_G/T_to_C'").groupby("class")["value"].mean()
    assert ratios[["genes", "between", "all"]].tolist() == pytest.approx(
        [STRAND_ASYMMETRY, 1, 1], rel=0.04
    )


def test_spectrum_has_192_rates_per_class_per_branch(tables):
    assert (tables["spectrum"].groupby(["class", "branch"]).size() == 4 * 192).all()


def test_spectrum_intervals_cover_the_true_rates(tables):
    spectrum = tables["spectrum"]
    assert 0.92 < (abs(spectrum["rate"] - spectrum["truth"]) < 2 * spectrum["se"]).mean() < 0.98


@pytest.fixture(scope="module")
def contrasts(tables):
    return tables["contrasts"].set_index(["class", "versus_class"]).sort_index()


def test_contrasts_of_equal_processes_reject_at_the_nominal_rate(contrasts):
    pairs = [("odd", "even"), ("odd", "all"), ("all", "all"), ("genes", "genes"), ("odd", "odd")]
    assert 0.02 < (contrasts.loc[pairs, "p"] < 0.05).mean() < 0.08


def test_contrast_recovers_a_true_difference(contrasts):
    rows = contrasts.loc["genes", "between"].query("quantity == 'A_to_G/T_to_C'")
    assert rows["difference"].mean() == pytest.approx(STRAND_ASYMMETRY - 1, abs=0.06)
    assert (rows["low"] > 0).all()


def test_adjustment_never_lowers_a_p_value(contrasts):
    assert (contrasts["p_adjusted"] >= contrasts["p"]).all()


def test_contrast_is_significant_if_its_interval_excludes_zero(contrasts):
    assert ((contrasts["p"] < 0.05) == (contrasts["low"] * contrasts["high"] > 0)).all()


def test_regions_chosen_by_the_reference_bias_its_branch(tables):
    rows = tables["summary"].query(
        "`class` == 'islands' and section == 'estimate' and region == ''"
    )
    equilibria = rows.query("quantity == 'gc_equilibrium'").groupby("branch")["value"].mean()
    assert equilibria["a"] > equilibria["b"] + 0.05


def test_class_of_regions_has_a_caveat_about_the_reference(tables):
    caveats = tables["summary"].query("`class` == 'islands' and quantity == 'caveat'")
    assert "a differs from b" in caveats["note"].iloc[0]


@pytest.fixture(scope="module", params=["context", "rcs"])
def fitted(request):
    settings = FitSettings(SIX_SPECIES.tree, request.param)
    return fit_tiles(simulate_tiles(SIX_SPECIES, 100_000, 2), settings, null=False)


@pytest.fixture(scope="module")
def comparisons(fitted):
    return build_comparisons(fitted.table, fitted.counts, SIX_SPECIES.tree, "a")


@pytest.fixture(scope="module")
def sister_contrasts(comparisons):
    return comparisons.contrasts.set_index(["branch", "versus_branch", "quantity"]).sort_index()


def test_tree_has_the_true_branch_lengths(comparisons):
    tree = Phylo.read(io.StringIO(comparisons.tree), "newick")
    assert tree.distance("a", "out") == pytest.approx(5 * 0.03, rel=0.03)
    assert tree.distance("cycling", "both") == pytest.approx(0.03, rel=0.05)


def test_difference_between_sisters_is_detected(sister_contrasts):
    assert sister_contrasts.loc[("a", "drifting", "strong_to_weak"), "p_adjusted"] < 1e-6


def test_pairing_sisters_removes_their_shared_error(fitted, sister_contrasts):
    single_branch_error = fitted.table.query("branch == 'c'")["gc_se"].mean() / 2**0.5
    assert sister_contrasts.loc[("c", "d", "gc"), "se"] < 0.6 * single_branch_error


def test_only_the_context_model_has_a_spectrum(fitted, comparisons):
    assert len(comparisons.spectrum) == {"context": 192 * 8, "rcs": 0}[fitted.table["model"][0]]


def test_comparisons_do_not_depend_on_the_order_of_counts(fitted, comparisons):
    actual = build_comparisons(fitted.table, fitted.counts[::-1], SIX_SPECIES.tree, "a")
    assert actual.tree == comparisons.tree
    for name in ("rates", "spectrum", "contrasts"):
        assert getattr(actual, name).equals(getattr(comparisons, name))


@pytest.fixture(scope="module", params=["context", "general"])
def stranded_run(request, tmp_path_factory):
    """Return the API's results and the command's output directory, for a palindromic alignment."""
    directory, model = tmp_path_factory.mktemp("stranded"), request.param
    (tile,) = simulate_tiles(SCENARIOS["fly"], 100_000)
    letters = np.frombuffer(b"ACGT", np.uint8)[np.hstack([tile.bases, 3 - tile.bases[:, ::-1]])]
    records = (
        f">{name}\n{row.tobytes().decode()}\n" for name, row in zip("ABC", letters, strict=True)
    )
    (directory / "in.fa").write_text("".join(records))
    (directory / "plus.bed").write_text("chr\t0\t100000\n")
    (directory / "minus.bed").write_text("chr\t100000\t200000\t.\t0\t-\n")
    command = (
        f"fit in.fa --tree ((A,B),C) --fasta-chrom chr --model {model} --output out "
        "--class plus=plus.bed --stranded-class minus=minus.bed"
    )
    classes = {"plus": "plus.bed", "minus": {"regions": "minus.bed", "stranded": True}}
    with chdir(directory):
        result = CliRunner().invoke(main, command.split())
        assert result.exit_code == 0, result.output
        results = stiri.analyse(
            "in.fa", "((A,B),C)", fasta_chrom="chr", model=model, classes=classes
        )
    return results, directory / "out"


@pytest.mark.parametrize("name", ["tiles", "summary", "rates", "contrasts"])
def test_command_writes_the_table_of_the_api(stranded_run, name):
    results, output_directory = stranded_run
    actual = stiri.read_table(output_directory / f"{name}.tsv")
    pd.testing.assert_frame_equal(getattr(results, name), actual, check_dtype=False)


def test_reverse_complement_on_the_minus_strand_has_the_same_rates(stranded_run):
    results, _ = stranded_run
    rates = results.rates.pivot(index=["branch", "quantity"], columns="class", values="value")
    assert rates["minus"].tolist() == pytest.approx(rates["plus"].tolist(), rel=0.005)


def test_saved_tiles_give_the_verdicts_of_every_class(stranded_run):
    results, output_directory = stranded_run
    actual, expected = (
        summary.query("section == 'verdict'")["value"].tolist()
        for summary in (stiri.summarise(output_directory / "tiles.tsv"), results.summary)
    )
    assert actual == pytest.approx(expected, rel=1e-5)
