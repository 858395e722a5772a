"""CPU time of reading alignments and annotations, compared with code that uses other libraries.

The real alignments are those of Debian's maffilter-examples; every other input is simulated.
"""

from collections import Counter
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from bx.align import maf
from inputs import REAL_ALIGNMENTS, write_gzip
from isal import igzip
from numpy.typing import NDArray
from simulated_text import generate_emf, generate_gtf, generate_maf, simulate_blocks
from timing import build_row, time_call

from stiri.alignment.inspection.inventory import Inventory
from stiri.alignment.store.segment_kernels import KEY, find_runs
from stiri.alignment.store.store import compile_reader_kernels, create_temporary_store
from stiri.annotation.regions import read_annotation
from stiri.config.selection import SiteSelection
from stiri.numeric.intervals import POSITION_MASK

SIMULATED_SPECIES = ("species0", "species1", "species2")
TARGET_SPEEDUP = 4
COLUMN_BATCH_SIZE = 1_000_000

# A, C, G and T in either case translate to 0 to 3.
AMBIGUOUS_CODE, GAP_CODE = 4, 5
CODE_TABLE = bytes(
    GAP_CODE if byte == ord("-") else b"ACGT".find(bytes([byte]).upper()) % 5 for byte in range(256)
)


class ColumnBatch(NamedTuple):
    """Usable columns of three species, with the reference position of each run of adjacent ones."""

    bases: NDArray[np.uint8]
    is_adjacent: NDArray[np.bool_]
    run_starts: NDArray[np.int64]


def summarise_batches(batches):
    """Return the count of each column pattern, the number of runs and the runs' starts."""
    pattern_counts = sum(
        np.bincount(np.array([16, 4, 1]) @ batch.bases, minlength=64) for batch in batches
    )
    run_count = sum(np.count_nonzero(~batch.is_adjacent) for batch in batches)
    run_starts = np.concatenate([batch.run_starts for batch in batches])
    return np.asarray(pattern_counts).tolist(), run_count, run_starts.tolist()


def read_columns_with_stiri(path, species):
    store = create_temporary_store(path, SiteSelection(species, species[0]))
    sites, batches = store.select_sites(), []
    for window in pairwise(sites.windows):
        segments = sites.find_segments(np.array(window), include_flanks=True)
        bases, is_adjacent, strands = sites.load(segments)
        # Flanks (strand 0) show whether the first run continues from the previous window.
        start, stop = int(strands[0] == 0), len(strands) - int(strands[-1] == 0)
        run_starts = find_runs(segments)[start:, KEY] & POSITION_MASK
        batches.append(ColumnBatch(bases[:, start:stop], is_adjacent[start:stop], run_starts))
    return batches


def read_blocks_with_bx(path, species):
    """Return the blocks with exactly one row per species, in the reference's order and strand.

    A row is (source, start, size, strand, text): a plain tuple, since it is the fastest record.
    """
    blocks = []
    with igzip.open(path, "rt") as stream:
        for block in maf.Reader(stream):
            rows_by_species = {name: [] for name in species}
            for row in block.components:
                if (species_rows := rows_by_species.get(row.src.partition(".")[0])) is not None:
                    species_rows.append(row)
            if all(len(species_rows) == 1 for species_rows in rows_by_species.values()):
                rows = [species_rows[0] for species_rows in rows_by_species.values()]
                if rows[0].strand == "-":
                    rows = [row.reverse_complement() for row in rows]
                blocks.append(
                    [(row.src, row.start, row.size, row.strand, row.text) for row in rows]
                )
    blocks.sort()
    return blocks


def read_columns_with_bx(path, species):
    """Read the usable columns with bx-python, isal and NumPy.

    NumPy gets a million columns per call, which on short blocks is much faster than one call per
    block. Unlike stiri, this does not check the rows' sizes or detect overlapping blocks.
    """
    batches, texts, anchors, width, previous_ends = [], [[] for _ in species], [], 0, None
    for block in read_blocks_with_bx(path, species):
        _, reference_start, _, _, reference_text = block[0]
        # A column of N separates two blocks unless they are contiguous in every species.
        if previous_ends != [(source, start, strand) for source, start, _, strand, _ in block]:
            if width > COLUMN_BATCH_SIZE:
                batches.append(extract_usable_columns(texts, anchors))
                texts, anchors, width = [[] for _ in species], [], 0
            for species_texts in texts:
                species_texts.append("N")
            width += 1
            anchors.append((width, reference_start))
        for species_texts, (_, _, _, _, text) in zip(texts, block, strict=True):
            species_texts.append(text)
        width += len(reference_text)
        previous_ends = [(source, start + size, strand) for source, start, size, strand, _ in block]
    return [*batches, extract_usable_columns(texts, anchors)]


