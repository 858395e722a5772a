"""Random alignments and regions for the tests of the store and of tiling."""

import numpy as np
from alignment.blocks import (
    CELL_SIZE,
    SPECIES,
    add_block_anomalies,
    create_random_blocks,
    create_rng,
    format_maf,
    write_file,
)

from stiri.annotation.class_sites import ClassSites
from stiri.numeric.intervals import POSITION_BITS, merge_intervals

FOUR_SPECIES = (*SPECIES, "one0")
CHROMOSOMES = ("chr1", "chr2")
SELECTION_OPTIONS = {
    "defaults": {},
    "first duplicate with margin": {"duplicates": "first", "gap_margin": 2},
    "drop soft-masked": {"drop_soft_masked": True},
}


def write_anomalous_maf(directory, seed):
    """Write blocks with missing, duplicated and conflicting rows."""
    rng = create_rng(seed)
    return write_file(directory, format_maf(add_block_anomalies(create_random_blocks(rng), rng)))


def write_sparse_maf(directory, seed):
    """Write anomalous blocks, and repeat every fourth with a random subset of its rows."""
    rng = create_rng(seed)
    blocks = add_block_anomalies(create_random_blocks(rng, 16), rng)
    blocks += [[line for line in block if rng.random() < 0.7] for block in blocks[::4]]
    return write_file(directory, format_maf(filter(None, blocks)))


def create_random_regions(rng):
    """Return short (chrom, start, end, strand) that overlap the random blocks. Some abut."""
    regions = []
    for chrom in CHROMOSOMES:
        bounds = np.sort(rng.choice(range(CELL_SIZE - 400, CELL_SIZE + 1500), 400, replace=False))
        is_region = rng.random(399) < 0.5
        strands = rng.choice([1, -1], is_region.sum())
        rows = zip(bounds[:-1][is_region], bounds[1:][is_region], strands, strict=True)
        regions += [(chrom, *row) for row in rows]
    return regions


def to_strand_by_position(regions):
    return {
        (chrom, position): strand
        for chrom, start, end, strand in regions
        for position in range(start, end)
    }


def to_spans(regions):
    return np.array(
        [
            np.array([start, end]) + (CHROMOSOMES.index(chrom) << POSITION_BITS)
            for chrom, start, end, _ in regions
        ]
    )


def to_class_sites(name, regions, is_coding=False):
    reverse_regions = [region for region in regions if region[-1] < 0]
    return ClassSites(
        name,
        merge_intervals(*to_spans(regions).T),
        merge_intervals(*to_spans(reverse_regions).T),
        is_coding,
    )


def write_bed(directory, regions, name):
    text = "".join(f"{chrom}\t{start}\t{end}\n" for chrom, start, end, _ in regions)
    return write_file(directory, text, name)


def decode_bases(codes):
    return "".join("ACGT"[code] for code in codes)


def list_columns(columns):
    """Return the (letters, is_adjacent, strand) of each column of a `Columns`."""
    letters = map(decode_bases, columns.bases.T)
    return list(zip(letters, columns.is_adjacent.tolist(), columns.strands.tolist(), strict=True))
