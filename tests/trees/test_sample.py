import numpy as np
import pytest

from stiri.tile import ABSENT
from stiri.trees.sample import build_sample


def count_pairs_directly(bases):
    counts = np.zeros((len(bases), len(bases), 5, 5), int)
    for row_a, row_b in np.ndindex(counts.shape[:2]):
        np.add.at(counts[row_a, row_b], (bases[row_a], bases[row_b]), 1)
    return counts[:, :, :4, :4]


@pytest.fixture(params=[0, 1, 63, 64, 65, 2049, 40_001], ids="{}-columns".format)
def bases_with_sample(request):
    """A first batch of the given size, and a second of seven columns."""
    batch_size = request.param
    bases = np.random.default_rng(batch_size).integers(0, ABSENT + 1, (4, batch_size + 7))
    return bases, build_sample([bases[:, :batch_size], bases[:, batch_size:]])


def test_each_pair_is_counted_where_both_have_a_base(bases_with_sample):
    bases, sample = bases_with_sample
    assert (sample.joint_counts == count_pairs_directly(bases)).all()


def test_blocks_partition_the_columns_that_all_rows_share(bases_with_sample):
    bases, sample = bases_with_sample
    rows = [3, 0, 1]
    expected = count_pairs_directly(bases[rows][:, (bases[rows] < ABSENT).all(axis=0)])
    assert (sample.count_pairs_by_block(rows, 32).sum(axis=0) == expected).all()
