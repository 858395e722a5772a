"""The public functions, and `stiri tree`, on simulated sequences."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from Bio import Align, AlignIO, SeqIO
from click.testing import CliRunner

import stiri
from stiri.cli import main
from stiri.config.analysis import ANALYSIS_OPTIONS
from stiri.models.scenarios import SCENARIOS, evolve_leaves

TREE = "((A,B),C)"
# Row = from. By hand: eq. 15 gives (1 + 4) / (2 + 6 + 1 + 4), eq. 17 (36 - 64) / (36 + 64).
RATES = np.array([[-6, 1, 4, 1], [2, -9, 1, 6], [6, 1, -9, 2], [1, 4, 1, -6]])


@pytest.fixture(scope="module")
def sequences():
    bases = evolve_leaves(SCENARIOS["fly"], 100_000, np.random.default_rng(0))
    return {
        name: "".join(np.array(list("ACGT"))[row]) for name, row in zip("ABC", bases, strict=True)
    }


def write_fasta(sequences, path):
    path.write_text("".join(f">{name}\n{text}\n" for name, text in sequences.items()))
    return path


@pytest.fixture(scope="module")
def fasta(sequences, tmp_path_factory):
    return write_fasta(sequences, tmp_path_factory.mktemp("api") / "chr1.fa")


def test_importing_stiri_loads_no_heavy_library():
    code = "import stiri, sys; print([m for m in ('numpy', 'pandas', 'numba') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_every_public_name_has_a_docstring():
    assert all(getattr(stiri, name).__doc__ for name in stiri.__all__)


def test_every_kind_of_alignment_gives_the_table_of_the_command_line(sequences, fasta, tmp_path):
    command = ["fit", str(fasta), "--tree", TREE, "--model", "rcs", "--tile-size", "50kb"]
    (tmp_path / "tiles.tsv").write_text(CliRunner().invoke(main, command).stdout)
    expected = stiri.read_table(tmp_path / "tiles.tsv")
    assert expected["status"].tolist() == ["ok"] * 4
    for alignment in (
        fasta,
        [str(fasta)],
        dict(reversed(sequences.items())),
        SeqIO.to_dict(SeqIO.parse(fasta, "fasta")),
        SeqIO.parse(fasta, "fasta"),
        AlignIO.read(fasta, "fasta"),
        Align.read(fasta, "fasta"),
    ):
        tiles = stiri.fit(alignment, TREE, model="RCS", tile_size="50kb", fasta_chrom="chr1")
        pd.testing.assert_frame_equal(tiles, expected, check_dtype=False, rtol=1e-9)


def test_summarise_knows_the_model_of_its_tiles(sequences):
    tiles = stiri.fit(sequences, TREE, model="gtr", tile_size=50_000)
    summary = stiri.summarise(tiles[tiles["branch"] == "A"])
    assert set(summary.query("section == 'verdict'")["note"]) == {"assumed by the model"}
    copied = stiri.summarise(pd.DataFrame(tiles.to_dict()))
    assert copied.query("quantity == 'model'")["note"].item() == "gtr"


@pytest.mark.parametrize(
    ("alignment", "message"),
    [
        ([], "Give the alignment as"),
        (["nowhere.maf"], "nowhere.maf"),
        (
            list(SeqIO.parse(io.StringIO(">A\nAC\n>A\nAC\n>B\nAC\n>C\nAC\n"), "fasta")),
            "distinct ids",
        ),
        ({"A": "ACGT", "B": "ACGT", "X": "ACGT"}, "'C'"),
        (dict.fromkeys("ABC", "ACGT" * 100), "No tile could be fitted"),
        (5, "Give the alignment as"),
    ],
    ids=["empty", "missing-file", "repeated-id", "missing-species", "constant", "number"],
)
def test_a_bad_alignment_raises_input_error(alignment, message):
    with pytest.raises(stiri.InputError, match=message):
        stiri.fit(alignment, TREE, model="rcs")


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        pytest.param({"tilesize": 5}, "Did you mean 'tile_size'", id="unknown-key"),
        pytest.param({"seed": -1}, "seed: expected a whole number", id="negative-seed"),
        pytest.param({"tile_by": "bases"}, "tile_by: 'bases' is not known", id="unknown-choice"),
        pytest.param({"mask": "nowhere.gtf"}, "nowhere.gtf does not exist", id="missing-mask"),
        pytest.param({"mask": {"a": "b"}}, "mask: expected a list", id="mapping-as-list"),
        pytest.param({"classes": {"a": "nowhere.bed"}}, "nowhere.bed", id="missing-class-file"),
        pytest.param({"classes": ["intron"]}, "classes: expected", id="list-as-mapping"),
        pytest.param({"covariates": {"r": __file__}}, "No class uses", id="unbinned-covariate"),
        pytest.param({"focal": "C"}, "not identifiable", id="focal-at-root"),
    ],
)
def test_a_mistaken_argument_is_refused_before_the_alignment_is_read(choices, message):
    with pytest.raises(stiri.InputError, match=message):
        stiri.fit("unread.maf", TREE, **choices)


def test_a_missing_table_raises_input_error():
    with pytest.raises(stiri.InputError, match="nowhere.tsv"):
        stiri.summarise("nowhere.tsv")


def test_arguments_may_be_spelled_as_in_a_config(sequences):
    typed = stiri.fit(sequences, TREE, model="R C S", seed="5", tile_by="Reference", focal="")
    assert typed.equals(stiri.fit(sequences, TREE, model="rcs", seed=5, tile_by="reference"))


def test_help_lists_every_option():
    assert all(f" {name}" in stiri.analyse.__doc__ for name in ANALYSIS_OPTIONS)


def test_a_rate_matrix_gives_its_indices_in_any_layout():
    counts = np.array([35, 30, 20, 15])
    actual = stiri.rate_matrix_indices(RATES, rows="from", composition=counts)
    expected = {"gc": 0.5, "gc_equilibrium": 5 / 13, "sti1": 0.5 - 5 / 13, "sti2": 0.2, "sti3": 0.1}
    assert actual == pytest.approx(expected | {"iri1": -0.28, "iri2": 0, "iri3": 0})
    tcag = [3, 1, 0, 2]
    transposed = RATES[np.ix_(tcag, tcag)].T
    by_order = stiri.rate_matrix_indices(
        transposed, rows="to", order="TCAG", composition=counts[tcag]
    )
    labelled = pd.DataFrame(transposed, list("TCAG"), list("TCAG"))
    composition = dict(zip("TCAG", counts[tcag], strict=True))
    by_label = stiri.rate_matrix_indices(labelled, rows="to", composition=composition)
    assert by_order == pytest.approx(actual) == by_label
    assert "sti1" not in stiri.rate_matrix_indices(RATES, rows="from")


@pytest.mark.parametrize(
    ("rates", "choices", "message"),
    [
        (RATES.T, {"rows": "from"}, "has rows='to'"),
        (RATES, {"rows": "to"}, "has rows='from'"),
        (np.eye(4) + RATES / 100, {"rows": "from"}, "not transition probabilities"),
        (RATES, {"rows": "source"}, "rows cannot be"),
        (RATES, {"rows": "from", "order": "ACGG"}, "order cannot be"),
        (RATES[:3], {"rows": "from"}, "4 x 4"),
        ([[1], [2, 3]], {"rows": "from"}, "arrays of numbers"),
    ],
    ids=["transposed-from", "transposed-to", "probabilities", "rows", "order", "shape", "ragged"],
)
def test_an_invalid_rate_matrix_is_refused(rates, choices, message):
    with pytest.raises(stiri.InputError, match=message):
        stiri.rate_matrix_indices(rates, **choices)


def test_chang_reconstruction_finds_the_simulated_branch_lengths(sequences):
    chain = stiri.chang_reconstruction(sequences, TREE)
    changed = [1 - chain.root @ chain.matrix(branch).diagonal() for branch in "AB"]
    assert changed == pytest.approx([0.013, 0.018], rel=0.1)


@pytest.fixture(scope="module")
def run_tree(sequences, tmp_path_factory):
    """Calls `stiri tree` with the outgroup C. D is close to A; E and F equal A."""
    mutated = "".join(base if index % 200 else "A" for index, base in enumerate(sequences["A"]))
    copies = {"D": mutated, "E": sequences["A"], "F": sequences["A"]}
    path = write_fasta(sequences | copies, tmp_path_factory.mktemp("tree") / "a.fa")
    command = ["tree", str(path), "--outgroup", "C", "--species"]
    return lambda *arguments: CliRunner().invoke(main, [*command, *arguments])


def test_tree_prints_newick(run_tree):
    result = run_tree("A,B,C,D")
    assert (result.stdout, "Warning" in result.stderr) == ("(((A,D),B),C);\n", False)


def test_tree_warns_of_an_unresolved_split(run_tree):
    assert "Warning: The data do not settle" in run_tree("A,E,F,C").stderr


def test_tree_refuses_an_outgroup_that_is_not_chosen(run_tree):
    assert "not among the species" in run_tree("A,B,D").stderr


def test_tree_prints_the_distances_of_the_api(run_tree, sequences):
    actual = pd.read_table(io.StringIO(run_tree("A,B,C", "--distances").stdout))
    expected = stiri.logdet_distances(sequences, "A,B,C")
    assert actual.set_index("species").to_numpy() == pytest.approx(expected.to_numpy())


def test_a_logdet_distance_is_four_times_the_simulated_path(sequences):
    distance = stiri.logdet_distances(sequences, "A,B,C")["A"]["B"]
    assert distance / 4 == pytest.approx(0.013 + 0.018, rel=0.1)
