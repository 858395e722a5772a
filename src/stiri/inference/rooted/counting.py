"""Kernels that count a tile's patterns and bases by block, and find repeated subtree patterns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stiri.numeric.compilation import compile_kernel

# A window's key is a polynomial in this odd radix, modulo 2^64. Keys are exact up to 12 species of
# 36 states; beyond that, two of a million patterns collide with a probability below 1e-7.
_RADIX = np.uint64(37)
# 2^64 divided by the golden ratio, for Fibonacci hashing.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_INVALID_KEY = np.uint64(0xFFFFFFFFFFFFFFFF)


class Subpatterns(NamedTuple):
    """The distinct subpatterns: restrictions of the patterns to the leaves below each branch.

    Attributes:
        ids: (branches, patterns) subpattern of each pattern. On a leaf's branch, the leaf's code.
        first_patterns: (branches, patterns) index of the first pattern with each id.
        counts: (branches,) number of distinct subpatterns; 0 on a leaf's branch.
    """

    ids: NDArray[np.int64]
    first_patterns: NDArray[np.int64]
    counts: NDArray[np.int64]


@compile_kernel
def _factorise_keys(
    keys: NDArray[np.uint64],
    max_distinct: int,
    ids: NDArray[np.int64],
    first_indices: NDArray[np.int64],
) -> NDArray[np.int64]:
    """Give the distinct keys ids in order of appearance, using a hash table with linear probing.

    Args:
        keys: (n,), with at most `max_distinct` distinct values.
        ids: (n,) output, the id of each key.
        first_indices: Output, the index at which each id first occurs.

    Returns:
        The (distinct keys,) number of occurrences of each id.
    """
    bit_count = 8
    while 1 << bit_count < 2 * min(max_distinct, len(keys)):
        bit_count += 1
    # A slot holds an entry, which is 1 + an id, or 0 if it is empty.
    slots = np.zeros(1 << bit_count, np.uint32)
    mask, shift = np.uint64((1 << bit_count) - 1), np.uint64(64 - bit_count)
    entry_keys = np.empty(min(max_distinct, len(keys)) + 1, np.uint64)
    entry_counts = np.zeros(len(entry_keys), np.int64)
    distinct_count = 0
    for index in range(len(keys)):
        key = keys[index]
        slot = (key * _HASH_MULTIPLIER) >> shift
        entry = slots[slot]
        while entry and entry_keys[entry] != key:
            slot = (slot + np.uint64(1)) & mask
            entry = slots[slot]
        if not entry:
            first_indices[distinct_count] = index
            distinct_count += 1
            entry = slots[slot] = np.uint32(distinct_count)
            entry_keys[entry] = key
        ids[index] = entry - 1
        entry_counts[entry] += 1
    return entry_counts[1 : distinct_count + 1]


@compile_kernel
def _compute_window_keys(
    bases: NDArray[np.uint8],
    is_adjacent: NDArray[np.bool_],
    state_terms: NDArray[np.uint8],
    start: int,
    keys: NDArray[np.uint64],
) -> None:
    """Fill the (n,) `keys` for the windows that begin at columns `start` to `start` + n - 1.

    A key is the species' states as digits in base `_RADIX`, or `_INVALID_KEY` if the window's
    columns are not true neighbours. The other arguments are those of `count_windows`.
    """
    states = np.empty(len(keys), np.uint8)
    keys.fill(0)
    for species in range(len(bases)):
        states.fill(0)
        for site in range(len(state_terms)):
            row, terms = bases[species, start + site :], state_terms[site]
            a, c, g, t = terms[0], terms[1], terms[2], terms[3]
            for window in range(len(keys)):
                # Selecting among four scalars is vectorised, which `terms[base]` would not be.
                base = row[window]
                states[window] += (t if base == 3 else g) if base > 1 else (c if base else a)
        for window in range(len(keys)):
            keys[window] = keys[window] * _RADIX + states[window]
    for site in range(1, len(state_terms)):
        has_left = is_adjacent[start + site :]
        for window in range(len(keys)):
            keys[window] = keys[window] if has_left[window] else _INVALID_KEY


@compile_kernel
def count_windows(
    bases: NDArray[np.uint8],
    is_adjacent: NDArray[np.bool_],
    state_terms: NDArray[np.uint8],
    state_count: int,
    block_count: int,
    max_patterns: int,
) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
    """Count the distinct windows of true neighbours in each of a tile's equal blocks.

    The keys of each block are counted in a hash table, and then the blocks' entries are merged.

    Args:
        bases, is_adjacent: (species, N) and (N,), as in `Tile`.
        state_terms: (window width, 4). A state is the sum of the terms of its base at each site.
        state_count: The number of states of one species in a window.
        max_patterns: With more patterns than this, the counts are not allocated: (patterns, 0).

    Returns:
        The (patterns,) column at which each pattern first occurs, and (patterns, blocks) counts.
    """
    window_count = max(bases.shape[1] - len(state_terms) + 1, 0)
    max_distinct = int(min(float(state_count) ** len(bases), window_count)) + 1
    max_block_size = window_count // block_count + 1
    keys = np.empty(max_block_size, np.uint64)
    ids, first_indices = np.empty(max_block_size, np.int64), np.empty(max_block_size, np.int64)
    # An entry is one pattern in one block.
    capacity, entry_count = block_count * min(max_distinct, max_block_size), 0
    entry_keys, entry_columns = np.empty(capacity, np.uint64), np.empty(capacity, np.int64)
    entry_blocks, entry_counts = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    for block in range(block_count):
        start = block * window_count // block_count
        block_keys = keys[: (block + 1) * window_count // block_count - start]
        _compute_window_keys(bases, is_adjacent, state_terms, start, block_keys)
        for key_id, count in enumerate(
            _factorise_keys(block_keys, max_distinct, ids, first_indices)
        ):
            index = first_indices[key_id]
            if keys[index] != _INVALID_KEY:
                entry_keys[entry_count], entry_columns[entry_count] = keys[index], start + index
                entry_blocks[entry_count], entry_counts[entry_count] = block, count
                entry_count += 1

    ids, first_indices = np.empty(entry_count, np.int64), np.empty(entry_count, np.int64)
    pattern_count = len(_factorise_keys(entry_keys[:entry_count], max_distinct, ids, first_indices))
    first_columns = entry_columns[first_indices[:pattern_count]]
    if pattern_count > max_patterns:
        return first_columns, np.zeros((pattern_count, 0), np.uint32)
    counts = np.zeros((pattern_count, block_count), np.uint32)
    for entry in range(entry_count):
        counts[ids[entry], entry_blocks[entry]] = entry_counts[entry]
    return first_columns, counts


@compile_kernel
def count_bases(bases: NDArray[np.uint8], block_count: int) -> NDArray[np.float64]:
    """Return the (species, blocks, 4) base counts in equal blocks of (species, N) bases.

    They are derived from the sums of a base's two bits, which vectorise, unlike a histogram.
    """
    length = bases.shape[1]
    counts = np.zeros((len(bases), block_count, 4))
    for species, block in np.ndindex(len(bases), block_count):
        row = bases[species, block * length // block_count : (block + 1) * length // block_count]
        ct_count = gt_count = t_count = 0
        for column in range(len(row)):
            ct_count += row[column] & 1
            gt_count += row[column] >> 1
            t_count += row[column] == 3
        counts[species, block, 0] = len(row) - ct_count - gt_count + t_count
        counts[species, block, 1], counts[species, block, 2] = (
            ct_count - t_count,
            gt_count - t_count,
        )
        counts[species, block, 3] = t_count
    return counts


@compile_kernel
def count_triplets(
    bases: NDArray[np.uint8], is_adjacent: NDArray[np.bool_], stride: int
) -> NDArray[np.float64]:
    """Return the (64,) counts of 3-mers of true neighbours at every `stride`-th column.

    Args:
        bases, is_adjacent: (species, N) and (N,). The species are pooled.
    """
    counts = np.zeros(64)
    for row in bases:
        for site in range(1, len(row) - 1, stride):
            kmer = 16 * row[site - 1] + 4 * row[site] + row[site + 1]
            counts[kmer] += is_adjacent[site] and is_adjacent[site + 1]
    return counts


@compile_kernel
def find_subpatterns(parents: NDArray[np.int64], codes: NDArray[np.uint8]) -> Subpatterns:
    """Find the distinct subpatterns of (leaves, patterns) codes below every branch.

    In post-order, each child's ids are combined with its parent's ids so far, and factorised.

    Args:
        parents: (branches,), as in `Tree`.
    """
    leaf_count, pattern_count = codes.shape
    ids = np.zeros((len(parents), pattern_count), np.int64)
    first_patterns = np.zeros((len(parents), pattern_count), np.int64)
    counts = np.zeros(len(parents), np.int64)
    keys = np.empty(pattern_count, np.uint64)
    for node, parent in enumerate(parents):
        if node < leaf_count:
            for pattern in range(pattern_count):
                ids[node, pattern] = codes[node, pattern]
        if parent < len(parents):
            for pattern in range(pattern_count):
                keys[pattern] = (ids[parent, pattern] << 32) + ids[node, pattern]
            counts[parent] = len(
                _factorise_keys(keys, pattern_count, ids[parent], first_patterns[parent])
            )
    return Subpatterns(ids, first_patterns, counts)
