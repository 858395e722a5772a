"""`stiri ancestor`, which samples the sisters' ancestor by MCML."""

import io

import numpy as np
import pytest
from Bio import SeqIO
from click.testing import CliRunner
from simulated import simulate_tiles

from stiri.cli import main
from stiri.models.scenarios import SCENARIOS

FLY = SCENARIOS["fly"]
BASES = simulate_tiles(FLY, 50_000)[0].bases
GAP_COLUMN = 100


@pytest.fixture(scope="module")
def ancestor(tmp_path_factory):
    letters = np.frombuffer(b"ACGT", np.uint8)[BASES]
    letters[1, GAP_COLUMN] = ord("-")
    records = zip(FLY.tree.species, letters, strict=True)
    path = tmp_path_factory.mktemp("ancestor") / "simulated.fa"
    path.write_text("".join(f">{name}\n{row.tobytes().decode()}\n" for name, row in records))
    result = CliRunner().invoke(main, ["ancestor", str(path), "--tree", FLY.tree.newick()])
    record = SeqIO.read(io.StringIO(result.stdout), "fasta")
    return np.array(["ACGTN".index(letter) for letter in record])


def test_gap_between_sites_is_marked_with_n(ancestor):
    assert np.flatnonzero(ancestor == 4).tolist() == [GAP_COLUMN]


def test_ancestor_lies_at_the_true_distance_from_each_sister(ancestor):
    assert (ancestor != BASES[:2]).mean(axis=1) == pytest.approx([0.013, 0.018], abs=0.002)
