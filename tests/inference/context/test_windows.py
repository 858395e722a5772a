"""The counting and stratification of windows, against plain Python versions."""

from collections import Counter

import numpy as np
import pytest
from inference.context.reference import create_random_columns

from stiri.inference.context.counting import compute_site_features, compute_window_keys
from stiri.inference.context.windows import count_windows


def extract_windows(columns):
    """Return the (species, 3) bases of each site's window, on the site's strand."""
    bases, is_adjacent, strands = columns
    windows = []
    for site in range(1, len(is_adjacent) - 1):
        if is_adjacent[site : site + 2].all() and strands[site]:
            window = bases[:, site - 1 : site + 2]
            windows.append(window if strands[site] > 0 else 3 - window[:, ::-1])
    return windows


@pytest.fixture(scope="module", params=[2, 3, 4], ids="{}-species".format)
def columns(request):
    return create_random_columns(request.param)


@pytest.fixture(scope="module")
def expected_windows(columns):
    return extract_windows(columns)


@pytest.fixture(params=[1, 3], ids=["one-stratum", "three-strata"])
def stratum_count(request):
    return request.param


def split_entries_by_pattern(stratum):
    return np.split(stratum.entries, stratum.entry_offsets[1:-1])


def test_patterns_are_the_windows_of_true_neighbours_on_their_strands(
    columns, expected_windows, stratum_count
):
    block_ends = np.arange(1, 51) * len(expected_windows) // 50
    expected = Counter(
        (*window @ [16, 4, 1], block_ends.searchsorted(index, "right"))
        for index, window in enumerate(expected_windows)
    )
    actual = Counter()
    for stratum in count_windows(columns, stratum_count).strata:
        species_states = stratum.states[:, : len(columns.bases)]
        for states, entries in zip(species_states, split_entries_by_pattern(stratum), strict=True):
            actual.update({(*states, block): count for block, count in entries})
    assert actual == expected


def test_block_counts_sum_to_pattern_counts(columns, stratum_count):
    for stratum in count_windows(columns, stratum_count).strata:
        totals = [entries[:, 1].sum() for entries in split_entries_by_pattern(stratum)]
        assert totals == stratum.counts.tolist()


def test_strata_have_similar_sizes(columns, expected_windows, stratum_count):
    relative_sizes = [
        stratum.counts.sum() * stratum_count / len(expected_windows)
        for stratum in count_windows(columns, stratum_count).strata
    ]
    assert relative_sizes == pytest.approx([1] * stratum_count, abs=0.2)


def compute_expected_features(columns):
    middle_bases = np.array(extract_windows(columns))[:, :, 1]
    is_variable = (middle_bases != middle_bases[:, :1]).any(axis=1)
    return is_variable + 256 * np.isin(middle_bases[:, -1], (1, 2))


def test_site_features_pack_variability_with_outgroup_gc():
    columns = create_random_columns(3, 600)
    features, _ = compute_site_features(compute_window_keys(*columns))
    assert features.tolist() == compute_expected_features(columns).tolist()


def test_feature_sums_exclude_the_nearest_five_sites():
    columns = create_random_columns(3, 600)
    _, feature_sums = compute_site_features(compute_window_keys(*columns))
    expected = np.convolve(
        compute_expected_features(columns), [1] * 25 + [0] * 5 + [1] * 25, "same"
    )
    assert feature_sums.tolist() == expected.tolist()
