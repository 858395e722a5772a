"""The tables of `stiri inspect`: an alignment's species, their divergence and their coverage."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from stiri.alignment.inspection.column_sample import ColumnSample
from stiri.alignment.inspection.similarity import count_matches, count_pairs
from stiri.alignment.readers.detection import AlignmentSource, open_source
from stiri.alignment.readers.names import (
    MISSING_SPECIES_PREFIX_MESSAGE,
    RowFilter,
    extract_chromosome,
    infer_species,
    is_chromosome_name,
)
from stiri.alignment.readers.rows import RowBatch
from stiri.alignment.store.row_kernels import hash_sources
from stiri.alignment.store.shard import MAX_GENOMES
from stiri.errors import InputError, format_suggestion, format_truncated_list
from stiri.files.streams import FilePath, get_display_name
from stiri.numeric.arrays import Int64Array, create_record_dtype, find_run_starts
from stiri.tile import ABSENT

type Table = list[tuple[object, ...]]

# What extends a species' name to a longer genome name: `.alt` in `B.alt.chr1`.
_GENOME_SUFFIX = re.compile(r".+?(?=[.#|][A-Za-z])")
_MIN_SHARED_COLUMNS = 100
# The reconstructed ancestors of Cactus and of Ensembl.
_ANCESTOR_NAME = re.compile(r"Anc\d+|ancestral_sequences")

# The species table's columns of counts: distinct sources, aligned bases, and the blocks that
# contain the species, that start with it, and that contain it more than once.
_COUNT_COLUMNS = ["sequences", "bases", "blocks", "first_in", "duplicated_in"]
_DIVERGENCE_COLUMNS = ["differs", "aligned", "nearest", "differs_from_it", "shared_with_it"]
# `covered_bases` counts the reference's bases in the blocks that contain the species.
_SPECIES_TOTALS_DTYPE = create_record_dtype(*_COUNT_COLUMNS, "covered_bases")


class Inventory:
    """Reads alignments once, and summarises all of their species.

    Counts come from the rows' declared sizes, which are not validated. Divergence is estimated
    from a sample of columns.

    Attributes:
        reference: The species given, or else that of the first row.
        block_count: The number of blocks.
    """

    def __init__(self, paths: Sequence[FilePath], reference: str | None = None) -> None:
        self.reference, self.block_count = reference or "", 0
        self._species_ids: dict[str, int] = {}
        self._species_id_by_source_hash: dict[int, int] = {}
        self._species_totals = np.zeros(0, _SPECIES_TOTALS_DTYPE)
        self._genome_names: defaultdict[str, set[str]] = defaultdict(set)
        self._chromosome_totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._sample, self._has_species_names = ColumnSample(), False
        for path in paths:
            self._add_file(path)
        file_names = format_truncated_list(list(map(get_display_name, paths)), 3)
        if not self.block_count:
            raise InputError(f"There is no alignment block in {file_names}.")
        if self.reference not in self._species_ids:
            raise InputError(
                f"The reference {reference!r} is not in {file_names}. "
                + format_suggestion(self.reference, self._species_ids)
            )
        self._bases = self._sample.select_columns(self._species_ids[self.reference])
        # For each pair of species: the sampled columns in which both have a base, and differ.
        self._shared_counts = count_pairs(self._bases != ABSENT)
        self._mismatch_counts = self._shared_counts - count_matches(self._bases)

    def _add_file(self, path: FilePath) -> None:
        with open_source(path) as source:
            for batch_index, batch in enumerate(source.read_batches(RowFilter())):
                parsed_rows = batch.rows.compress(batch.rows["size"] >= 0)
                # A format without coordinates is one block, which later batches only continue.
                block_weight = 0 if source.chrom and batch_index > 0 else 1
                if len(parsed_rows):
                    self._add_batch(RowBatch(parsed_rows, batch.text), source, block_weight)

    def _register_source(self, source: str, alignment: AlignmentSource) -> int:
        """Return the species ID of a source that has not been seen before."""
        chrom = alignment.chrom
        is_split_by_guess = chrom is None and not alignment.is_concatenated
        if alignment.is_concatenated:
            species = source
        elif self.reference and RowFilter((self.reference,)).match_species(source) == 0:
            species = self.reference
        else:
            species = infer_species(source) if chrom is None else source.removesuffix(f".{chrom}")
        self.reference = self.reference or species
        self._has_species_names |= not (is_split_by_guess and is_chromosome_name(source))
        suffix = _GENOME_SUFFIX.match(source, len(species)) if is_split_by_guess else None
        if len(self._genome_names[species]) <= MAX_GENOMES:
            self._genome_names[species].add(source[: suffix.end()] if suffix else species)
        return self._species_ids.setdefault(species, len(self._species_ids))

    def _add_batch(self, batch: RowBatch, alignment: AlignmentSource, block_weight: int) -> None:
        """Add a batch to the totals. Each of its blocks counts `block_weight` times, 1 or 0."""
        rows, known_sources = batch.rows, self._species_id_by_source_hash
        hash_sources(batch.text, rows, np.empty(0, np.int64))
        hashes, source_indices = np.unique(rows["source_hash"], return_inverse=True)
        first_rows = np.full(len(hashes), len(rows))
        np.minimum.at(first_rows, source_indices, np.arange(len(rows)))
        # Sources are registered in file order, since the first one gives the default reference.
        new_sources = {
            source_hash: self._register_source(batch.get_source(row_index), alignment)
            for row_index, source_hash in sorted(
                zip(first_rows.tolist(), hashes.tolist(), strict=True)
            )
            if source_hash not in known_sources
        }
        known_sources |= new_sources
        # This appends zeros in place, which is safe because no view of the array outlives a batch.
        self._species_totals.resize(len(self._species_ids), refcheck=False)
        np.add.at(self._species_totals["sequences"], np.fromiter(new_sources.values(), np.int64), 1)
        source_species_ids = np.array([known_sources[key] for key in hashes.tolist()])
        reference_id = self._species_ids.get(self.reference, -1)
        self._add_blocks(batch, source_species_ids[source_indices], reference_id, block_weight)
        self._require_species_names(alignment.name)

        base_counts, row_counts = (
            np.bincount(source_indices, rows["size"]),
            np.bincount(source_indices),
        )
        for source_index in np.flatnonzero(source_species_ids == reference_id).tolist():
            row_index = first_rows[source_index]
            chromosome = extract_chromosome(batch.get_source(row_index), self.reference)
            totals = self._chromosome_totals[chromosome]
            totals["length"] = max(totals["length"], int(rows["source_length"][row_index]))
            totals["bases"] += int(base_counts[source_index])
            totals["blocks"] += block_weight * int(row_counts[source_index])

    def _require_species_names(self, file_name: str) -> None:
        """Reject rows that are named like chromosomes, unless they behave like species.

        Species may be numbered, or named by accession. Then the reference is in every block, and
        most blocks have no name twice.
        """
        totals = self._species_totals
        if not self._has_species_names and (
            totals["blocks"].max() < self.block_count
            or 2 * totals["duplicated_in"].sum() > self.block_count
            or all(name.lower().startswith("chr") for name in self._species_ids)
        ):
            raise InputError(f"{file_name}: {MISSING_SPECIES_PREFIX_MESSAGE}")

    def _add_blocks(
        self, batch: RowBatch, species_ids: Int64Array, reference_id: int, block_weight: int
    ) -> None:
        """Update the species totals and the column sample, given the species of each row."""
        sizes, totals = batch.rows["size"], self._species_totals
        block_starts = find_run_starts(batch.rows["block_id"])
        block_indices = np.arange(len(block_starts)).repeat(
            np.diff(block_starts, append=len(sizes))
        )
        self.block_count += block_weight * len(block_starts)
        reference_sizes = np.add.reduceat(
            np.where(species_ids == reference_id, sizes, 0), block_starts
        )
        # A pair is a block and a species that occurs in it.
        pairs, pair_indices, copy_counts = np.unique(
            block_indices * len(totals) + species_ids, return_inverse=True, return_counts=True
        )
        pair_blocks, pair_species = np.divmod(pairs, len(totals))
        np.add.at(totals["bases"], species_ids, sizes)
        np.add.at(totals["blocks"], pair_species, block_weight)
        np.add.at(totals["first_in"], species_ids[block_starts], block_weight)
        np.add.at(totals["duplicated_in"], pair_species[copy_counts > 1], block_weight)
        np.add.at(totals["covered_bases"], pair_species, reference_sizes[pair_blocks])
        single_copy_rows = np.flatnonzero(copy_counts[pair_indices] == 1)
        self._sample.add_batch(batch, single_copy_rows, species_ids, reference_id, len(totals))

    def get_species(self) -> list[str]:
        """Return the species in the order of their first rows."""
        return list(self._species_ids)

    def is_reference_first_in_every_block(self) -> bool:
        return (
            int(self._species_totals["first_in"][self._species_ids[self.reference]])
            == self.block_count
        )

    def find_merged_names(self) -> dict[str, list[str]]:
        """Return the species whose rows may belong to several genomes, with the genomes' names."""
        return {
            species: sorted(genomes)
            for species, genomes in self._genome_names.items()
            if 1 < len(genomes) <= MAX_GENOMES
        }

    def _format_divergence(self, first_species: str, second_species: str) -> tuple[str, str]:
        """Return a pair's p-distance, and the part of the reference at which both have a base."""
        pair = self._species_ids[first_species], self._species_ids[second_species]
        return (
            _format_percentage(self._mismatch_counts[pair], self._shared_counts[pair], decimals=2),
            _format_percentage(self._shared_counts[pair], self._bases.shape[1]),
        )

    def build_species_table(self) -> Table:
        """Return a header, the reference's row, and the other species by decreasing coverage."""
        names, shared_counts = list(self._species_ids), self._shared_counts
        covered = dict(zip(names, self._species_totals["covered_bases"].tolist(), strict=True))
        # The nearest species must share over a tenth of a species' sampled bases, and at least
        # _MIN_SHARED_COLUMNS or all of them.
        base_counts = shared_counts.diagonal()[:, None]
        min_shared = np.maximum(np.minimum(base_counts, _MIN_SHARED_COLUMNS), base_counts // 10 + 1)
        distances = np.where(
            shared_counts >= min_shared,
            self._mismatch_counts / np.maximum(shared_counts, 1),
            np.inf,
        )
        np.fill_diagonal(distances, np.inf)
        counts = self._species_totals[_COUNT_COLUMNS].tolist()
        table: Table = [("species", *_COUNT_COLUMNS, "coverage", *_DIVERGENCE_COLUMNS)]
        for name in sorted(names, key=lambda name: (name != self.reference, -covered[name], name)):
            species_id = self._species_ids[name]
            nearest = names[distances[species_id].argmin()]
            table.append(
                (
                    name,
                    *counts[species_id],
                    _format_percentage(covered[name], covered[self.reference]),
                    *self._format_divergence(name, self.reference),
                    *(
                        (nearest, *self._format_divergence(name, nearest))
                        if distances[species_id].min() < np.inf
                        else ("NA", "NA", "NA")
                    ),
                )
            )
        return table

    def build_pair_table(self, species: Sequence[str]) -> tuple[Table, str]:
        """Compare each pair of `species`.

        Returns:
            A header and one row per pair; and the percentage of the reference at which all of
            `species` have a base.
        """
        for name in species:
            if name not in self._species_ids:
                raise InputError(
                    f"There is no species {name!r}. {format_suggestion(name, self._species_ids)}"
                )
        ids = {name: self._species_ids[name] for name in species}
        rows = [(*pair, *self._format_divergence(*pair)) for pair in combinations(ids, 2)]
        is_complete = (self._bases[list(ids.values())] != ABSENT).all(axis=0)
        return (
            [("species", "with", "differs", "shared"), *rows],
            _format_percentage(is_complete.sum(), len(is_complete)),
        )

    def build_chromosome_table(self) -> Table:
        """Return a header, and the reference's chromosomes by decreasing aligned bases."""
        rows = [
            (
                name,
                totals["length"] or "NA",
                totals["bases"],
                totals["blocks"],
                # Overlapping blocks count a base more than once.
                _format_percentage(min(totals["bases"], totals["length"]), totals["length"]),
            )
            for name, totals in sorted(
                self._chromosome_totals.items(), key=lambda item: (-item[1]["bases"], item[0])
            )
        ]
        return [("chromosome", "length", "bases", "blocks", "coverage"), *rows]


def list_species(paths: Sequence[FilePath]) -> list[str]:
    """Return the species of alignments, without reconstructed ancestors. This takes a full pass."""
    for path in paths:
        if path == "-" or Path(path).is_fifo():
            raise InputError(
                f"{get_display_name(path)} can be read only once, so its species cannot be listed "
                "first. Name them with --species, or save the alignment as a file."
            )
    return [name for name in Inventory(paths).get_species() if not _ANCESTOR_NAME.fullmatch(name)]


def _format_percentage(count: int, total: int, decimals: int = 1) -> str:
    return f"{count / total:.{decimals}%}" if total else "NA"