def extract_usable_columns(texts, anchors):
    """Return the columns in which every species has A, C, G or T.

    Args:
        texts: For each species, the text of each block.
        anchors: The (column, reference position) at which each contiguous segment starts.
    """
    codes = [
        np.frombuffer("".join(species_texts).encode().translate(CODE_TABLE), np.uint8)
        for species_texts in texts
    ]
    is_usable = np.maximum.reduce(codes) < AMBIGUOUS_CODE
    # A column that is a gap in every species does not separate its neighbours.
    is_usable_nonempty = is_usable[np.minimum.reduce(codes) < GAP_CODE]
    is_adjacent = np.roll(is_usable_nonempty, 1)[is_usable_nonempty]
    run_columns = np.flatnonzero(is_usable)[~is_adjacent]
    anchor_columns, anchor_positions = np.array(anchors).T
    anchor_indices = np.searchsorted(anchor_columns, run_columns, side="right") - 1
    reference_gaps = np.flatnonzero(codes[0] == GAP_CODE)
    gap_counts = (
        np.searchsorted(reference_gaps, run_columns)
        - np.searchsorted(reference_gaps, anchor_columns)[anchor_indices]
    )
    run_starts = (anchor_positions - anchor_columns)[anchor_indices] + run_columns - gap_counts
    return ColumnBatch(np.array([row[is_usable] for row in codes]), is_adjacent, run_starts)


def count_species_blocks_with_bx(path):
    with igzip.open(path, "rt") as stream:
        species_sets = (
            {row.src.partition(".")[0] for row in block.components} for block in maf.Reader(stream)
        )
        return Counter(name for species in species_sets for name in species)


def count_species_blocks_with_stiri(path):
    header, *rows = Inventory([path]).build_species_table()
    return {row[0]: row[header.index("blocks")] for row in rows}


def count_coding_bases_with_pandas(path):
    table = pd.read_csv(path, sep="\t", header=None, usecols=[0, 2, 3, 4], comment="#")
    table.columns = ["chrom", "feature", "start", "end"]
    coding = table[table["feature"].isin(["CDS", "stop_codon"])]
    return (coding["end"] - coding["start"] + 1).groupby(coding["chrom"]).sum().to_dict()


def count_coding_bases_with_stiri(path):
    edges_by_chrom = read_annotation(path, is_coding=True).edges
    return {chrom: sum(edges[1::2]) - sum(edges[::2]) for chrom, edges in edges_by_chrom.items()}


def compare_readers(
    label, read, peer_name, peer_read, target=None, summarise=lambda result: result
):
    """Time two readers. They agree if their results are equal after `summarise`."""
    timing, peer_timing = time_call(read), time_call(peer_read)
    agrees = summarise(timing.result) == summarise(peer_timing.result)
    return build_row(label, timing, peer_name, peer_timing, target, agrees)


def run_benchmarks(directory):
    compile_reader_kernels()
    apes, fungi = REAL_ALIGNMENTS["apes"], REAL_ALIGNMENTS["fungi"]
    wide_maf_path = write_gzip(
        directory / "100-way.maf.gz", generate_maf(simulate_blocks(100, 20_000, 20))
    )
    for name, path, species in (
        ("apes", apes.find_path(), apes.species),
        ("fungi", fungi.find_path(), fungi.species),
        ("simulated 100-way, 20-column blocks", wide_maf_path, SIMULATED_SPECIES),
    ):
        yield compare_readers(
            f"gzipped MAF to usable columns: {name}",
            partial(read_columns_with_stiri, path, species),
            "bx-python + isal + NumPy",
            partial(read_columns_with_bx, path, species),
            TARGET_SPEEDUP,
            summarise_batches,
        )

    shape = (12, 100, 50_000)
    emf_path = write_gzip(directory / "12-way.emf.gz", generate_emf(simulate_blocks(*shape)))
    maf_path = write_gzip(directory / "12-way.maf.gz", generate_maf(simulate_blocks(*shape)))
    yield compare_readers(
        "gzipped EMF to usable columns: simulated 12-way, 5 Mb",
        partial(read_columns_with_stiri, emf_path, SIMULATED_SPECIES),
        "bx-python + isal + NumPy, on the same as MAF",
        partial(read_columns_with_bx, maf_path, SIMULATED_SPECIES),
        summarise=summarise_batches,
    )

    gtf_path = write_gzip(directory / "genes.gtf.gz", generate_gtf(1_000_000))
    yield compare_readers(
        "coding mask from a gzipped GTF: simulated, a million lines",
        partial(count_coding_bases_with_stiri, gtf_path),
        "pandas",
        partial(count_coding_bases_with_pandas, gtf_path),
    )

    for name, path in (("fungi", fungi.find_path()), ("simulated 100-way", wide_maf_path)):
        yield compare_readers(
            f"stiri inspect: {name}",
            partial(count_species_blocks_with_stiri, path),
            "bx-python + isal",
            partial(count_species_blocks_with_bx, path),
        )
