"""Fuzzes the readers with corrupted files, with numba's bounds checks enabled.

    cd tests && NUMBA_BOUNDSCHECK=1 python -m alignment.readers.fuzz --seconds 600

Each file must either be rejected with an InputError, or give the same number of columns as runs and
as tiles.
"""

import argparse
import contextlib
import itertools
import re
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from alignment.blocks import (
    SPECIES,
    add_block_anomalies,
    create_random_blocks,
    format_emf,
    format_maf,
    read_columns,
    write_file,
)

from stiri.alignment.inspection.inventory import Inventory
from stiri.alignment.readers import emf
from stiri.alignment.readers.rows import ROW_DTYPE
from stiri.alignment.store import row_kernels, shard
from stiri.alignment.tiling import read_tiles
from stiri.config.selection import SiteSelection
from stiri.errors import InputError
from stiri.files import streams

FRAGMENTS = [
    *(bytes([byte]) for byte in b"\n\r \t-.~+?/#>as019N\0\xff"),
    *b"\na\n|\ns |\ns one|\r\n|//|DATA\n|SEQ |SEQ one c\n|\xef\xbb\xbf|-1".split(b"|"),
    *(letter * count for letter in (b"9", b" ", b"A", b"-") for count in (12, 15, 64, 130)),
]
# GFF, BED12 and genePred.
ANNOTATIONS = [
    b"chr1\tx\tCDS\t1048400\t1048600\t.\t+\t0\tID=a\n" * 3,
    b"chr1\t1048300\t1048700\ta\t0\t+\t1048310\t1048690\t0\t2\t50,50,\t0,350,\n" * 2,
    b"585\ta\tchr2\t-\t1\t2000000\t5\t1048500\t2\t1,1048400,\t9,2000000,\n" * 2,
]


def require_bounds_check(text_length, species_count):
    """Exit unless validating one row with arrays of these lengths raises IndexError."""
    rows = np.zeros(1, ROW_DTYPE)
    rows["width"] = 1
    species_totals = np.zeros(1, row_kernels.SPECIES_TOTALS_DTYPE)[:species_count]
    with contextlib.suppress(IndexError):
        row_kernels.validate_rows(np.zeros(64, np.uint8)[:text_length], rows, 0, 0, species_totals)
        raise SystemExit("Bounds are not checked. Set NUMBA_BOUNDSCHECK=1.")


def mutate_bytes(original, rng):
    data = bytearray(original)
    for _ in range(rng.choice([0, 1, 1, 1, 2, 4, 20])):
        offset, copy_start = rng.integers(len(data) + 1, size=2)
        fragment = FRAGMENTS[rng.integers(len(FRAGMENTS))]
        deleted_count, inserted = [
            (len(fragment), fragment),
            (0, fragment),
            (1, rng.bytes(1)),
            (rng.integers(1, 80), b""),
            (0, data[copy_start : copy_start + rng.integers(200)]),
            (len(data), b""),
        ][rng.integers(6)]
        data[offset : offset + deleted_count] = inserted
    return bytes(data)


def create_case(rng, directory):
    """Set random buffer sizes, and return the path of a corrupted alignment and random options."""
    streams.READ_BATCH_SIZE = int(rng.choice([5, 64, 257, 1 << 20]))
    shard.COLUMN_BATCH_SIZE, emf.COLUMN_BATCH_SIZE = map(int, rng.choice([3, 64, 100], 2))
    shard.MAX_CHUNK_WORDS = int(rng.choice([4, 100]))
    shard.MAX_CHUNK_RUNS = int(rng.choice([101, 1000]))
    blocks = add_block_anomalies(create_random_blocks(rng, 4, 150), rng)
    maf = format_maf(blocks)
    fasta = "".join(f">{line.source}\n{line.text}\n" for line in blocks[0])
    phylip = f"{len(blocks[0])} {len(blocks[0][0].text)}\n" + re.sub(r">(.*)\n", r"\1 ", fasta)
    texts = [maf, maf, format_emf(blocks, rng.choice(["", " "])), fasta, phylip]
    path = write_file(directory, mutate_bytes(texts[rng.integers(len(texts))].encode(), rng))
    options = {
        "reference": rng.choice([None, "one", "one", "three", "one0"]),
        "duplicates": str(rng.choice(["drop", "first"])),
        "drop_soft_masked": rng.random() < 0.5,
        "skip_malformed": rng.random() < 0.3,
        "gap_margin": rng.choice([0, 0, 2]),
    }
    if rng.random() < 0.2:
        mask = mutate_bytes(ANNOTATIONS[rng.integers(len(ANNOTATIONS))], rng)
        options[rng.choice(["mask", "exclude", "include"])] = write_file(directory, mask, "mask")
    return path, options


def run_case(seed, directory):
    """Return "accepted" or "rejected". Any exception is a failure."""
    rng = np.random.default_rng(seed)
    path, options = create_case(rng, directory)
    try:
        if rng.random() < 0.2:
            Inventory([path]).build_species_table()
        runs, base_counts = read_columns(path, **options)
    except InputError:
        return "rejected"
    tile_unit = rng.choice(["columns", "reference"])
    tiles = list(read_tiles(path, SiteSelection(SPECIES, **options), 50, tile_unit))
    assert min(base_counts.values()) > 0
    assert base_counts["used"] == sum(end - start for _, start, end, *_ in runs)
    assert base_counts["used"] == sum(len(tile.is_adjacent) for tile in tiles)
    assert all(tile.bases.max() < 4 for tile in tiles)
    assert all(tile.load_columns([2, 0]).bases.max(initial=0) < 4 for tile in tiles[:2])
    return "accepted"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=float("inf"))
    parser.add_argument("--cases", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    require_bounds_check(text_length=63, species_count=1)  # of a 64-byte load
    require_bounds_check(text_length=64, species_count=0)  # of an index into a record array
    warnings.simplefilter("ignore", UserWarning)
    outcomes, deadline = Counter(), time.monotonic() + arguments.seconds
    with tempfile.TemporaryDirectory() as directory:
        for seed in itertools.islice(itertools.count(arguments.first_seed), arguments.cases):
            if time.monotonic() > deadline:
                break
            try:
                outcomes[run_case(seed, Path(directory))] += 1
            except Exception as error:
                error.add_note(f"Reproduce it with --first-seed {seed} --cases 1")
                raise
    print(f"{outcomes['accepted']} accepted, {outcomes['rejected']} rejected")


if __name__ == "__main__":
    main()
