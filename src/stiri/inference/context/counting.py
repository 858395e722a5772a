"""Kernels that pack a tile's windows into integer keys, and count the distinct keys.

A *window key* has 24 bits: a 6-bit state for each of four species, the first species highest. A
*sort key* has 32 bits: from the highest down, 2 for the stratum, the window key, and 6 for the
block of the tile. Octal masks have two digits per species. Indices are unsigned in the inner loops,
which saves numba's test for negative indices.
"""

import numpy as np
from numpy.typing import NDArray

from stiri.numeric.bits import WORD_BITS, count_trailing_zeros, make_low_mask, match_bytes
from stiri.numeric.compilation import compile_kernel

# A site's stratum depends on HALF_WIDTH sites on each side, beyond the nearest _EXCLUDED_WIDTH.
HALF_WIDTH = 25
_EXCLUDED_WIDTH = 2
# The buffers of a batch fit in the CPU cache.
_SITE_BATCH_SIZE = 2048


@compile_kernel
def compute_window_keys(
    bases: NDArray[np.uint8], is_adjacent: NDArray[np.bool_], strands: NDArray[np.int8]
) -> NDArray[np.uint32]:
    """Return the (sites,) window keys of the sites that have both true neighbours, in order.

    A site on the reverse strand gets the key of its reverse complement. With fewer than four
    species, the last one is repeated.

    Args:
        bases, is_adjacent, strands: (species, N), (N,) and (N,), as in `Columns`.
    """
    site_count, last_row = max(bases.shape[1] - 2, 0), len(bases) - 1
    row0, row1, row2, row3 = bases[0], bases[1], bases[min(2, last_row)], bases[last_row]
    keys, key_count = np.empty(site_count, np.uint32), np.uint64(0)
    packed_columns = np.empty(_SITE_BATCH_SIZE + 2, np.uint32)
    batch_keys = np.empty(_SITE_BATCH_SIZE, np.uint32)
    is_counted = np.empty(_SITE_BATCH_SIZE, np.uint8)
    for start in range(0, site_count, _SITE_BATCH_SIZE):
        batch_size = min(_SITE_BATCH_SIZE, site_count - start)
        for site in range(batch_size + 2):
            column = np.uint64(start) + np.uint64(site)
            packed_columns[site] = np.uint32(
                row0[column] << 18 | row1[column] << 12 | row2[column] << 6 | row3[column]
            )
        left, middle, right = packed_columns, packed_columns[1:], packed_columns[2:]
        batch_strands = strands[start + 1 :]
        has_left, has_right = is_adjacent[start + 1 :], is_adjacent[start + 2 :]
        for site in range(batch_size):
            forward = np.uint32(left[site] << 4 | middle[site] << 2 | right[site])
            reverse = np.uint32((right[site] << 4 | middle[site] << 2 | left[site]) ^ 0o77777777)
            batch_keys[site] = reverse if batch_strands[site] < 0 else forward
            is_counted[site] = has_left[site] & has_right[site] & (batch_strands[site] != 0)
        # Runs of counted sites are found in 64-bit masks, so that their copying is vectorised.
        for mask_start in range(0, batch_size, WORD_BITS):
            mask = match_bytes(is_counted, mask_start, 1, 1) & make_low_mask(
                batch_size - mask_start
            )
            while mask:
                run_start = count_trailing_zeros(mask)
                run_end = count_trailing_zeros(~(mask | make_low_mask(run_start)))
                source = np.uint64(mask_start + run_start)
                for offset in range(np.uint64(run_end - run_start)):
                    keys[key_count + offset] = batch_keys[source + offset]
                key_count += np.uint64(run_end - run_start)
                mask &= ~make_low_mask(run_end)
    return keys[:key_count]


@compile_kernel
def count_state_pairs(keys: NDArray[np.uint32]) -> NDArray[np.float64]:
    """Return the (64, 64) joint counts of the first two species' states in (sites,) window keys."""
    counts = np.zeros(64 * 64, np.int64)
    for key in keys:
        counts[np.uint64(key >> 12)] += 1
    return counts.astype(np.float64).reshape(64, 64)


