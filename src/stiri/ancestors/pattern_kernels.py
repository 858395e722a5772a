"""The compiled loops that collect observations, and find the distinct patterns among them."""

import numpy as np
from numpy.typing import NDArray

from stiri.numeric.arrays import BoolArray, Int64Array, UInt8Array
from stiri.numeric.compilation import compile_kernel
from stiri.tile import ABSENT

CODE_BITS = 7
CODE_MASK = (1 << CODE_BITS) - 1
NO_OBSERVATION = -1
# 2**64 over the golden ratio, for Fibonacci hashing (Knuth 1973).
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15


@compile_kernel
def append_observations(
    leaf: int,
    bases: UInt8Array,
    is_adjacent: BoolArray,
    start_columns: Int64Array,
    lengths: Int64Array,
    counts: UInt8Array,
    slots: NDArray[np.int32],
) -> None:
    """Write one species' observations into the next free slot of each column that has one.

    Args:
        bases, is_adjacent: (bases,) of the species' concatenated segments.
        start_columns, lengths: (segments,) each segment's first column in `slots`, and its size.
        counts: (columns,) the slots in use; updated.
        slots: (slots, columns) observations; updated.
    """
    index = 0
    for segment in range(len(lengths)):
        for column in range(start_columns[segment], start_columns[segment] + lengths[segment]):
            if counts[column] < len(slots):
                left = bases[index - 1] if is_adjacent[index] else ABSENT
                has_right = index + 1 < len(bases) and is_adjacent[index + 1]
                right = bases[index + 1] if has_right else ABSENT
                code = 25 * left + 5 * bases[index] + right
                slots[counts[column], column] = leaf << CODE_BITS | code
                counts[column] += 1
            index += 1


@compile_kernel
def find_patterns(
    slots: NDArray[np.int32], columns: Int64Array
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Find the distinct `columns` of (slots, all columns) observations, by open addressing.

    Returns:
        The (patterns, slots) distinct columns, and the (columns,) index of each column's pattern.
    """
    bit_count = 1
    while 1 << bit_count < 2 * len(columns):
        bit_count += 1
    table = np.full(1 << bit_count, -1, np.int32)
    patterns = np.empty((len(columns), len(slots)), np.int32)
    indices, count = np.empty(len(columns), np.int32), 0
    for index in range(len(columns)):
        digest = np.uint64(0)
        for slot in range(len(slots)):
            patterns[count, slot] = slots[slot, columns[index]]
            digest = (digest + np.uint64(patterns[count, slot])) * np.uint64(_HASH_MULTIPLIER)
        bucket = np.int64(digest >> np.uint64(64 - bit_count))
        while table[bucket] >= 0:
            difference = 0
            for slot in range(len(slots)):
                difference |= patterns[table[bucket], slot] ^ patterns[count, slot]
            if not difference:
                break
            bucket = (bucket + 1) & (len(table) - 1)
        if table[bucket] < 0:
            table[bucket] = count
            count += 1
        indices[index] = table[bucket]
    return patterns[:count], indices
