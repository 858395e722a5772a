"""Merging shards into a store: consistency checks, the combined index and the masks.

The chunks are neither read nor copied; they stay in their shards.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stiri.alignment.readers.names import MISSING_SPECIES_PREFIX_MESSAGE, is_chromosome_name
from stiri.alignment.store import shard
from stiri.alignment.store.chunks import CELL_BITS, ChunkIndex
from stiri.alignment.store.segment_kernels import CODING, EXCLUDED, NOT_INCLUDED
from stiri.annotation.chromosome_names import ChromosomeNames
from stiri.annotation.masks import map_annotations_to_reference
from stiri.annotation.regions import read_annotation
from stiri.config.selection import SiteSelection
from stiri.errors import InputError, format_suggestion, format_truncated_list
from stiri.files.streams import FilePath
from stiri.numeric.arrays import Int64Array
from stiri.numeric.intervals import ALL_KEYS, POSITION_BITS, merge_intervals, subtract_intervals

ARRAYS_FILE, METADATA_FILE = "index.npz", "metadata.json"
# The state flag that each option of `SiteSelection` sets. The option names its array in the store.
MASK_FLAGS = {"include": NOT_INCLUDED, "mask": CODING, "exclude": EXCLUDED}


@dataclass(frozen=True)
class StoreMetadata:
    """The properties of a store that do not depend on the species queried.

    Attributes:
        shard_files: Each shard's path relative to the store, and its size in bytes.
        chromosomes: The reference's sequence names in sorted order, indexed by chromosome id.
        alignment_names: The name of each shard's alignment; None if it covers only chromosomes
            that are not chosen.
        is_concatenated: Whether the reference is one sequence, with its contigs end to end.
        is_simulated: Whether any alignment declares that it is simulated.
        dropped_base_counts: The number of reference bases for each reason that has no state flag.
    """

    shard_files: list[tuple[str, int]]
    species: list[str]
    reference: str
    chromosomes: list[str]
    alignment_names: list[str | None]
    is_concatenated: bool
    is_simulated: bool
    gap_margin: int
    dropped_base_counts: dict[str, int]
    warnings: list[str]


def merge_shards(
    shard_paths: Iterable[FilePath], selection: SiteSelection, directory: FilePath
) -> None:
    """Create a store in `directory`. It refers to the shards, which must therefore be kept."""
    paths, directory = [Path(path).resolve() for path in shard_paths], Path(directory).resolve()
    if not paths:
        raise InputError("No alignment file was given.")
    directory.mkdir(parents=True, exist_ok=True)
    # The metadata file is written last, so its absence marks an incomplete store.
    (directory / METADATA_FILE).unlink(missing_ok=True)
    shards, indexes, tallies = zip(*map(shard.read_shard, paths), strict=True)
    reference = _validate_shards(shards, selection)

    names = sorted({name for metadata in shards for name in metadata.chromosomes})
    shard.check_chromosome_count(len(names))
    id_by_name = {name: chromosome_id for chromosome_id, name in enumerate(names)}
    ids = np.array([id_by_name[name] for metadata in shards for name in metadata.chromosomes], int)
    totals = _combine_tallies(shards, np.concatenate(tallies), ids, names, reference)
    declared_lengths = totals[:, shard.DECLARED_LENGTH]
    lengths = totals[:, : shard.BASE_COUNT].max(axis=1)
    is_concatenated = any(metadata.is_concatenated for metadata in shards)

    is_chosen, arrays, warnings = np.ones(len(names), np.bool_), {}, _collect_shard_warnings(shards)
    if selection.include or selection.mask or selection.exclude or selection.chromosomes:
        concatenated_length = int(lengths.max(initial=0)) if is_concatenated else 0
        chromosomes = ChromosomeNames(names, reference, selection.aliases, concatenated_length)
        is_chosen = chromosomes.select(selection.chromosomes)
        for option, flag in MASK_FLAGS.items():
            if files := getattr(selection, option):
                annotations = [read_annotation(path, is_coding=flag == CODING) for path in files]
                mapped = map_annotations_to_reference(annotations, chromosomes, declared_lengths)
                edges = merge_intervals(*mapped.spans.T)
                arrays[option] = (
                    subtract_intervals(ALL_KEYS, edges) if flag == NOT_INCLUDED else edges
                )
                warnings += mapped.warnings

    offsets = np.cumsum([0, *map(len, tallies)])
    chosen_ids = np.where(is_chosen[ids], ids, -1)
    np.savez(
        directory / ARRAYS_FILE,
        allow_pickle=False,
        declared_lengths=declared_lengths,
        lengths=lengths,
        **arrays,
        **_combine_indexes(indexes, chosen_ids, offsets)._asdict(),
    )
    store_metadata = StoreMetadata(
        shard_files=[(os.path.relpath(path, directory), path.stat().st_size) for path in paths],
        species=list(selection.species),
        reference=reference,
        chromosomes=names,
        alignment_names=[
            None if len(shard_ids) and shard_ids.max() < 0 else metadata.file_name
            for metadata, shard_ids in zip(shards, np.split(chosen_ids, offsets[1:-1]), strict=True)
        ],
        is_concatenated=is_concatenated,
        is_simulated=any(metadata.is_simulated for metadata in shards),
        gap_margin=selection.gap_margin,
        dropped_base_counts={
            "other_chromosome": int(totals[~is_chosen, shard.BASE_COUNT].sum()),
            "malformed_block": int(totals[is_chosen, shard.MALFORMED_BASE_COUNT].sum()),
        },
        warnings=warnings,
    )
    (directory / METADATA_FILE).write_text(json.dumps(vars(store_metadata)))


def _combine_tallies(
    shards: Sequence[shard.ShardMetadata],
    tallies: Int64Array,
    chromosome_ids: Int64Array,
    names: list[str],
    reference: str,
) -> Int64Array:
    """Return one tally per chromosome, and check that the shards agree on its declared length.

    `tallies` and `chromosome_ids` have one row for each chromosome of each shard.
    """
    totals = np.zeros((len(names), shard.TOTALS_FIELD_COUNT), np.int64)
    np.maximum.at(totals[:, : shard.BASE_COUNT], chromosome_ids, tallies[:, : shard.BASE_COUNT])
    np.add.at(totals[:, shard.BASE_COUNT :], chromosome_ids, tallies[:, shard.BASE_COUNT :])
    lengths = tallies[:, shard.DECLARED_LENGTH]
    is_shorter = (lengths > 0) & (lengths < totals[chromosome_ids, shard.DECLARED_LENGTH])
    if is_shorter.any():
        shorter = is_shorter.argmax()
        longer = np.where(chromosome_ids == chromosome_ids[shorter], lengths, 0).argmax()
        files = [metadata.file_name for metadata in shards for _ in metadata.chromosomes]
        raise InputError(
            f"The length of {names[chromosome_ids[shorter]]!r} of {reference} is "
            f"{lengths[shorter]:,} in {files[shorter]} and {lengths[longer]:,} in {files[longer]}. "
            "The files use different assemblies, or one name for different sequences."
        )
    return totals


def _combine_indexes(
    indexes: Sequence[Int64Array], chromosome_ids: Int64Array, chromosome_offsets: Int64Array
) -> ChunkIndex:
    """Combine the shards' indexes, whose rows are (cell, chunk's file offset, column count)."""
    cells, file_offsets, column_counts = np.concatenate(indexes).T
    shard_indices = np.arange(len(indexes)).repeat(list(map(len, indexes)))
    chunks, chunk_ids = np.unique(
        np.column_stack([shard_indices, file_offsets]), axis=0, return_inverse=True
    )
    # Replace the shard's chromosome id in each cell by the store's, which is negative if unchosen.
    shift = POSITION_BITS - CELL_BITS
    local_ids = cells >> shift
    cells += (chromosome_ids[chromosome_offsets[shard_indices] + local_ids] - local_ids) << shift
    order = cells.argsort(kind="stable")[np.count_nonzero(cells < 0) :]
    return ChunkIndex(
        cells=cells[order],
        chunk_ids=chunk_ids.ravel()[order],
        column_counts=column_counts[order],
        shard_indices=chunks[:, 0],
        file_offsets=chunks[:, 1],
        chromosome_ids=chromosome_ids,
        chromosome_offsets=chromosome_offsets,
    )


def _collect_shard_warnings(shards: Sequence[shard.ShardMetadata]) -> list[str]:
    skipped = [
        f"{item.skipped_block_count:,} in {item.file_name}"
        for item in shards
        if item.skipped_block_count
    ]
    warnings = (
        [f"Malformed blocks were skipped: {format_truncated_list(skipped)}."] if skipped else []
    )
    genomes_by_species: dict[str, set[str]] = defaultdict(set)
    for metadata in shards:
        for species, genomes in metadata.genomes_by_species.items():
            genomes_by_species[species].update(genomes)
    # A very large set of such names comes from sequence names that contain a separator.
    return warnings + [
        f"Rows of {' and '.join(sorted(genomes))} all count as {species}. If these are different "
        "genomes, choose the longer names too, or rename them."
        for species, genomes in genomes_by_species.items()
        if 1 < len(genomes) <= shard.MAX_GENOMES
    ]


def _validate_shards(shards: Sequence[shard.ShardMetadata], selection: SiteSelection) -> str:
    """Check that the shards match `selection` and have every species; return their reference."""
    files = format_truncated_list([metadata.file_name for metadata in shards], 3)
    if any(metadata.scan_digest != selection.scan_digest for metadata in shards):
        raise InputError(f"{files} must be scanned again, because the site selection has changed.")
    references = {
        metadata.reference: metadata.file_name for metadata in shards if metadata.reference
    }
    present = {name for metadata in shards for name in metadata.genomes_by_species}
    all_species = present.union(*(metadata.other_species for metadata in shards))
    if not all_species:
        raise InputError(f"There is no alignment block in {files}.")
    if len(references) > 1:
        clauses = [f"{file} starts with {name}" for name, file in sorted(references.items())]
        raise InputError(
            f"The reference is unclear: {format_truncated_list(clauses, 2)}. Name it with "
            "--reference, or `reference` in a config."
        )
    if absent := [name for name in (*selection.species, *references) if name not in present]:
        further_absent = f", nor are {format_truncated_list(absent[1:])}" if absent[1:] else ""
        remaining = [name for name in selection.species if name in present]
        pruning_hint = (
            f" To prune a tree, give --species (in a config, `species`) as: {','.join(remaining)}"
            if 3 <= len(remaining) < len(selection.species)
            else ""
        )
        has_coordinates = all(item.has_coordinates and not item.is_concatenated for item in shards)
        remedy = (
            MISSING_SPECIES_PREFIX_MESSAGE
            if has_coordinates and all(map(is_chromosome_name, all_species))
            else "`stiri inspect` lists all species. If a tree has other labels, give "
            "--species-aliases (in a config, `species_aliases`): a table of each label and then "
            f"the alignment's name.{pruning_hint}"
        )
        raise InputError(
            f"The species {absent[0]!r} is not in {files}{further_absent}. "
            f"{format_suggestion(absent[0], all_species)} {remedy}"
        )
    if len(selection.species) > 2 and all(
        len(metadata.genomes_by_species) <= 2 for metadata in shards
    ):
        raise InputError(
            f"No file of {files} has more than two of the species, and files are not joined side "
            "by side. Merge pairwise alignments first, as with `multiz ab.maf ac.maf 1 > abc.maf`."
        )
    _validate_coordinates(shards, selection, files)
    return next(iter(references))


def _validate_coordinates(
    shards: Sequence[shard.ShardMetadata], selection: SiteSelection, files: str
) -> None:
    """Check the options that concern formats without coordinates, such as FASTA."""
    unpositioned = [metadata for metadata in shards if not metadata.has_coordinates]
    if (
        unpositioned
        and not selection.fasta_chrom
        and (selection.mask or selection.include or selection.exclude)
    ):
        raise InputError(
            f"{unpositioned[0].file_name} has no coordinates, so a mask cannot be applied. Give "
            "its chromosome and start with --fasta-chrom and --fasta-offset (fasta_chrom and "
            "fasta_offset in a config)."
        )
    if not unpositioned and (selection.fasta_chrom or selection.fasta_offset):
        raise InputError(f"fasta_chrom and fasta_offset are for FASTA, which {files} is not.")
    file_by_chromosome: dict[str, str] = {}
    for metadata in unpositioned:
        for chrom in metadata.chromosomes:
            if file_by_chromosome.setdefault(chrom, metadata.file_name) != metadata.file_name:
                raise InputError(
                    f"{file_by_chromosome[chrom]} and {metadata.file_name} would both lie on the "
                    f"chromosome {chrom!r}. Give FASTA files different names, and no fasta_chrom."
                )
