"""Printing the usable columns of a store, one line per run."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap
from typing import IO

import numpy as np

from stiri.alignment.store.segment_kernels import (
    ISOLATED,
    KEY,
    LENGTH,
    SEGMENT_FIELDS,
    STATE,
    find_runs,
)
from stiri.alignment.store.sites import Sites
from stiri.alignment.store.store import Store
from stiri.files.formulas import escape_formula
from stiri.numeric.arrays import Int64Array, expand_intervals, split_into_batches
from stiri.numeric.intervals import POSITION_BITS, POSITION_MASK

# The number of bases, summed over species, that are decoded in one batch.
DECODE_BATCH_SIZE = 1 << 22
_CODE_TO_LETTER = bytes.maketrans(bytes(range(4)), b"ACGT")


def print_runs(store: Store, stream: IO[bytes]) -> None:
    """Write a header, then each run's chromosome, 0-based start, end and bases in each species."""
    sites, names = (
        store.select_sites(),
        [escape_formula(name).encode() for name in store.chromosomes],
    )
    max_columns = DECODE_BATCH_SIZE // len(store.species) + 1
    header = ["#chrom", "start", "end", *map(escape_formula, store.species)]
    stream.write("\t".join(header).encode() + b"\n")

    def format_location(key: int, length: int) -> bytes:
        start = key & POSITION_MASK
        return b"%b\t%d\t%d" % (names[key >> POSITION_BITS], start, start + length)

    def read_sequences(rows: Sequence[int], start_key: int, end_key: int) -> list[bytes]:
        bases = sites.reader.read_bases(rows, sites.find_segments(np.array([start_key, end_key])))
        return [codes.tobytes().translate(_CODE_TO_LETTER) for codes in bases]

    for runs in _iter_run_tables(sites):
        for batch in split_into_batches(runs[:, LENGTH], max_columns):
            keys, lengths = runs[batch, KEY].tolist(), runs[batch, LENGTH]
            locations = map(format_location, keys, lengths.tolist(), strict=True)
            end_key = keys[-1] + lengths[-1]
            if lengths[0] <= max_columns:
                slices = list(starmap(slice, pairwise([0, *lengths.cumsum().tolist()])))
                fields = [
                    map(sequence.__getitem__, slices)
                    for sequence in read_sequences(sites.rows, keys[0], end_key)
                ]
                stream.write(b"\n".join(map(b"\t".join, zip(locations, *fields, strict=True))))
            else:  # The batch is a single run, which may be too long to hold in memory.
                stream.writelines(locations)
                for row in sites.rows:
                    stream.write(b"\t")
                    for key in range(keys[0], end_key, DECODE_BATCH_SIZE):
                        stream.writelines(
                            read_sequences([row], key, min(key + DECODE_BATCH_SIZE, end_key))
                        )
            stream.write(b"\n")


def _iter_run_tables(sites: Sites) -> Iterator[Int64Array]:
    """Yield the runs of each window. The last is held back, as the next window may extend it."""
    last_run = np.empty((0, SEGMENT_FIELDS), np.int64)
    for window in pairwise(sites.windows):
        runs = find_runs(np.concatenate([last_run, sites.find_segments(np.array(window))]))
        # Each isolated column is a run by itself.
        counts = np.where(runs[:, STATE] & ISOLATED, runs[:, LENGTH], 1)
        runs[:, LENGTH] //= counts
        keys, runs = expand_intervals(runs[:, KEY], counts), runs.repeat(counts, axis=0)
        runs[:, KEY] = keys
        yield runs[:-1]
        last_run = runs[-1:]
    yield last_run
