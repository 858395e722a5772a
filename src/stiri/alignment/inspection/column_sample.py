"""A systematic sample of an alignment's columns, in all species, taken while it is read."""

import numpy as np

from stiri.alignment.readers.rows import RowBatch
from stiri.numeric.arrays import Int64Array, UInt8Array, compute_offsets, expand_intervals
from stiri.tile import ABSENT

MAX_SAMPLE_COLUMNS = 1 << 16
MAX_SAMPLE_BASES = 1 << 25

_BASE_CODES = np.full(256, ABSENT, np.uint8)
_BASE_CODES[list(b"ACGTacgt")] = [0, 1, 2, 3] * 2


class ColumnSample:
    """Samples every n-th column, doubling n whenever the sample would exceed its size limit."""

    def __init__(self) -> None:
        self._column_count, self._stride = 0, 1
        # (species, capacity). Column i holds column i * stride of the concatenated blocks.
        self._bases = np.empty((0, 0), np.uint8)

    def add_batch(
        self,
        batch: RowBatch,
        single_copy_rows: Int64Array,
        species_ids: Int64Array,
        reference_id: int,
        species_count: int,
    ) -> None:
        """Sample the columns of a batch.

        Args:
            single_copy_rows: The indices of the rows whose species occurs once in their block.
            species_ids: The species of each row of the batch.
            species_count: The number of species seen so far.
        """
        rows = batch.rows
        reference_rows = single_copy_rows[species_ids[single_copy_rows] == reference_id]
        widths = rows["width"][reference_rows]
        first_column = self._column_count
        block_starts = first_column + compute_offsets(widths)
        self._column_count += int(widths.sum())
        self._update_capacity(species_count)

        first_sampled = first_column + -first_column % self._stride
        columns = np.arange(first_sampled, self._column_count, self._stride)
        block_indices = block_starts.searchsorted(columns, side="right") - 1
        # Expand each sampled column to the single-copy rows of its block.
        row_block_ids = rows["block_id"][single_copy_rows]
        column_block_ids = rows["block_id"][reference_rows[block_indices]]
        first_rows = row_block_ids.searchsorted(column_block_ids)
        depths = row_block_ids.searchsorted(column_block_ids, side="right") - first_rows
        row_indices = single_copy_rows[expand_intervals(first_rows, depths)]
        # Widths are not validated here, so a row that is too short yields its line terminator.
        offsets = rows["text_start"][row_indices] + np.minimum(
            (columns - block_starts[block_indices]).repeat(depths), rows["width"][row_indices]
        )
        sample_indices = (columns // self._stride).repeat(depths)
        self._bases[species_ids[row_indices], sample_indices] = _BASE_CODES[batch.text[offsets]]

    def _update_capacity(self, species_count: int) -> None:
        """Add rows for new species, and thin the sample until it can span all columns so far."""
        retained, capacity = self._bases, min(MAX_SAMPLE_COLUMNS, MAX_SAMPLE_BASES // species_count)
        while self._column_count > self._stride * capacity:
            self._stride, retained = 2 * self._stride, retained[:, ::2]
        if retained.shape != (species_count, capacity):
            self._bases = np.full((species_count, capacity), ABSENT, np.uint8)
            self._bases[: len(retained), : retained.shape[1]] = retained[:, :capacity]

    def select_columns(self, reference_id: int) -> UInt8Array:
        """Return the base codes, (species, columns), where the reference has A, C, G or T.

        A gap, an ambiguity code, and a species with several rows in the block are ABSENT.
        """
        return self._bases.compress(self._bases[reference_id] != ABSENT, axis=1)
