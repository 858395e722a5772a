"""`stiri fit`, against the functions that it calls."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from simulated import as_tile, simulate_tiles

from stiri.analysis import analyse_tiles
from stiri.cli import main
from stiri.config.fit_settings import FitSettings
from stiri.models.scenarios import SCENARIOS

FLY = SCENARIOS["fly"]
BASES = simulate_tiles(FLY, 50_000)[0].bases
GAP_COLUMN = 100


@pytest.fixture(scope="module")
def run_fit(tmp_path_factory):
    letters = np.frombuffer(b"ACGT", np.uint8)[BASES]
    letters[1, GAP_COLUMN] = ord("-")
    records = zip(FLY.tree.species, letters, strict=True)
    path = tmp_path_factory.mktemp("fit") / "simulated.fa"
    path.write_text("".join(f">{name}\n{row.tobytes().decode()}\n" for name, row in records))
    return lambda tree, *options: CliRunner().invoke(
        main, ["fit", str(path), "--tree", tree, *options]
    )


def test_output_is_the_table_of_the_usable_columns(run_fit):
    actual = pd.read_csv(io.StringIO(run_fit(FLY.tree.newick(), "--model", "RCS").stdout), sep="\t")
    usable = np.delete(np.arange(50_000), GAP_COLUMN)
    tile = as_tile(BASES[:, usable], is_adjacent=np.diff(usable, prepend=-2) == 1)
    expected = analyse_tiles([tile], FitSettings(FLY.tree, "rcs"))
    columns = slice("log_likelihood", "embeddable")
    pd.testing.assert_frame_equal(
        actual.loc[:, columns], expected.loc[:, columns], check_dtype=False
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        pytest.param(["--model", "rcs+cpg", "--site-rates", "gamma"], "'context'", id="site-rates"),
        pytest.param(["--outgroup", "yeti"], "yeti", id="outgroup"),
    ],
)
def test_invalid_option_is_reported(run_fit, options, message):
    result = run_fit(FLY.tree.newick(), *options)
    assert result.exit_code == 1
    assert message in result.stderr
    assert not result.stdout


def test_error_for_an_unaligned_species_gives_the_option_that_prunes_it(run_fit):
    tree = "(((simulans,yeti),sechellia),melanogaster)"
    failed = run_fit(tree)
    assert failed.exit_code == 1
    assert "'yeti' is not in" in failed.stderr
    pruned = run_fit(tree, "--species", failed.stderr.split()[-1])
    assert pruned.stdout == run_fit(FLY.tree.newick()).stdout
