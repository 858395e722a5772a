"""Opening an alignment: detecting its format from its content, and selecting the reader."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from stiri.alignment.readers import bigmaf, clustal_stockholm, emf, fasta, maf, nexus, phylip, xmfa
from stiri.alignment.readers.buffer import TextBuffer, decode_text
from stiri.alignment.readers.names import RowFilter, strip_file_suffixes
from stiri.alignment.readers.rows import RowBatch, build_batches
from stiri.errors import InputError
from stiri.files import streams

# The header comment that identifies a simulated alignment, even after it is copied or renamed.
SIMULATED_MARK = b"# simulated by stiri"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# The formats that hold one matrix: the pattern that starts a file, and its reader.
_MATRIX_FORMATS = {
    "PHYLIP": (phylip.HEADER_PATTERN, phylip.read_phylip),
    "NEXUS": (nexus.HEADER_PATTERN, nexus.read_nexus),
    "Clustal": (clustal_stockholm.CLUSTAL_PATTERN, clustal_stockholm.read_clustal),
    "Stockholm": (clustal_stockholm.STOCKHOLM_PATTERN, clustal_stockholm.read_stockholm),
}
# Matches any file: its blank lines, comments and track lines, then the start of the next line.
_FILE_START = re.compile(
    rb"(?P<preamble>(?:\s|(?:[#;]|track\b|browser\b)[^\r\n]*+)*+)(?P<line>\S[^\r\n]{0,40}|)"
)
_MAX_PREAMBLE_BYTES = 1 << 26
_PAIRWISE_TEMPLATE = (
    "is a pairwise alignment in the {} format. Convert each pair to MAF with `{}`, and merge them "
    "with `multiz ab.maf ac.maf 1 > abc.maf`."
)
# The pattern that starts each unsupported format, and its error message.
_UNSUPPORTED_FORMATS = {
    rb"\x89HDF": "is HDF5, such as Cactus's HAL. Convert it with `hal2maf in.hal out.maf "
    "--refGenome NAME --noAncestors`, or cactus-hal2maf.",
    rb"#taf": "is TAF. Convert it with `taffy view -i in.taf -m > out.maf`.",
    rb"chain\s": _PAIRWISE_TEMPLATE.format("chain", "chainToAxt` and `axtToMaf"),
    rb"\d+ \S+ \d+ \d+ \S+ \d+ \d+ [+-]": _PAIRWISE_TEMPLATE.format("axt", "axtToMaf"),
    rb"\S+(\t\d+){3}\t[+-]\t\S+(\t\d+){5}": _PAIRWISE_TEMPLATE.format("PAF", "wgatools paf2maf"),
    rb"(?i)#mega": "is in MEGA's format. Export it from MEGA as FASTA.",
    rb"(?s)(!!NA_MULT|PileUp|.{0,200}\bMSF: )": "is GCG's MSF. Convert it with `seqret -osformat "
    "fasta`.",
    rb"##fileformat=VCF": "is VCF, which lists only variable sites. Give a full alignment.",
    rb"\xff\xfe|\xfe\xff": "is encoded as UTF-16. Save it as UTF-8 or ASCII.",
    rb"<": "is a web page, not an alignment. Its download probably failed.",
    rb"Hugo_Symbol": "is a table of mutations (Mutation Annotation Format), not an alignment.",
    rb"\Z": "is empty, or contains only comments. Download or generate it again.",
}


@dataclass(frozen=True)
class AlignmentSource:
    """An open alignment, which can be read once.

    Attributes:
        name: Its name in messages.
        first_source: The name of its first row, or None if it has no rows.
        read_batches: Yields the rows that pass a filter.
        chrom: The chromosome assigned to a format without coordinates; None for other formats.
        is_reference_first: Whether the format puts the reference first in each block.
        is_concatenated: Whether a row's source is a whole genome, with its contigs end to end.
        is_simulated: Whether its header contains SIMULATED_MARK.
    """

    name: str
    first_source: str | None
    read_batches: Callable[[RowFilter], Iterator[RowBatch]]
    chrom: str | None = None
    is_reference_first: bool = True
    is_concatenated: bool = False
    is_simulated: bool = False


def create_sequence_source(
    sequences: fasta.Sequences, chrom: str | None, offset: int, name: str = "The alignment"
) -> AlignmentSource:
    """Wrap (name, aligned sequence) pairs as an alignment that starts at `offset` on `chrom`."""
    first_source = str(sequences[0][0]) if sequences else None
    tokens = fasta.iter_sequence_tokens(sequences)
    return _create_fasta_source(name, first_source, tokens, chrom or "alignment", offset)


def _create_fasta_source(
    name: str, first_source: str | None, tokens: fasta.Tokens, chrom: str, offset: int
) -> AlignmentSource:
    return AlignmentSource(
        name,
        first_source,
        lambda row_filter: build_batches(
            fasta.iter_blocks(tokens, name, row_filter, chrom, offset)
        ),
        chrom,
    )


@contextmanager
def open_source(
    path: streams.FilePath,
    chrom: str | None = None,
    offset: int = 0,
    on_raw_bytes: Callable[[bytes], object] | None = None,
) -> Iterator[AlignmentSource]:
    """Open an alignment file, or standard input for `-`.

    Args:
        chrom: The chromosome of a format without coordinates; by default the file's stem.
        offset: The 0-based position of the first base in such a format.
        on_raw_bytes: Called with each block of the file as it is read, before decompression.
    """
    name = streams.get_display_name(path)
    chrom = chrom or ("stdin" if path == "-" else strip_file_suffixes(Path(path).name))
    with (
        streams.open_input(path, on_raw_bytes=on_raw_bytes) as stream,
        streams.show_progress(name) as on_read,
    ):
        buffer = TextBuffer(stream, name, on_read)
        if buffer.data[: len(bigmaf.BIGBED_MAGIC)] == bigmaf.BIGBED_MAGIC:
            # Biopython reopens the file to seek in it, but `on_raw_bytes` must see every byte.
            while stream.read(streams.READ_BATCH_SIZE):
                pass
            maf_stream = streams.IteratorStream(bigmaf.iter_maf_blocks(path, name))
            buffer = TextBuffer(io.BufferedReader(maf_stream), name, on_read)
        if buffer.data[: len(_BYTE_ORDER_MARK)] == _BYTE_ORDER_MARK:
            buffer.discard(0, len(_BYTE_ORDER_MARK))
        yield _detect_format(buffer, chrom, offset)


def _detect_format(buffer: TextBuffer, chrom: str, offset: int) -> AlignmentSource:
    """Return a source with the reader for the buffer's content, or raise InputError."""
    name, file_start = buffer.name, _read_until_match(buffer, _FILE_START)
    assert file_start
    preamble, first_line = file_start.group("preamble", "line")
    head = buffer.data[: min(buffer.size, len(preamble) + 1000)]
    for format_name, (header_pattern, read_matrix) in _MATRIX_FORMATS.items():
        if header_pattern.match(head):
            buffer.read_to_end(format_name)
            sequences = [(row.name, row.sequence) for row in read_matrix(buffer)]
            return create_sequence_source(sequences, chrom, offset, name)
    if xmfa.HEADER_PATTERN.match(first_line):
        buffer.read_to_end("XMFA")
        reader = xmfa.XmfaReader(buffer)
        return AlignmentSource(
            name,
            next(iter(reader.genome_names.values())),
            lambda row_filter: build_batches(reader.iter_blocks(row_filter)),
            is_reference_first=False,
            is_concatenated=True,
        )
    if first_line.startswith(b">"):
        buffer.discard(0, len(preamble))
        first_source = _find_source(buffer, fasta.SOURCE_PATTERN)
        return _create_fasta_source(
            name, first_source, fasta.iter_file_tokens(buffer), chrom, offset
        )
    if re.match(rb"[as](\s|#|$)", first_line) or (not first_line and b"##maf" in preamble):
        return AlignmentSource(
            name,
            _find_source(buffer, maf.SOURCE_PATTERN),
            lambda row_filter: maf.read_batches(buffer, row_filter),
            is_simulated=SIMULATED_MARK in preamble,
        )
    if re.match(rb"(SEQ|COMP)\s", first_line) or b"##FORMAT" in preamble:
        return AlignmentSource(
            name,
            _find_source(buffer, emf.SOURCE_PATTERN),
            lambda row_filter: build_batches(emf.iter_blocks(buffer, row_filter)),
        )
    for pattern, message in _UNSUPPORTED_FORMATS.items():
        if re.match(pattern, head.lstrip()) or re.match(pattern, head[len(preamble) :]):
            raise InputError(f"{name} {message}")
    raise InputError(
        f"{name} is not MAF, EMF, aligned FASTA or another supported alignment format: it starts "
        f"with {decode_text(first_line)!r}."
    )


def _find_source(buffer: TextBuffer, pattern: re.Pattern[bytes]) -> str | None:
    """Return the name of the first row, which group 1 of `pattern` captures, or None."""
    return decode_text(match[1]).strip() if (match := _read_until_match(buffer, pattern)) else None


def _read_until_match(buffer: TextBuffer, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
    """Return the first match in the file, reading until more input could not extend it."""
    while True:
        match = pattern.search(buffer.data, 0, buffer.size)
        if buffer.is_at_eof or (match and match.end() < buffer.size):
            return match
        if buffer.size > _MAX_PREAMBLE_BYTES:
            raise InputError(
                f"{buffer.name} has no sequence in its first {buffer.size >> 20} MB, so it is not "
                "an alignment."
            )
        buffer.read_batch()
