"""Reading annotations into a table of features, grouped into transcripts."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count

import numpy as np

from stiri.annotation.chromosome_names import ChromosomeNames
from stiri.annotation.formats import NO_PHASE, Record, read_records
from stiri.annotation.genes import (
    CDS,
    EXON,
    GENE,
    PLAIN,
    PRESUMED_PHASE,
    RNA,
    SPAN,
    STOP_CODON,
    Genes,
)
from stiri.annotation.genetic_codes import STANDARD_CODE, parse_genetic_code
from stiri.annotation.regions import CDS_TYPES, CODING_TYPES, SEQUENCE_TYPE_PATTERN, is_circular
from stiri.annotation.split_genes import split_genes, wrap_overhangs
from stiri.errors import InputError, add_error_context
from stiri.numeric.arrays import Int64Array
from stiri.numeric.intervals import POSITION_BITS

# The roles of a feature that denotes a whole sequence, and of any other that is no part of a gene.
_SEQUENCE, _IGNORED = PLAIN + 1, PLAIN + 2
# A pattern that starts with a literal is searched much faster than one that starts with a
# lookbehind.
_PARENT_PATTERN = re.compile(r"Parent=(?<!\wParent=)([^;\n]+)")
_ID_PATTERN = re.compile(r"ID=(?<!\wID=)([^;\n]+)")
_GENE_ID_PATTERN = re.compile(r'gene_id(?<!\wgene_id) +"*([^";\n]+)')
# The attributes that can name a transcript, in order of preference. An RNA prefers its own ID.
_COMPONENT_ID_PATTERNS = (
    # NCBI gives one placeholder to many genes.
    re.compile(r'transcript_id[ =]++"*+(?!unknown_transcript)([^";\n]+)'),
    _ID_PATTERN,
    re.compile(r'name(?<!\wname) +"*([^";\n]+)'),  # a JGI transcript
    _GENE_ID_PATTERN,
    re.compile(r'locus_tag[ =]+"*([^";\n]+)'),
    re.compile(r"^\s*([^\s=;.][^\s=;]*)\s*$"),  # a GFF2 group
)
_RNA_ID_PATTERNS = (_ID_PATTERN, *_COMPONENT_ID_PATTERNS)
# The word may also occur in a product's name, which says nothing of the gene's structure.
_TRANS_SPLICING_PATTERN = re.compile(r"exception[ =][^;]*trans.splicing|(^|;)\s*trans_splicing\b")


@cache
def _get_role(feature_type: str) -> int:
    if feature_type in CODING_TYPES:
        return CDS if feature_type in CDS_TYPES else STOP_CODON
    if re.search(r"exon$|utr|^so:0000147$", feature_type):
        return EXON
    if feature_type.endswith("gene"):
        return GENE
    if re.search(r"(mrna|transcript|gene_segment)$", feature_type):
        return SPAN
    if SEQUENCE_TYPE_PATTERN.fullmatch(feature_type):
        return _SEQUENCE
    return RNA if feature_type.endswith("rna") else _IGNORED


def _find_attribute(pattern: re.Pattern[str], record: Record) -> str:
    return match[1].strip('" ') if (match := pattern.search(record.attributes)) else ""


def _parse_transcript_names(record: Record, role: int) -> list[str]:
    """Return the names of the transcripts that a component belongs to, or else a feature's own."""
    if role < RNA and (parents := _find_attribute(_PARENT_PATTERN, record)):
        return parents.split(",")
    for pattern in _COMPONENT_ID_PATTERNS if role < RNA else _RNA_ID_PATTERNS:
        if name := _find_attribute(pattern, record):
            return [name]
    return []


def _read_features(path: str) -> Iterator[Record]:
    return read_records(path, lambda feature_type: _get_role(feature_type) != _IGNORED)


def check_gene_structure(paths: Sequence[str]) -> None:
    """Raise an InputError unless at least one annotation groups exons into transcripts."""
    if not any(
        record.exons
        or (_get_role(record.feature_type) in (EXON, CDS) and _parse_transcript_names(record, EXON))
        for path in paths
        for record in _read_features(path)
    ):
        raise InputError(
            "The classes intergenic, intron and fourfold need the structure of genes, and `mask` "
            f"({', '.join(paths) or 'none'}) has only plain intervals. Add the genes to it as "
            "GFF3, GTF, BED12 or genePred."
        )


