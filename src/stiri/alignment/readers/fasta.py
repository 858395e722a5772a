"""The reader of aligned FASTA, and of aligned sequences that are already in memory."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np

from stiri.alignment.readers import text_kernels, variable_sites
from stiri.alignment.readers.buffer import PADDING_BYTES, TextBuffer, decode_text
from stiri.alignment.readers.names import RANGE_SUFFIX, RowFilter
from stiri.alignment.readers.rows import Block, RowHeader, count_bases, create_dot_notation_error
from stiri.errors import InputError
from stiri.files import streams
from stiri.numeric.arrays import UInt8Array

SOURCE_PATTERN = re.compile(rb">[ \t]*([^\r\n]*)[\r\n]")

_IGNORED_BYTES = b" \t\r\n\xef\xbb\xbf"  # whitespace and the byte-order mark
_SEQUENCE_CHARACTERS = b"ACGTNRYSWKMBDHVXacgtnryswkmbdhvx?*-."
_TRANSLATION = np.full(256, text_kernels.INVALID_BYTE, np.uint8)
_TRANSLATION[list(_IGNORED_BYTES)] = text_kernels.IGNORED_BYTE
_TRANSLATION[list(_SEQUENCE_CHARACTERS + b"Uu~")] = list(_SEQUENCE_CHARACTERS + b"Tt-")

# A str is the header that starts a record. An array is a fragment of the current record's sequence,
# followed by PADDING_BYTES of padding.
type Tokens = Iterable[str | UInt8Array]
# Names with their aligned sequences.
type Sequences = Sequence[tuple[str, str | bytearray]]


@dataclass
class _FastaRecord:
    header: str
    species_index: int
    width: int = 0
    base_count: int = 0
    dot_count: int = 0

    def add_fragment(self, fragment: UInt8Array, file_name: str) -> UInt8Array:
        """Update the counts with a fragment of the sequence, and return it normalised."""
        output = np.empty_like(fragment)
        offset, column_count, dash_count, dot_count = text_kernels.normalise_fasta_text(
            fragment, _TRANSLATION, output
        )
        self.width += column_count
        self.base_count += column_count - dash_count - dot_count
        self.dot_count += dot_count
        if offset < len(fragment) - PADDING_BYTES:
            raise InputError(
                f"{file_name}: the sequence {self.header!r} has "
                f"{decode_text(bytes([fragment[offset]]))!r} in column {self.width + 1:,}, which "
                "is neither a DNA code nor a gap."
            )
        return output[:column_count]


def iter_file_tokens(buffer: TextBuffer) -> Tokens:
    offset = 0
    while True:
        header_start = buffer.data.find(b">", offset, buffer.size)
        stop = buffer.size if header_start < 0 else header_start
        if buffer.data.find(b"=", offset, stop) >= 0:
            raise InputError(
                f"{buffer.name} has `=` among its sequences, so it seems to be XMFA whose headers "
                "lack the genome's number and range (`> 1:51-150 +`), like ClonalFrame's. Split "
                "it into a FASTA file for each block, and give all of those: "
                """awk '/^=/ {close(f); n++; next} {f = "block" n + 0 ".fa"; print > f}' FILE"""
            )
        if stop > offset:
            yield buffer.text[offset : stop + PADDING_BYTES]
        if header := SOURCE_PATTERN.match(buffer.data, stop, buffer.size):
            yield decode_text(header[1]).strip()
            offset = header.end()
        elif buffer.is_at_eof:
            return
        else:
            buffer.discard(0, stop)
            buffer.read_batch()
            offset = 0


def iter_sequence_tokens(sequences: Sequences) -> Tokens:
    for name, sequence in sequences:
        yield str(name)
        for start in range(0, len(sequence), streams.READ_BATCH_SIZE):
            fragment = sequence[start : start + streams.READ_BATCH_SIZE]
            encoded = fragment.encode() if isinstance(fragment, str) else fragment
            yield np.frombuffer(bytearray(encoded) + bytes(PADDING_BYTES), np.uint8)


def iter_blocks(
    tokens: Tokens, file_name: str, row_filter: RowFilter, chrom: str, offset: int
) -> Iterator[Block]:
    """Yield aligned sequences as consecutive blocks on `chrom`, from the position `offset`.

    The input has one sequence after another, whereas a block needs columns of all of them, so long
    sequences are spooled to disk.
    """
    with SpooledTemporaryFile(streams.READ_BATCH_SIZE) as spool:
        alleles = np.zeros(variable_sites.SAMPLE_COLUMN_COUNT, np.uint8)
        records = _store_records(_collect_alleles(tokens, alleles), file_name, row_filter, spool)
        if not records:
            return
        _validate_records(records, file_name)
        width = records[0].width
        if row_filter.species:
            variable_sites.require_invariant_sites(alleles[:width], file_name)
            names = [row_filter.species[record.species_index] for record in records]
        else:
            names = _derive_unique_names(records)
        headers = [
            RowHeader(f"{name}.{chrom}", record.species_index, line_number=0, start=offset, size=0)
            for record, name in zip(records, names, strict=True)
        ]
        block_width = streams.READ_BATCH_SIZE // len(records) + 1
        for first_column in range(0, width, block_width):
            sequences = []
            for spool_offset in range(first_column, len(records) * width, width):
                spool.seek(spool_offset)
                sequences.append(spool.read(min(block_width, width - first_column)))
            headers = [
                header._replace(start=header.start + header.size, size=count_bases(sequence))
                for header, sequence in zip(headers, sequences, strict=True)
            ]
            yield zip(headers, sequences, strict=True)


def _collect_alleles(tokens: Tokens, alleles: UInt8Array) -> Tokens:
    """Pass `tokens` through, adding the first columns of every record to the masks `alleles`."""
    remaining = alleles  # a view of the columns that the current record has not reached
    for token in tokens:
        if isinstance(token, str):
            remaining = alleles
        elif len(remaining):
            text = token[:-PADDING_BYTES][: 2 * len(alleles)].tobytes()
            masks = text.translate(variable_sites.ALLELE_MASKS, _IGNORED_BYTES)[: len(remaining)]
            remaining[: len(masks)] |= np.frombuffer(masks, np.uint8)
            remaining = remaining[len(masks) :]
        yield token


def _store_records(
    tokens: Tokens, file_name: str, row_filter: RowFilter, spool: IO[bytes]
) -> list[_FastaRecord]:
    """Return the requested records, and write their concatenated sequences to `spool`."""
    records: list[_FastaRecord] = []
    header_by_species: dict[int, str] = {}
    is_requested = False
    for token in tokens:
        if isinstance(token, str):
            species_index = row_filter.match_species(token)
            is_duplicate = species_index >= 0 and species_index in header_by_species
            if is_duplicate and not row_filter.keep_first:
                raise InputError(
                    f"{file_name} has several sequences of {row_filter.species[species_index]!r}: "
                    f"{header_by_species[species_index]!r} and {token!r}. If they are different "
                    "species, give their longer names, with _ for a space. If not, keep one "
                    "alignment per file, or set duplicates to `first`."
                )
            if is_requested := (species_index >= 0 and not is_duplicate) or not row_filter.species:
                records.append(_FastaRecord(token, species_index))
                header_by_species[species_index] = token
        elif is_requested:
            spool.write(records[-1].add_fragment(token, file_name).data)
    return records


def _derive_unique_names(records: list[_FastaRecord]) -> list[str]:
    """Name the records by the fewest leading words that distinguish their headers."""
    headers = [tuple(record.header.split()) for record in records]
    names = [RANGE_SUFFIX.sub("", "".join(header[:1])) for header in headers]
    if len(set(names)) == len(set(headers)):
        return names
    for word_count in range(1, max(map(len, headers)) + 1):
        names = ["_".join(header[:word_count]) for header in headers]
        if len(set(names)) == len(set(headers)):
            return names
    return [""] * len(records)


def _validate_records(records: list[_FastaRecord], file_name: str) -> None:
    for record in records:
        if record.width != records[0].width:
            raise InputError(
                f"{file_name}: {records[0].header!r} has {records[0].width:,} columns and "
                f"{record.header!r} has {record.width:,}. The sequences are not aligned, or the "
                "file is truncated."
            )
        if not record.width:
            raise InputError(f"{file_name}: the sequence {record.header!r} is empty.")
        if record.dot_count > record.base_count:
            raise create_dot_notation_error(file_name, record.header)
