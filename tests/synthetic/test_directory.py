"""The files that `stiri simulate` writes."""

import gzip
from typing import NamedTuple

import numpy as np
import pytest
from Bio import AlignIO
from click.testing import CliRunner

import stiri
from stiri.cli import main
from stiri.config.loading import load_config
from stiri.files.tables import read_table
from stiri.trees.newick import quote_label
from stiri.workflow.datasets import resolve_datasets

SPECIES = ["it's", "$(b)", "out.group"]
USABLE_COUNT = 1_020_000
OUTPUT_NAMES = ["c.maf.gz", "genes.gtf.gz", "truth.tsv", "config.yaml"]


class Block(NamedTuple):
    """A MAF block as Biopython reads it.

    Attributes:
        has_base: (species, columns).
        is_exon, is_variable, is_usable: One flag per base of the reference.
    """

    names: list[str]
    annotations: list[dict]
    has_base: np.ndarray
    is_exon: np.ndarray
    is_variable: np.ndarray
    is_usable: np.ndarray


def run_simulate(directory, *arguments):
    return CliRunner().invoke(main, ["simulate", str(directory), *arguments])


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("simulated")
    names = ["--species", ",".join(SPECIES), "--reference", SPECIES[2]]
    chromosomes = ["--chromosome", f"2L={USABLE_COUNT}", "--chromosome", "X=1kb"]
    result = run_simulate(path, *names, *chromosomes)
    assert result.exit_code == 0, result.output
    return path


@pytest.fixture(scope="module")
def blocks(directory):
    is_coding = np.zeros(2 * USABLE_COUNT, dtype=bool)
    with gzip.open(directory / "genes.gtf.gz", "rt") as lines:
        for chrom, _, _, start, end, *_ in map(str.split, lines):
            is_coding[int(start) - 1 : int(end)] |= chrom == "2L"

    def parse_block(rows):
        text = np.array([np.frombuffer(bytes(row.seq.upper()), np.uint8) for row in rows])
        has_base, reference = text != ord("-"), rows[0].annotations
        reference_columns = text[:, has_base[0]]
        is_exon = is_coding[reference["start"] : reference["start"] + reference["size"]]
        return Block(
            names=[row.id for row in rows],
            annotations=[row.annotations for row in rows],
            has_base=has_base,
            is_exon=is_exon,
            is_variable=(reference_columns != reference_columns[0]).any(axis=0),
            is_usable=has_base[:, has_base[0]].all(axis=0) & ~is_exon,
        )

    with gzip.open(directory / "2L.maf.gz", "rt") as stream:
        return list(map(parse_block, AlignIO.parse(stream, "maf")))


def test_reference_is_the_first_row_of_each_block(blocks):
    for block in blocks:
        assert block.names == [f"{SPECIES[row]}.2L" for row in (2, 0, 1)]


def test_row_sizes_count_the_bases(blocks):
    for block in blocks:
        assert [row["size"] for row in block.annotations] == list(block.has_base.sum(axis=1))


def test_blocks_are_ordered_within_the_reference_chromosome(blocks):
    previous_end = 0
    for reference in (block.annotations[0] for block in blocks):
        assert previous_end <= reference["start"] <= reference["srcSize"] - reference["size"]
        previous_end = reference["start"] + reference["size"]


def test_usable_column_count_is_exact(blocks):
    assert sum(block.is_usable.sum() for block in blocks) == USABLE_COUNT


def test_exons_do_not_evolve(blocks):
    assert sum(block.is_exon.sum() for block in blocks) > USABLE_COUNT / 200
    assert not any(block.is_variable[block.is_exon].any() for block in blocks)


def test_alignment_has_gaps(blocks):
    assert sum((~block.has_base).sum() for block in blocks) > USABLE_COUNT / 200


def test_variable_column_fraction_matches_the_tree_length(blocks):
    variable_count = sum(block.is_variable[block.is_usable].sum() for block in blocks)
    # The fly's four branches sum to 0.074 substitutions per site, a few of them at the same site.
    assert 0.065 < variable_count / USABLE_COUNT < 0.076