class _GeneTableBuilder:
    """Collects features. Transcripts and genes draw their IDs from one sequence.

    Attributes:
        circular_lengths: The length of each chromosome that a file declares circular, by its ID.
    """

    def __init__(self, chromosomes: ChromosomeNames) -> None:
        self._find_chromosome_id = cache(chromosomes.find_id)
        # The fields of `Genes`, one feature after another.
        self._table, self._new_ids = array("q"), count()
        # In GFF3 a component names its transcript, and only the transcript's line names the gene.
        self._parent_ids: dict[int, int] = {}
        self._trans_spliced_ids: set[int] = set()
        self.circular_lengths: dict[int, int] = {}

    def add_file(self, path: str) -> None:
        ids: dict[tuple[object, ...], int] = defaultdict(self._new_ids.__next__)
        for record in _read_features(path):
            if (chromosome_id := self._find_chromosome_id(record.chrom)) is None:
                continue
            if not record.feature_type:
                self._add_interval(record, chromosome_id << POSITION_BITS)
            elif (role := _get_role(record.feature_type)) != _SEQUENCE:
                self._add_feature(record, role, chromosome_id << POSITION_BITS, ids, path)
            elif not record.start and is_circular(record):
                self.circular_lengths[chromosome_id] = record.end

    def _add_feature(
        self, record: Record, role: int, offset: int, ids: dict[tuple[object, ...], int], path: str
    ) -> None:
        """Add a line of GFF or GTF. `ids` gives the ID of each of its file's names."""
        code = STANDARD_CODE
        if "transl_table" in record.attributes:
            with add_error_context(path):
                code = parse_genetic_code(record.attributes)
        gtf_gene = _find_attribute(_GENE_ID_PATTERN, record)
        start, end, strand = offset + record.start, offset + record.end, record.strand
        for name in _parse_transcript_names(record, role) or [""]:
            gene_id = ids[offset, gtf_gene or name] if name else next(self._new_ids)
            is_in_transcript = name and role <= RNA
            transcript_id = ids[gene_id, strand, name] if is_in_transcript else next(self._new_ids)
            self._table.extend(
                (transcript_id, gene_id, start, end, strand, role, record.phase, code)
            )
            if role in (RNA, SPAN) and (parent := _find_attribute(_PARENT_PATTERN, record)):
                self._parent_ids[gene_id] = ids[offset, parent]
            if "splicing" in record.attributes and _TRANS_SPLICING_PATTERN.search(
                record.attributes
            ):
                self._trans_spliced_ids.add(gene_id)

    def _add_interval(self, record: Record, offset: int) -> None:
        """Add a line of BED or genePred, which is a whole transcript if it has exons."""
        features = [(record.start, record.end, SPAN if record.exons else PLAIN, NO_PHASE)]
        if record.exons:
            features += [(start, end, EXON, NO_PHASE) for start, end in record.exons]
            phase = PRESUMED_PHASE if record.phase == NO_PHASE else record.phase
            for start, end in sorted(record.find_coding_intervals(), reverse=record.strand < 0):
                features.append((start, end, CDS, phase))
                phase = NO_PHASE
        ids = (next(self._new_ids),) * 2
        for start, end, role, phase in features:
            self._table.extend(
                (*ids, offset + start, offset + end, record.strand, role, phase, STANDARD_CODE)
            )

    def build(self) -> tuple[Genes, Int64Array]:
        """Return the features in file order, and the IDs of the trans-spliced genes."""
        genes = Genes(*np.frombuffer(self._table, np.int64).reshape(-1, 8).T)
        root_ids = np.arange(next(self._new_ids))
        root_ids[list(self._parent_ids)] = list(self._parent_ids.values())
        genes.gene_ids[:] = root_ids[genes.gene_ids]
        return genes, root_ids[list(self._trans_spliced_ids)]


def read_genes(paths: Sequence[str], chromosomes: ChromosomeNames, lengths: Int64Array) -> Genes:
    """Read the genes of annotation files that lie on the alignment's chromosomes.

    Args:
        lengths: Each chromosome's declared length or, without one, its last aligned position.
    """
    builder = _GeneTableBuilder(chromosomes)
    for path in paths:
        builder.add_file(path)
    genes, trans_spliced_ids = builder.build()
    lengths, circular_ids = lengths.copy(), list(builder.circular_lengths)
    lengths[circular_ids] = list(builder.circular_lengths.values())
    is_circular = np.isin(np.arange(len(lengths)), circular_ids)
    genes = split_genes(genes, trans_spliced_ids, lengths, is_circular)
    genes = wrap_overhangs(genes, lengths, is_circular)
    sort_keys = (genes.roles, genes.starts, genes.transcript_ids)
    order = np.lexsort(sort_keys)
    # A file concatenated with itself, or with an overlapping file, repeats features.
    is_unique = np.any([np.diff(column[order], prepend=-1) != 0 for column in sort_keys], axis=0)
    return genes.select(order[is_unique & (genes.ends > genes.starts)[order]])