@compile_kernel
def compute_site_features(
    keys: NDArray[np.uint32],
) -> tuple[NDArray[np.uint16], NDArray[np.uint16]]:
    """Compute two binary features per site, and their sums over 2 x `HALF_WIDTH` nearby sites.

    The low byte is 1 if the middle base differs among the species, and the high byte is 1 if the
    outgroup has C or G there. The sums are differences of prefix sums. They exclude the site and
    its two nearest sites on each side, and so carry no information on the site's own window.

    Returns:
        The (sites,) features and the (sites,) feature sums of (sites,) window keys.
    """
    features = np.empty(len(keys), np.uint16)
    for site in range(len(keys)):
        key = keys[site]
        features[site] = ((key ^ key >> 6) & 0o141414 != 0) | ((key ^ key >> 1) & 4) << 6
    padding = HALF_WIDTH + _EXCLUDED_WIDTH + 1
    # Overflow of the prefix sums is harmless, since only small differences are taken.
    prefix_sums, total = np.zeros(len(keys) + 2 * padding, np.uint16), np.uint16(0)
    unpadded = prefix_sums[padding:]
    for site in range(len(keys)):
        total = unpadded[site] = np.uint16(total + features[site])
    unpadded[len(keys) :] = total
    left_start, left_end = prefix_sums, prefix_sums[HALF_WIDTH:]
    right_start, right_end = unpadded[_EXCLUDED_WIDTH:], unpadded[padding - 1 :]
    feature_sums = np.empty(len(keys), np.uint16)
    for site in range(len(keys)):
        feature_sums[site] = right_end[site] - right_start[site] + left_end[site] - left_start[site]
    return features, feature_sums


@compile_kernel
def partition_windows(
    keys: NDArray[np.uint32],
    feature_sums: NDArray[np.uint16],
    stratum_table: NDArray[np.uint8],
    block_count: int,
) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Count the constant windows, and convert the variable ones to sort keys in place.

    Most windows are constant (identical in all species), and counting them directly keeps them out
    of the sort.

    Args:
        keys: (sites,) window keys, overwritten.
        feature_sums: (sites,). A site's stratum is `stratum_table[feature_sums[site]]`.

    Returns:
        The sort keys of the variable windows, and the (blocks, 3 strata, 64) counts of the others.
    """
    # Counting the variable windows too, at index 1 of axis 1, keeps the loop branch-free.
    counts = np.zeros((block_count, 2, 256), np.int64)
    variable_count = np.uint64(0)
    for block in range(block_count):
        start, stop = block * len(keys) // block_count, (block + 1) * len(keys) // block_count
        block_keys, block_sums = keys[start:stop], feature_sums[start:stop]
        block_counts = counts[block].ravel()
        for site in range(len(block_keys)):
            key = np.uint32(
                np.uint32(stratum_table[block_sums[site]]) << 30 | block_keys[site] << 6 | block
            )
            is_variable = np.uint64((key ^ key >> 6) & 0o77777700 != 0)
            block_counts[is_variable << np.uint64(8) | np.uint64(key >> 24)] += 1
            keys[variable_count] = key
            variable_count += is_variable
    return keys[:variable_count], counts[:, 0, :192].copy().reshape(block_count, 3, 64)


@compile_kernel
def collect_patterns(
    keys: NDArray[np.uint32], constant_counts: NDArray[np.int64]
) -> tuple[NDArray[np.uint8], NDArray[np.float64], NDArray[np.int64], NDArray[np.int32]]:
    """Run-length encode the windows of one stratum, constant ones first, as a `Stratum`'s fields.

    Args:
        keys: (variable windows,) sort keys in ascending order.
        constant_counts: (blocks, 64) counts of the constant windows.
    """
    capacity = constant_counts.size + len(keys) + 1
    states, counts = np.empty((capacity, 4), np.uint8), np.empty(capacity)
    entry_offsets, entries = np.empty(capacity, np.int64), np.empty((capacity, 2), np.int32)
    pattern = entry = previous_key = -1
    for index in range(constant_counts.size + len(keys)):
        if index < constant_counts.size:
            state, block = divmod(index, len(constant_counts))
            key, count = state * 0o101010100 + block, constant_counts[block, state]
        else:
            key, count = keys[index - constant_counts.size], 1
        if not count:
            continue
        if key != previous_key:
            entry += 1
            entries[entry, 0], entries[entry, 1] = key & 63, 0
            if key >> 6 != previous_key >> 6:
                pattern += 1
                entry_offsets[pattern], counts[pattern] = entry, 0
                for leaf in range(4):
                    states[pattern, leaf] = key >> 24 - 6 * leaf & 63
        entries[entry, 1] += count
        counts[pattern] += count
        previous_key = key
    entry_offsets[pattern + 1] = entry + 1
    return (
        states[: pattern + 1],
        counts[: pattern + 1],
        entry_offsets[: pattern + 2],
        entries[: entry + 1],
    )
