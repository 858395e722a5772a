"""Simulated MAF, EMF and GTF text, for timing the readers."""

import numpy as np

LETTERS = np.frombuffer(b"ACGT-", np.uint8)
GAP_INDEX = 4
# The features of one transcript, in about the proportions of an Ensembl gene set.
GTF_FEATURES = [
    "transcript",
    *["exon", "CDS"] * 5,
    *["exon"] * 5,
    *("UTR", "UTR", "start_codon", "stop_codon"),
]


def simulate_blocks(species_count, block_count, column_count):
    """Yield (starts, sizes, letters) of blocks in which 5% of bases differ and 1% are gaps."""
    rng = np.random.default_rng(1)
    starts = np.zeros(species_count, np.int64)
    for _ in range(block_count):
        codes = np.tile(rng.integers(4, size=column_count), (species_count, 1))
        draws = rng.random(codes.shape)
        codes = np.where(draws < 0.01, GAP_INDEX, np.where(draws > 0.95, (codes + 1) % 4, codes))
        sizes = np.count_nonzero(codes != GAP_INDEX, axis=1)
        yield starts.tolist(), sizes.tolist(), LETTERS[codes]
        starts += sizes


def generate_maf(blocks):
    yield b"##maf version=1\n"
    for block in blocks:
        yield b"a score=0\n%b\n" % b"".join(
            b"s species%d.chr1 %d %d + 250000000 %b\n" % (index, start, size, letters.tobytes())
            for index, (start, size, letters) in enumerate(zip(*block, strict=True))
        )


def generate_emf(blocks):
    yield b"##FORMAT (compara)\n"
    for starts, sizes, letters in blocks:
        for index, (start, size) in enumerate(zip(starts, sizes, strict=True)):
            yield b"SEQ species%d chr1 %d %d 1\n" % (index, start + 1, start + size)
        newlines = np.full(letters.shape[1], ord("\n"), np.uint8)
        yield b"DATA\n%b//\n" % np.vstack([letters, newlines]).T.tobytes()


def generate_gtf(line_count):
    """Yield GTF lines with attributes as long as Ensembl's."""
    for line_index in range(line_count):
        gene_index, feature_index = divmod(line_index, len(GTF_FEATURES))
        chrom, feature = f"chr{1 + gene_index % 22}", GTF_FEATURES[feature_index]
        start = 1 + 200 * line_index
        attributes = " ".join(
            f'attribute_{key} "SIMULATED{gene_index:011}";' for key in "abcdefghij"
        )
        location = f"{chrom}\tsimulated\t{feature}\t{start}\t{start + 99}"
        yield f"{location}\t.\t+\t0\t{attributes}\n".encode()