def test_config_uses_the_requested_names(directory):
    (dataset,) = resolve_datasets(load_config([directory / "config.yaml"], {}))[0].values()
    assert dataset.selection.species == tuple(SPECIES)
    assert (dataset.options.simulated, dataset.selection.reference) == (True, SPECIES[2])


def test_truth_uses_the_requested_names(directory):
    assert set(read_table(directory / "truth.tsv")["branch"]) == set(SPECIES[:2])


@pytest.mark.parametrize(
    ("header_word", "expected"),
    [
        pytest.param(b"simulated", "simulated", id="marked"),
        pytest.param(b"made", "real", id="unmarked"),
    ],
)
def test_simulation_is_detected_from_the_header_of_a_decompressed_file(
    directory, tmp_path, header_word, expected
):
    text = gzip.decompress((directory / "2L.maf.gz").read_bytes())
    (tmp_path / "unpacked.maf.gz").write_bytes(text.replace(b"simulated", header_word))
    tree = "(({},{}),{})".format(*map(quote_label, SPECIES))
    summary = stiri.analyse(tmp_path / "unpacked.maf.gz", tree, model="rcs").summary
    assert summary.query("quantity == 'data'")["note"].item() == expected


def test_seed_determines_the_bytes(tmp_path):
    outputs = []
    for index, seed in enumerate(["1", "1", "2"]):
        run_simulate(tmp_path / str(index), "--chromosome", "c=5kb", "--seed", seed)
        outputs.append((tmp_path / str(index) / "c.maf.gz").read_bytes())
    assert outputs[0] == outputs[1] != outputs[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        pytest.param([], "exists already", id="existing-output"),
        pytest.param(["--species", "a,b"], "3 different names", id="two-species"),
        pytest.param(["--species", "a b,c,d"], "not valid in MAF", id="space-in-species"),
        pytest.param(["--chromosome", "../up=1kb"], "not valid in MAF", id="slash-in-chromosome"),
        pytest.param(["--chromosome", "5Mb"], "like chr1=5Mb", id="unnamed-chromosome"),
        pytest.param(["--reference", "nobody"], "not one of", id="unknown-reference"),
    ],
)
def test_invalid_request_is_rejected_before_writing(directory, arguments, message):
    expected_times = {path: path.stat().st_mtime_ns for path in directory.iterdir()}
    result = run_simulate(directory, *arguments)
    assert result.exit_code == 1
    assert message in result.output
    assert {path: path.stat().st_mtime_ns for path in directory.iterdir()} == expected_times


@pytest.mark.parametrize("name", OUTPUT_NAMES)
@pytest.mark.parametrize(
    "create_path",
    [
        pytest.param(lambda path: path.write_text("user data"), id="file"),
        pytest.param(lambda path: path.mkdir(), id="directory"),
        pytest.param(lambda path: path.symlink_to("missing"), id="dangling-link"),
    ],
)
def test_existing_output_path_is_not_overwritten(tmp_path, name, create_path):
    path = tmp_path / name
    create_path(path)
    expected_identity = path.lstat().st_ino, path.lstat().st_mtime_ns
    result = run_simulate(tmp_path, "--chromosome", "c=1kb")
    assert result.exit_code == 1
    assert f"{path} exists already" in result.output
    assert list(tmp_path.iterdir()) == [path]
    assert (path.lstat().st_ino, path.lstat().st_mtime_ns) == expected_identity


def test_dangling_link_is_rejected_as_the_output_directory(tmp_path):
    link = tmp_path / "link"
    link.symlink_to("missing")
    result = run_simulate(link, "--chromosome", "c=1kb")
    assert result.exit_code == 1
    assert f"{link} exists already" in result.output
    assert list(tmp_path.iterdir()) == [link]


def test_link_to_a_directory_is_accepted_as_the_output_directory(tmp_path):
    (tmp_path / "target").mkdir()
    (tmp_path / "link").symlink_to("target")
    assert run_simulate(tmp_path / "link", "--chromosome", "c=1kb").exit_code == 0
    assert {path.name for path in (tmp_path / "target").iterdir()} == set(OUTPUT_NAMES)
