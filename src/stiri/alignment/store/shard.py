"""Scanning one alignment file into a shard, in a single pass.

A shard is one file that contains, in order: the chunks, their index, the totals of each reference
chromosome, the metadata as JSON, and the length of that JSON as 8 little-endian bytes.

An edit to any module that this one imports makes the workflow rescan every alignment, so it must
not import the annotation readers, the merge or the store.
"""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from stiri.alignment.readers.detection import AlignmentSource, open_source
from stiri.alignment.readers.names import RowFilter, extract_chromosome, infer_species
from stiri.alignment.readers.rows import RowBatch, create_dot_notation_error
from stiri.alignment.store import packing_kernels, row_kernels, segment_kernels
from stiri.alignment.store.chunks import CELL_BITS, write_chunk
from stiri.alignment.store.segments import get_end_keys
from stiri.config.parsing import MAX_POSITION
from stiri.config.selection import SiteSelection
from stiri.errors import InputError
from stiri.files.atomic import write_atomically
from stiri.files.streams import FilePath
from stiri.numeric.arrays import BoolArray, Int64Array, find_run_starts
from stiri.numeric.bits import WORD_BITS

MAX_CHROMOSOMES = 2_000_000
# A species with more distinct genome names than this has separators in its chromosomes' names.
MAX_GENOMES = 10
COLUMN_BATCH_SIZE = 1 << 11
MAX_CHUNK_WORDS = (1 << segment_kernels.CHUNK_BITS) // WORD_BITS
MAX_CHUNK_RUNS = 1 << 15

# The columns of the chromosome totals: the highest aligned end position, the declared length, the
# aligned reference bases, and those of them that lie in skipped blocks.
ALIGNED_END, DECLARED_LENGTH, BASE_COUNT, MALFORMED_BASE_COUNT = range(4)
TOTALS_FIELD_COUNT = 4

_SKIP_HINT = "--skip-malformed (skip_malformed in a config) skips such blocks and counts them."
_DAMAGE_HINT = f"The file is truncated, edited or damaged. {_SKIP_HINT}"
_ROW_ERROR_TEMPLATES = {
    row_kernels.UNPARSABLE: "is truncated or malformed. Expected `s source start size strand "
    f"length text`, with non-negative integers and the strand + or -. {_SKIP_HINT}",
    row_kernels.WRONG_SIZE: "declares size {size:,} but has {base_count:,} bases. " + _DAMAGE_HINT,
    row_kernels.WRONG_WIDTH: "has {width:,} columns, but an earlier row of its block has "
    "{previous_width:,}. " + _DAMAGE_HINT,
    row_kernels.NO_STRAND: "has no strand, so it cannot be the reference. Choose another species.",
    row_kernels.PAST_SOURCE_END: "extends past the end of its sequence: start + size exceeds the "
    f"declared length. {_SKIP_HINT}",
    row_kernels.PAST_MAX_POSITION: f"extends past the maximum position, {MAX_POSITION:,}.",
}


@dataclass(frozen=True)
class ShardMetadata:
    """Describes the content of a shard.

    Attributes:
        file_name: The alignment's name in messages.
        scan_digest: The `scan_digest` of the SiteSelection with which it was scanned.
        reference: The reference species; None if none was given and the alignment has no blocks.
        genomes_by_species: For each requested species that has rows, the genome names that matched
            it, such as `B` and `B.alt`. The list is truncated once it is longer than MAX_GENOMES.
        other_species: A sample of the species that were not requested.
        chromosomes: The reference's chromosomes, in the order of their IDs.
        has_coordinates: Whether the format has coordinates.
        is_concatenated: Whether the reference is one sequence, with its contigs end to end.
        is_simulated: Whether the alignment is marked as simulated.
        skipped_block_count: The number of malformed blocks that were skipped.
        index_length: The number of rows in the index.
    """

    file_name: str
    scan_digest: str
    reference: str | None
    genomes_by_species: dict[str, list[str]]
    other_species: list[str]
    chromosomes: list[str]
    has_coordinates: bool
    is_concatenated: bool
    is_simulated: bool
    skipped_block_count: int
    index_length: int


