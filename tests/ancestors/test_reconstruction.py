import gzip

import numpy as np
import pysam
import pytest
from ancestors.reference import NEWICK
from click.testing import CliRunner
from workflow.runs import read_files

import stiri
from stiri.ancestors import ancestor_files, reconstruction
from stiri.cli import main
from stiri.models.rates import BASE_LETTERS
from stiri.validation.ancestors import check_ancestors, compute_calibration_error


@pytest.fixture(scope="module")
def output(alignment, tmp_path_factory):
    directory = tmp_path_factory.mktemp("output")
    stiri.reconstruct_ancestors(alignment, NEWICK, directory, "a")
    return directory


def read_ancestor(directory, branch="a"):
    with pysam.FastaFile(str(directory / f"{branch}.ancestor.fa.gz")) as fasta:
        return np.frombuffer(fasta.fetch("chr1").encode(), np.uint8)


def measure_accuracy(genome, letters, reference_row=0):
    """Return the fraction of upper-case calls that are right, and of positions that have one."""
    truth = BASE_LETTERS[genome.bases[genome.tree.ingroup, genome.is_present[reference_row]]]
    is_confident = np.isin(letters, BASE_LETTERS)
    return (letters == truth)[is_confident].mean(), is_confident.mean()


def test_probabilities_are_calibrated_on_a_simulated_genome():
    checks = list(check_ancestors(np.random.default_rng(5), "human", 1))
    assert len(checks) == 8
    assert [check for check in checks if not check.low <= check.value <= check.high] == []


def test_the_calibration_check_detects_overconfidence():
    assert compute_calibration_error(np.full(1000, 0.95), np.arange(1000) < 850) > 0.05


def test_confident_bases_are_the_true_ancestor(genome, output):
    accuracy, coverage = measure_accuracy(genome, read_ancestor(output))
    assert accuracy > 0.99
    assert coverage > 0.75


def test_the_reference_may_be_the_outgroup(genome, alignment, tmp_path):
    stiri.reconstruct_ancestors(alignment, NEWICK, tmp_path, "a", reference="out")
    assert measure_accuracy(genome, read_ancestor(tmp_path), reference_row=2)[0] > 0.99


def test_the_reference_may_be_outside_the_tree(genome, tmp_path):
    sequences = {
        name: BASE_LETTERS[genome.bases[row]].tobytes().decode()
        for name, row in {"other": 2, "a": 0, "b": 1, "out": 2}.items()
    }
    stiri.reconstruct_ancestors(
        sequences, NEWICK, tmp_path, "a", reference="other", fasta_chrom="chr1"
    )
    complete = genome._replace(is_present=np.ones_like(genome.is_present))
    assert measure_accuracy(complete, read_ancestor(tmp_path))[0] > 0.99


def test_masked_positions_are_called(genome, alignment, output, tmp_path):
    (tmp_path / "mask.bed").write_text("chr1\t0\t5000\n")
    stiri.reconstruct_ancestors(alignment, NEWICK, tmp_path, "a", exclude=tmp_path / "mask.bed")
    masked, unmasked = (read_ancestor(directory) == ord(".") for directory in (tmp_path, output))
    assert np.array_equal(masked, unmasked)


def test_the_table_of_calls_counts_the_letters(output):
    counts = stiri.read_table(output / "ancestor_calls.tsv").set_index("reason")["count"]
    letters = {"confident": b"ACGT", "uncertain": b"acgt", "unresolved": b"N", "no_relative": b"."}
    sequence = read_ancestor(output)
    assert counts.to_dict() == {
        key: np.isin(sequence, [*text]).sum() for key, text in letters.items()
    }


@pytest.mark.parametrize(
    ("max_length", "suffix"), [(1 << 29, "tbi"), (1000, "csi")], ids=["tbi", "csi"]
)
def test_the_index_finds_the_rows_of_a_region(alignment, tmp_path, monkeypatch, max_length, suffix):
    monkeypatch.setattr(ancestor_files, "_MAX_TBI_LENGTH", max_length)
    stiri.reconstruct_ancestors(alignment, NEWICK, tmp_path, "a")
    path = tmp_path / "a.substitutions.tsv.gz"
    rows = [line.split("\t") for line in gzip.decompress(path.read_bytes()).decode().splitlines()]
    expected = [
        "\t".join(row) for row in rows[1:] if 900 <= int(row[1]) == int(row[2]) - 1 < 10_100
    ]
    with pysam.TabixFile(str(path), index=f"{path}.{suffix}") as table:
        assert list(table.fetch("chr1", 900, 10_100)) == expected != []


def test_the_files_do_not_depend_on_the_pieces(alignment, output, tmp_path, monkeypatch):
    monkeypatch.setattr(reconstruction, "PIECE_SIZE", 1020)
    stiri.reconstruct_ancestors(alignment, NEWICK, tmp_path, "a")
    assert read_files(tmp_path) == read_files(output)


def test_the_command_writes_every_branch_by_default(alignment, output, tmp_path):
    arguments = ["reconstruct", str(alignment), "--tree", NEWICK, "--output", str(tmp_path)]
    assert "b: 29," in CliRunner().invoke(main, arguments).stderr
    assert np.array_equal(read_ancestor(tmp_path, "b"), read_ancestor(output))


@pytest.mark.parametrize(
    ("branch", "message"),
    [("out", "not identifiable"), ("A", "Did you mean 'a'")],
    ids=["root", "typo"],
)
def test_a_wrong_branch_is_refused_before_reading(branch, message, tmp_path):
    with pytest.raises(stiri.InputError, match=message):
        stiri.reconstruct_ancestors(tmp_path / "absent.maf", NEWICK, tmp_path, branch)


def test_a_foreign_file_is_not_replaced(alignment, tmp_path):
    (tmp_path / "a.ancestor.fa.gz.fai").write_text("mine")
    with pytest.raises(stiri.InputError, match="in the way"):
        stiri.reconstruct_ancestors(alignment, NEWICK, tmp_path)
    assert read_files(tmp_path) == {"a.ancestor.fa.gz.fai": b"mine"}


def test_a_chromosome_name_with_a_space_is_refused(tmp_path):
    sequences = dict.fromkeys(["a", "b", "out"], "ACGT")
    with pytest.raises(stiri.InputError, match="whitespace"):
        stiri.reconstruct_ancestors(sequences, NEWICK, tmp_path, fasta_chrom="my gene")
