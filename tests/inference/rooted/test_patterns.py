"""The counting of patterns, against a plain Python version."""

from collections import Counter

import numpy as np
import pytest
from inference.rooted.reference import TREES, create_random_case

from stiri.errors import InputError
from stiri.inference.rooted import patterns as patterns_module
from stiri.inference.rooted.patterns import count_patterns
from stiri.models.states import LUMPED_TRIPLET, SITE


@pytest.mark.parametrize("window", [SITE, LUMPED_TRIPLET], ids=["site", "lumped-triplet"])
@pytest.mark.parametrize("species_count", [2, 3, 14], ids="{}-species".format)
def test_patterns_are_the_windows_of_true_neighbours(window, species_count):
    rng = np.random.default_rng(species_count)
    bases = rng.choice(4, (species_count, 3000), p=[0.91, 0.03, 0.03, 0.03]).astype(np.uint8)
    is_adjacent = (rng.random(3000) > 0.1) & (np.arange(3000) > 0)
    window_count, expected = 3001 - window.width, Counter()
    for start in range(window_count):
        if is_adjacent[start + 1 : start + window.width].all():
            kmers = bases[:, start : start + window.width] @ 4 ** np.arange(window.width)[::-1]
            block = next(index for index in range(7) if start < (index + 1) * window_count // 7)
            expected[tuple(window.kmer_to_state[kmers]), block] += 1
    patterns = count_patterns(bases, is_adjacent, window, 7)
    actual = {
        (tuple(patterns.codes[:, pattern]), block): patterns.block_counts[pattern, block]
        for pattern, block in zip(*patterns.block_counts.nonzero(), strict=True)
    }
    assert actual == expected


def test_too_many_patterns_are_rejected(monkeypatch):
    monkeypatch.setattr(patterns_module, "MAX_PATTERNS", 10)
    with pytest.raises(InputError, match="smaller tiles"):
        create_random_case(TREES["triple"], "rcs", "uniform")