def scan_file(path: FilePath, selection: SiteSelection, shard_path: FilePath) -> str:
    """Scan an alignment file (`-` for standard input), and write its shard atomically.

    Only the options that `selection.to_scan_selection()` retains have any effect.

    Returns:
        The hexadecimal SHA-256 of the file as stored, before decompression.
    """
    digest = hashlib.sha256()
    with (
        write_atomically(Path(shard_path)) as temporary_path,
        temporary_path.open("wb") as stream,
        open_source(path, selection.fasta_chrom, selection.fasta_offset, digest.update) as source,
    ):
        write_shard(source, selection, stream)
    return digest.hexdigest()


def write_shard(source: AlignmentSource, selection: SiteSelection, stream: IO[bytes]) -> None:
    writer = _ShardWriter(source, selection, stream)
    for batch in source.read_batches(writer.row_filter):
        if len(batch.rows):
            writer.add_batch(batch)
    writer.flush_chunk()
    writer.write_footer()


def read_shard(path: FilePath) -> tuple[ShardMetadata, Int64Array, Int64Array]:
    """Read the footer of a shard.

    Returns:
        The metadata; the index, whose rows are (cell, the chunk's offset in the file, columns);
        and the totals, with one row per chromosome.
    """
    with Path(path).open("rb") as stream:
        json_end = stream.seek(-8, os.SEEK_END)
        json_start = stream.seek(json_end - int.from_bytes(stream.read(), "little"))
        metadata = ShardMetadata(**json.loads(stream.read(json_end - json_start)))
        index = np.empty((metadata.index_length, 3), np.int64)
        chromosome_totals = np.empty((len(metadata.chromosomes), TOTALS_FIELD_COUNT), np.int64)
        stream.seek(json_start - chromosome_totals.nbytes - index.nbytes)
        stream.readinto(index)  # type: ignore[arg-type]
        stream.readinto(chromosome_totals)  # type: ignore[arg-type]
    return metadata, index, chromosome_totals


def check_chromosome_count(count: int) -> None:
    if count > MAX_CHROMOSOMES:
        raise InputError(
            f"The reference has over {MAX_CHROMOSOMES:,} sequences. Choose a better assembled "
            "species as the reference, or remove the shortest scaffolds from the alignment."
        )


def _resolve_reference(source: AlignmentSource, selection: SiteSelection) -> str | None:
    """Return `selection.reference`, or else the species of the first row, if there is one."""
    if selection.reference is not None or source.first_source is None:
        return selection.reference
    if (species_index := RowFilter(selection.species).match_species(source.first_source)) >= 0:
        return selection.species[species_index]
    if source.is_concatenated:
        return source.first_source
    # Without coordinates, a name has no chromosome part, so the header's first word is the species.
    first_word = next(iter(source.first_source.split()), "")
    return infer_species(source.first_source) if source.chrom is None else first_word


