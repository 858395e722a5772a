import numpy as np
import pytest
from ancestors.reference import NEWICK

from stiri.trees.tree import parse_tree
from stiri.validation.ancestors import TREES, simulate_genome, write_maf


@pytest.fixture(scope="session")
def genome():
    return simulate_genome(parse_tree(NEWICK), TREES["rodent"][1], 30_000, np.random.default_rng(3))


@pytest.fixture(scope="session")
def alignment(genome, tmp_path_factory):
    write_maf(genome, path := tmp_path_factory.mktemp("input") / "simulated.maf")
    return path
