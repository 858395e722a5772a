"""Random transcripts, their text in several formats, and a naive classification of positions."""

from collections import defaultdict
from typing import NamedTuple

from Bio.Seq import Seq, translate

CHROMOSOME_LENGTH = 1500
CHROMOSOMES = ["chr1", "chr2"]
STRAND_SIGNS = {"+": 1, "-": -1}
# The attributes of an exon or CDS, formatted with the indices of its transcript and of its exon.
ATTRIBUTE_TEMPLATES = {
    "gff3": "ID=part{0}-{1};Parent=rna-{0};transcript_id=NM{0}",
    "gtf": 'gene_id "g"; transcript_id "t{0}"; exon_number {1};',
    "jgi": 'name "t{0}"; proteinId {1}',
    "zero phases": "Parent=rna-{0}",
}


class Transcript(NamedTuple):
    chrom: str
    strand: str
    exons: list
    coding_positions: list  # in the order of transcription
    phase: int

    @property
    def span(self):
        return self.exons[0][0], self.exons[-1][1]

    @property
    def coding_span(self):
        if not self.coding_positions:
            return self.span[0], self.span[0]
        return min(self.coding_positions), max(self.coding_positions) + 1


def create_random_transcripts(rng, allow_partial_codons):
    transcripts = []
    for _ in range(10):
        start = rng.integers(1, CHROMOSOME_LENGTH - 400)
        edges = start + rng.integers(1, 40, 2 * rng.integers(1, 6)).cumsum()
        exons, strand = edges.reshape(-1, 2).tolist(), rng.choice(["+", "-"])
        spliced = [position for exon in exons for position in range(*exon)][:: STRAND_SIGNS[strand]]
        positions = spliced[rng.integers(9) : -rng.integers(1, 9)]
        if rng.random() >= 0.8:
            positions = []
        chrom, phase = rng.choice(CHROMOSOMES), rng.integers(3)
        if not allow_partial_codons:
            positions, phase = positions[: len(positions) // 3 * 3], 0
        transcripts.append(Transcript(chrom, strand, exons, positions, phase))
    return transcripts


def find_cds(transcript, exon):
    """Return the (start, end, phase) of the coding bases of an exon, or None if it has none."""
    positions = [key for key in transcript.coding_positions if exon[0] <= key < exon[1]]
    if not positions:
        return None
    phase = (transcript.phase - transcript.coding_positions.index(positions[0])) % 3
    return min(positions), max(positions) + 1, phase


def build_bed12_row(transcript):
    chrom, strand, exons, _, _ = transcript
    sizes = [end - start for start, end in exons]
    offsets = [start - transcript.span[0] for start, _ in exons]
    fields = [chrom, *transcript.span, "t", 0, strand, *transcript.coding_span, 0]
    return [*fields, len(exons), sizes, offsets]


def build_gene_pred_row(transcript):
    chrom, strand, exons, _, _ = transcript
    starts, ends = map(list, zip(*exons, strict=True))
    frames = [-cds[2] % 3 if (cds := find_cds(transcript, exon)) else -1 for exon in exons]
    fields = [585, "t", chrom, strand, *transcript.span, *transcript.coding_span]
    return [*fields, len(exons), starts, ends, 0, "g", "incmpl", "incmpl", frames]


def iter_gff_rows(transcript, index, dialect):
    def build_row(feature_type, start, end, phase, attributes):
        chrom, strand = transcript.chrom, transcript.strand
        return [chrom, "x", feature_type, start + 1, end, ".", strand, phase, attributes]

    if dialect == "gff3":
        yield build_row("lnc_RNA", *transcript.span, ".", f"ID=rna-{index};transcript_id=NM{index}")
    for exon_index, exon in enumerate(transcript.exons):
        attributes = ATTRIBUTE_TEMPLATES[dialect].format(index, exon_index)
        yield build_row("exon", *exon, ".", attributes)
        if cds := find_cds(transcript, exon):
            start, end, phase = cds
            yield build_row("CDS", start, end, 0 if dialect == "zero phases" else phase, attributes)


def format_field(value):
    return "".join(f"{item}," for item in value) if isinstance(value, list) else str(value)


def format_transcripts(transcripts, dialect):
    """Return an annotation whose lines are not grouped by transcript."""
    if dialect == "bed12":
        rows = map(build_bed12_row, transcripts)
    elif dialect == "genePredExt":
        rows = map(build_gene_pred_row, transcripts)
    else:
        rows = [
            row
            for index, transcript in enumerate(transcripts)
            for row in iter_gff_rows(transcript, index, dialect)
        ]
    rows = sorted(rows, key=lambda row: str(row[3]))
    return "".join("\t".join(map(format_field, row)) + "\n" for row in rows)


def classify_positions(transcripts, genome):
    """Return for each gene-based class the strand of each of its (chrom, position)."""
    exonic, genic_strands, fourfold_strands = set(), defaultdict(set), defaultdict(set)
    for transcript in transcripts:
        chrom, strand, exons, coding_positions, phase = transcript
        sign = STRAND_SIGNS[strand]
        exonic |= {(chrom, position) for exon in exons for position in range(*exon)}
        for position in range(*transcript.span):
            genic_strands[chrom, position].add(sign)
        cds = "".join(genome[chrom][position] for position in coding_positions)
        cds = cds if sign > 0 else str(Seq(cds).complement())
        for index, position in enumerate(coding_positions):
            prefix = cds[index - 2 : index]
            is_third = index >= phase and (index - phase) % 3 == 2 and "N" not in prefix
            is_fourfold = is_third and len({translate(prefix + base) for base in "ACGT"}) == 1
            fourfold_strands[chrom, position].add(sign if is_fourfold else 0)
    all_keys = {(chrom, position) for chrom in genome for position in range(CHROMOSOME_LENGTH)}
    return {
        "intergenic": dict.fromkeys(all_keys - set(genic_strands), 1),
        "intron": {
            key: min(strands)
            for key, strands in genic_strands.items()
            if len(strands) == 1 and key not in exonic
        },
        "fourfold": {
            key: min(strands) for key, strands in fourfold_strands.items() if strands in ({1}, {-1})
        },
    }