class _ShardWriter:
    """Validates batches of rows, packs them into chunks, and writes the shard.

    Attributes:
        row_filter: Requests the selected species, followed by the reference if it is not selected.
    """

    def __init__(
        self, source: AlignmentSource, selection: SiteSelection, stream: IO[bytes]
    ) -> None:
        self._source, self._selection, self._stream = source, selection, stream
        self._reference = _resolve_reference(source, selection)
        species = tuple(
            dict.fromkeys((*selection.species, self._reference or selection.species[0]))
        )
        self._reference_index = species.index(self._reference or species[0])
        must_lead_blocks = selection.reference is None and source.is_reference_first
        self.row_filter = RowFilter(
            species,
            leading_species_index=self._reference_index if must_lead_blocks else -1,
            keep_first=selection.duplicates == "first",
            skip_malformed=selection.skip_malformed,
        )
        self._name_lengths = np.array([len(name.encode(errors="replace")) for name in species])
        self._species_totals = np.zeros(len(species), row_kernels.SPECIES_TOTALS_DTYPE)
        self._genome_names: list[set[str]] = [set() for _ in species]
        self._chromosome_ids: dict[str, int] = {}
        self._chromosome_totals = np.zeros((0, TOTALS_FIELD_COUNT), np.int64)
        self._chunk_indexes: list[Int64Array] = []
        self._skipped_block_count = 0
        track_count = len(selection.species) + 1
        self._chunk = packing_kernels.ChunkBuffers(
            planes=np.zeros((track_count, MAX_CHUNK_WORDS, 2), np.uint64),
            runs=np.empty((track_count, MAX_CHUNK_RUNS), np.int64),
            run_counts=np.zeros(track_count, np.int64),
            segments=np.empty((MAX_CHUNK_RUNS, segment_kernels.SEGMENT_FIELDS), np.int64),
        )
        self._state = np.zeros(1, packing_kernels.PACKING_STATE_DTYPE)[0]

    def add_batch(self, batch: RowBatch) -> None:
        """Pack a batch, writing each chunk that it fills."""
        is_retained = self._validate_batch(batch)
        self._record_chromosomes(batch, is_retained)
        self._record_genome_names(batch)
        row_kernels.merge_split_rows(batch.text, batch.rows, len(self._name_lengths), is_retained)
        rows = batch.rows if is_retained.all() else batch.rows.compress(is_retained)
        while not packing_kernels.pack_blocks(
            batch.text,
            rows,
            self._reference_index,
            self.row_filter.keep_first,
            self._selection.drop_soft_masked,
            COLUMN_BATCH_SIZE,
            self._chunk,
            self._state,
        ):
            self.flush_chunk()

    def flush_chunk(self) -> None:
        """Write and index the current chunk, unless it is empty, and reset its buffers."""
        chunk, column_count = self._chunk, self._state["column_count"]
        if not column_count:
            return
        segments = chunk.segments[: self._state["segment_count"]]
        segments[:, segment_kernels.DIAGONAL :] = 0
        # A segment touches at most two cells. Half of its length counts for the cell of each end.
        boundary_keys = np.concatenate(
            [segments[:, segment_kernels.KEY], get_end_keys(segments) - 1]
        )
        cells, cell_indices = np.unique(boundary_keys >> CELL_BITS, return_inverse=True)
        lengths = np.tile(segments[:, segment_kernels.LENGTH], 2)
        cell_column_counts = np.bincount(cell_indices, lengths).astype(np.int64) // 2
        self._chunk_indexes.append(
            np.column_stack([cells, np.full_like(cells, self._stream.tell()), cell_column_counts])
        )

        # A sentinel after each track's last run marks where that run ends.
        chunk.runs[np.arange(len(chunk.runs)), chunk.run_counts] = column_count
        runs = [chunk.runs[track, : count + 1] for track, count in enumerate(chunk.run_counts)]
        planes = chunk.planes[:, : column_count // WORD_BITS + 2]
        write_chunk(segments, runs, planes, self._stream)
        planes[:] = chunk.run_counts[:] = 0
        self._state["column_count"] = self._state["segment_count"] = 0

    def write_footer(self) -> None:
        """Check the totals of each species, and write everything that follows the chunks."""
        genomes_by_species = {}
        for species, totals, genome_names in zip(
            self.row_filter.species, self._species_totals, self._genome_names, strict=True
        ):
            if 2 * totals["dot_base_count"] > totals["base_count"]:
                raise create_dot_notation_error(self._source.name, species)
            if totals["row_count"]:
                exact_names = [species] if totals["exact_name_row_count"] else []
                genomes_by_species[species] = exact_names + sorted(genome_names)
        metadata = ShardMetadata(
            file_name=self._source.name,
            scan_digest=self._selection.scan_digest,
            reference=self._reference,
            genomes_by_species=genomes_by_species,
            other_species=sorted(self.row_filter.other_species),
            chromosomes=list(self._chromosome_ids),
            has_coordinates=self._source.chrom is None,
            is_concatenated=self._source.is_concatenated,
            is_simulated=self._source.is_simulated,
            skipped_block_count=self._skipped_block_count,
            index_length=sum(map(len, self._chunk_indexes)),
        )
        encoded = json.dumps(vars(metadata)).encode()
        self._stream.writelines(index.data for index in self._chunk_indexes)
        self._stream.write(self._chromosome_totals.tobytes())
        self._stream.write(encoded + len(encoded).to_bytes(8, "little"))

    def _validate_batch(self, batch: RowBatch) -> BoolArray:
        """Return the mask of the rows in valid blocks. Without `skip_malformed`, all must be."""
        rows = batch.rows
        row_kernels.hash_sources(batch.text, rows, self._name_lengths)
        row_kernels.validate_rows(
            batch.text, rows, self._reference_index, MAX_POSITION, self._species_totals
        )
        invalid_indices = np.flatnonzero(rows["error_code"])
        if not len(invalid_indices):
            return np.ones(len(rows), np.bool_)
        if not self._selection.skip_malformed:
            raise self._create_row_error(batch, invalid_indices[0])
        invalid_block_ids = np.unique(rows["block_id"][invalid_indices])
        self._skipped_block_count += len(invalid_block_ids)
        return ~np.isin(rows["block_id"], invalid_block_ids)

    def _create_row_error(self, batch: RowBatch, row_index: int) -> InputError:
        row, name = batch.rows[row_index], self._source.name
        problem = _ROW_ERROR_TEMPLATES[row["error_code"]].format(
            size=row["size"],
            base_count=row["size"] - row["dot_base_count"],
            width=row["width"],
            previous_width=batch.rows[row_index - 1]["width"],
        )
        location = f"{name}, line {row['line_number']}" if row["line_number"] else name
        return InputError(f"{location}: the row of {batch.get_source(row_index)} {problem}")

    def _record_chromosomes(self, batch: RowBatch, is_in_valid_block: BoolArray) -> None:
        """Set `chromosome_id` in the reference's rows, and add them to the chromosome totals."""
        rows, known_ids = batch.rows, self._chromosome_ids
        indices = np.flatnonzero(
            (rows["species_index"] == self._reference_index) & (rows["size"] >= 0)
        )
        # Consecutive rows mostly share a source, so one name is decoded per run.
        run_starts = find_run_starts(rows["source_hash"][indices])
        reference = self.row_filter.species[self._reference_index]
        run_ids = [
            known_ids.setdefault(extract_chromosome(source, reference), len(known_ids))
            for source in map(batch.get_source, indices[run_starts].tolist())
        ]
        check_chromosome_count(len(known_ids))
        # This appends zeros in place, which is safe because no view of the array outlives a batch.
        self._chromosome_totals.resize((len(known_ids), TOTALS_FIELD_COUNT), refcheck=False)
        ids = np.array(run_ids, np.int64).repeat(np.diff(run_starts, append=len(indices)))
        rows["chromosome_id"][indices] = ids
        starts, sizes, lengths = (
            rows[name][indices] for name in ("start", "size", "source_length")
        )
        totals, is_valid = self._chromosome_totals, is_in_valid_block[indices]
        ends = np.maximum(starts + sizes, -starts)  # on the forward strand
        np.maximum.at(totals[:, ALIGNED_END], ids, np.where(is_valid, ends, 0))
        np.maximum.at(totals[:, DECLARED_LENGTH], ids, np.where(is_valid, lengths, 0))
        np.add.at(totals[:, BASE_COUNT], ids, sizes)
        np.add.at(totals[:, MALFORMED_BASE_COUNT], ids, np.where(is_valid, 0, sizes))

    def _record_genome_names(self, batch: RowBatch) -> None:
        """Collect names such as `B.alt` in `B.alt.chr1`, which may be a genome other than `B`."""
        indices = np.flatnonzero(batch.rows["genome_hash"])
        _, first_occurrences = np.unique(batch.rows["genome_hash"][indices], return_index=True)
        for row_index in indices[first_occurrences].tolist():
            names = self._genome_names[batch.rows["species_index"][row_index]]
            if len(names) <= MAX_GENOMES:
                names.add(batch.get_source(row_index, "genome_end"))
