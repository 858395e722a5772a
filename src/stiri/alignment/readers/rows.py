"""The output of every reader: batches of alignment rows, as records that point into a text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stiri.alignment.readers.buffer import PADDING_BYTES, decode_text
from stiri.errors import InputError
from stiri.files import streams
from stiri.numeric.arrays import RecordArray, UInt8Array, create_record_dtype

ROW_DTYPE = create_record_dtype(
    # Set by the reader.
    "block_id",  # equal for the rows of one block, and increasing within a batch
    "species_index",  # in `RowFilter.species`
    "line_number",  # 1-based; 0 if unknown
    "source_start",  # `species.chromosome` is text[source_start:source_end]
    "source_end",
    "text_start",  # the aligned sequence is text[text_start : text_start + width]
    "width",
    "start",  # the first base's 0-based forward position p, or -p - 1 on the minus strand
    "size",  # the declared number of bases; -1 if the line cannot be parsed
    "strand",  # 1, -1, or 0 if unknown
    "source_length",  # the length of the chromosome; 0 if unknown
    # Set by `row_kernels.hash_sources`.
    "source_hash",
    "genome_end",  # where a longer genome name may end, such as `B.alt` in `B.alt.chr1`; or 0
    "genome_hash",  # the hash of that name; or 0
    # Set by `row_kernels.validate_rows`.
    "dot_base_count",  # the dots that stand for a base and not for a gap
    "error_code",
    # Set while a shard is written.
    "chromosome_id",  # numbered within one file; for the reference's rows only
    "diagonal",  # a hash of source and strand, plus the row's position minus the reference's
)

AMBIGUOUS_REFERENCE_MESSAGE = (
    "the blocks start with different species, so the reference is unclear. "
    "Specify it with --reference, or `reference` in a config."
)
TRUNCATED_BLOCK_MESSAGE = "the file is truncated within a block. Download or copy it again."


def create_dot_notation_error(file_name: str, species: str) -> InputError:
    return InputError(
        f"{file_name}: {species!r} has more dots than bases, and they may mean `same as the first "
        "row`. Write the bases explicitly, with N for a missing base and - for a gap."
    )


def count_bases(sequence: bytes) -> int:
    codes = np.frombuffer(sequence, np.uint8)
    return len(codes) - sum(
        int(np.count_nonzero(codes == gap)) for gap in b"-.~" if gap in sequence
    )


@dataclass(frozen=True)
class RowBatch:
    """The requested rows of complete blocks, valid until the reader yields its next batch.

    Attributes:
        rows: Records of ROW_DTYPE, in file order.
        text: The bytes that the records point into, followed by PADDING_BYTES of padding.
    """

    rows: RecordArray
    text: UInt8Array

    def get_source(self, row_index: int, end_field: str = "source_end") -> str:
        """Return the source of a row, or its prefix up to the offset in `end_field`."""
        row = self.rows[row_index]
        return decode_text(self.text[row["source_start"] : row[end_field]].tobytes())


class RowHeader(NamedTuple):
    """A row without its sequence. The fields after `source` are those of ROW_DTYPE."""

    source: str
    species_index: int
    line_number: int
    start: int
    size: int
    strand: int = 1
    source_length: int = 0


# The requested rows of a block, with their aligned sequences.
type Block = Iterable[tuple[RowHeader, bytes]]


def build_batches(blocks: Iterable[Block]) -> Iterator[RowBatch]:
    """Group blocks into batches, for the formats in which a row is not one line of the file."""
    records: list[tuple[object, ...]] = []
    text = bytearray()
    for block_id, block in enumerate(blocks):
        for (source, *header_values), sequence in block:
            source_start = len(text)
            text += source.encode(errors="replace")
            records.append(
                (block_id, source_start, len(text), len(text), len(sequence), *header_values)
            )
            text += sequence
        if len(text) > streams.READ_BATCH_SIZE:
            yield _create_batch(records, text)
            records, text = [], bytearray()
    yield _create_batch(records, text)


def _create_batch(records: list[tuple[object, ...]], text: bytearray) -> RowBatch:
    rows = np.zeros(len(records), ROW_DTYPE)
    rows[
        ["block_id", "source_start", "source_end", "text_start", "width", *RowHeader._fields[1:]]
    ] = records
    text += bytes(PADDING_BYTES)
    return RowBatch(rows, np.frombuffer(text, np.uint8))
