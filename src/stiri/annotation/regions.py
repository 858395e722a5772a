"""Reading a file of regions or genes as intervals."""

import re
from array import array
from collections import defaultdict
from dataclasses import dataclass, field

from stiri.annotation.formats import Record, read_records
from stiri.errors import InputError
from stiri.files.streams import FilePath, get_display_name

CDS_TYPES = ("cds", "so:0000316")
# GTF excludes the stop codon from the CDS.
CODING_TYPES = (*CDS_TYPES, "stop_codon", "so:0000319")
SEQUENCE_TYPE_PATTERN = re.compile(
    r"region|source|databank_entry|chromosome(_arm)?|(super|ultra)?(scaffold|contig)"
)
# A feature of these types may span a small scaffold, but never denotes the sequence itself.
_ELEMENT_TYPE_PATTERN = re.compile(
    r"gene|rna|transcript|exon|cds|repeat|transpos|satellite|match|simil"
)
_GFF_LABEL_PATTERN = re.compile(r"(?<!\S)(CDS|gene|mRNA|transcript|exon|intron)(?!\S)")


@dataclass
class Annotation:
    """The 0-based, half-open intervals of one file, by the file's own chromosome names.

    Attributes:
        edges: For each chromosome, [start, end, start, end, ...] with the intervals in any order.
        strands: For each chromosome, each interval's strand: 1, -1 or 0. Empty for coding bases.
        sequence_candidates: Features that start at the first base and may denote a whole sequence,
            which only the sequence's length can show. They are not in `edges`.
        sequence_lengths: Those that GFF3's `##sequence-region` lines declare.
        circular_chromosomes: The chromosomes on which an interval may cross the origin.
        warnings: Signs that the file does not suit the option that it was given for.
    """

    name: str
    edges: dict[str, array] = field(default_factory=lambda: defaultdict(lambda: array("q")))
    strands: dict[str, array] = field(default_factory=lambda: defaultdict(lambda: array("b")))
    sequence_candidates: list[Record] = field(default_factory=list)
    sequence_lengths: dict[str, int] = field(default_factory=dict)
    circular_chromosomes: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    @property
    def has_strands(self) -> bool:
        return any(map(any, self.strands.values())) or any(
            record.strand for record in self.sequence_candidates
        )

    def add(self, record: Record) -> None:
        self.edges[record.chrom].extend((record.start, record.end))
        self.strands[record.chrom].append(record.strand)


def is_circular(record: Record) -> bool:
    return "is_circular=true" in record.attributes.lower()


def read_annotation(path: FilePath, is_coding: bool) -> Annotation:
    """Read the coding bases of a file's genes if `is_coding` is set, else each record's whole span.

    A BED file without thick ranges lists plain intervals, which are used unchanged.
    """
    annotation, gff_labels = Annotation(get_display_name(path)), set()

    def is_requested_type(name: str) -> bool:
        return not is_coding or name in CODING_TYPES or bool(SEQUENCE_TYPE_PATTERN.fullmatch(name))

    for record in read_records(path, is_requested_type, annotation.sequence_lengths):
        is_candidate = (
            record.feature_type
            and not record.start
            and not _ELEMENT_TYPE_PATTERN.search(record.feature_type)
        )
        if is_candidate and is_circular(record):
            annotation.circular_chromosomes.add(record.chrom)
        if not is_coding and is_candidate:
            annotation.sequence_candidates.append(record)
        elif not is_coding:
            annotation.add(record)
        elif record.feature_type in CODING_TYPES:
            annotation.edges[record.chrom].extend((record.start, record.end))
        elif not record.feature_type:
            gff_labels.update(_GFF_LABEL_PATTERN.findall(record.attributes))
            for interval in record.find_coding_intervals():
                annotation.edges[record.chrom].extend(interval)
    if is_coding and not annotation.edges:
        raise InputError(
            f"{annotation.name} holds no coding sequence. To drop whole records, give it as "
            "`exclude`."
        )
    if gff_labels > {"CDS"}:
        annotation.warnings.append(
            f"{annotation.name} has plain intervals labelled {', '.join(sorted(gff_labels))}, and "
            "all are masked whole. To mask coding bases alone, give the GFF or GTF itself."
        )
    return annotation
