"""Opening and querying a store.

A store keeps every species wherever it is aligned, masked or not. The usable columns are determined
at query time, for the species requested.
"""

import hashlib
import io
import json
import os
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
lazy import pandas as pd

from stiri.alignment.readers import text_kernels
from stiri.alignment.readers.detection import AlignmentSource, open_source
from stiri.alignment.store import accounting, shard
from stiri.alignment.store.chunks import ChunkIndex, ChunkReader
from stiri.alignment.store.merge import (
    ARRAYS_FILE,
    MASK_FLAGS,
    METADATA_FILE,
    StoreMetadata,
    merge_shards,
)
from stiri.alignment.store.segment_kernels import KEY, LENGTH
from stiri.alignment.store.sites import Sites, compute_window_bounds
from stiri.annotation.chromosome_names import ChromosomeNames
from stiri.annotation.class_sites import ClassSites
from stiri.config.selection import SiteSelection
from stiri.errors import InputError, format_suggestion
from stiri.files.atomic import write_atomically
from stiri.files.streams import FilePath
from stiri.numeric.arrays import Int64Array, UInt8Array, compute_offsets, expand_intervals
from stiri.numeric.bits import WORD_BITS
from stiri.numeric.intervals import ALL_KEYS, merge_intervals
from stiri.tile import ABSENT, ALL_SITES

# Species names; None stands for all the species of the store.
type SpeciesSubset = Sequence[str] | None

# The number of bases, summed over species, in one batch of a sample.
_SAMPLE_BATCH_SIZE = 1 << 25
# A sample that omits positions has at least this many batches, to spread it over the genome.
_MIN_SAMPLE_BATCHES = 32
_ALL_SITES_CLASS = ClassSites()


class Store:
    """An open store.

    Attributes:
        chromosomes: The reference's sequence names in sorted order, indexed by chromosome id.
        declared_lengths: The length of each chromosome, or 0 if the format declares none.
        lengths: The declared length or, without one, the end of the last aligned base.
        masks: For the state flag of each mask in use, the edges of the keys that it drops.
    """

    def __init__(self, directory: FilePath) -> None:
        self.directory = Path(directory).resolve()
        self.metadata = StoreMetadata(**json.loads((self.directory / METADATA_FILE).read_text()))
        self.species, self.reference = self.metadata.species, self.metadata.reference
        self.chromosomes = self.metadata.chromosomes
        paths = [self.directory / name for name, _ in self.metadata.shard_files]
        for path, (_, size) in zip(paths, self.metadata.shard_files, strict=True):
            if not path.is_file() or path.stat().st_size != size:
                raise InputError(
                    f"The shard {path} is missing, or its size is not the recorded {size:,} bytes. "
                    f"Delete {self.directory} and run again."
                )
        with np.load(self.directory / ARRAYS_FILE) as arrays:
            self.declared_lengths, self.lengths = arrays["declared_lengths"], arrays["lengths"]
            self.masks = {flag: arrays[key] for key, flag in MASK_FLAGS.items() if key in arrays}
            index = ChunkIndex._make(arrays[field] for field in ChunkIndex._fields)
        self.reader = ChunkReader(paths, len(self.species), index)
        self._windows = compute_window_bounds(index)
        # Genome-wide `Sites` are reused, because their counts take a pass over the store.
        self._genome_wide_sites: dict[tuple[tuple[int, ...], bool], Sites] = {}

    def select_sites(
        self, species: SpeciesSubset = None, site_class: ClassSites = _ALL_SITES_CLASS
    ) -> Sites:
        if unknown := sorted(set(species or ()) - set(self.species)):
            raise InputError(
                f"The species {unknown[0]!r} is not chosen. "
                + format_suggestion(unknown[0], self.species)
            )
        rows = range(len(self.species)) if species is None else map(self.species.index, species)
        return self.select_sites_by_rows(list(rows), site_class)

    def select_sites_by_rows(
        self, rows: Sequence[int], site_class: ClassSites = _ALL_SITES_CLASS
    ) -> Sites:
        sites = Sites(
            self.reader, self._windows, self.masks, self.metadata.gap_margin, rows, site_class
        )
        if site_class.edges is not ALL_KEYS:
            return sites
        return self._genome_wide_sites.setdefault((sites.rows, site_class.is_coding), sites)

    def build_chromosome_names(self, aliases: str | None) -> ChromosomeNames:
        length = int(self.lengths.max(initial=0)) if self.metadata.is_concatenated else 0
        return ChromosomeNames(self.chromosomes, self.reference, aliases, length)

    def list_chosen_chromosome_ids(self) -> Int64Array:
        """Return the sorted ids of the chromosomes that the option `chromosomes` keeps."""
        return np.setdiff1d(self.reader.index.chromosome_ids, [-1])

    def read_reference_bases(self, keys: Int64Array) -> UInt8Array:
        """Return the reference's bases at sorted `keys`, coding or not; `ABSENT` where unusable."""
        if self.reference not in self.species:
            raise InputError(
                f"The bases of the reference, {self.reference}, are required, but it is not among "
                "the chosen species. Add it to the tree."
            )
        sites = self.select_sites([self.reference], ClassSites(is_coding=True))
        segments = sites.find_segments(merge_intervals(keys, keys + 1))
        site_keys = expand_intervals(segments[:, KEY], segments[:, LENGTH])
        bases = np.full(len(keys), ABSENT, np.uint8)
        bases[keys.searchsorted(site_keys)] = self.reader.read_bases(sites.rows, segments)[0]
        return bases

    def build_accounting_table(self, species: SpeciesSubset = None) -> pd.DataFrame:
        """Return one row per filter reason, with the columns reason, bases, share and meaning."""
        counts = accounting.count_bases_by_filter_reason(self.select_sites(species), self.metadata)
        bases = np.array([counts[reason] for reason in accounting.REASON_MEANINGS])
        return pd.DataFrame(
            {
                "reason": list(accounting.REASON_MEANINGS),
                "bases": bases,
                "share": bases / max(bases.sum(), 1),
                "meaning": list(accounting.REASON_MEANINGS.values()),
            }
        )

    def build_losses_table(self, species: SpeciesSubset = None) -> pd.DataFrame:
        """Return the reference bases that each species alone drops, with one column per reason."""
        table = pd.DataFrame(
            accounting.count_losses_by_species(self.select_sites(species)),
            columns=list(accounting.SPECIES_REASON_FLAGS),
        )
        table.insert(0, "species", list(self.species if species is None else species))
        return table

    def save_class(self, site_class: ClassSites) -> str:
        """Write a site class into the store's directory, and return its label for `load_class`."""
        buffer = io.BytesIO()
        for array in (
            site_class.name,
            site_class.edges,
            site_class.reverse_edges,
            site_class.is_coding,
        ):
            np.save(buffer, array)
        label = f"class-{hashlib.sha256(buffer.getbuffer()).hexdigest()[:16]}"
        with write_atomically(self.directory / label) as temporary_path:
            temporary_path.write_bytes(buffer.getbuffer())
        return label

    def load_class(self, label: str) -> ClassSites:
        if label == ALL_SITES:
            return _ALL_SITES_CLASS
        with (self.directory / label).open("rb") as stream:
            name, edges, reverse_edges, is_coding = (np.load(stream) for _ in range(4))
        return ClassSites(str(name), edges, reverse_edges, bool(is_coding))

    def iter_sample_batches(self, position_count: int) -> Iterator[UInt8Array]:
        """Yield the bases of `iter_sample_regions`."""
        return (bases for _, bases in self.iter_sample_regions(position_count))

    def iter_sample_regions(self, position_count: int) -> Iterator[tuple[Int64Array, UInt8Array]]:
        """Yield evenly spaced batches with up to `position_count` unmasked positions in total.

        A batch is the edges of its keys, and its (species, positions) bases, with `ABSENT` where a
        species has no usable base.
        """
        unmasked = self.select_sites(())
        total, sample_size = len(unmasked), min(len(unmasked), position_count)
        batch_count = max(
            -(-sample_size * len(self.species) // _SAMPLE_BATCH_SIZE),
            min(_MIN_SAMPLE_BATCHES, sample_size) if sample_size < total else 0,
        )
        for batch in range(batch_count):
            first = batch * total // batch_count
            size = (batch + 1) * sample_size // batch_count - batch * sample_size // batch_count
            keys = unmasked.find_keys(np.array([first, min(first + size, total) - 1]))
            starts, lengths = unmasked.find_segments(keys + np.arange(2))[:, [KEY, LENGTH]].T
            edges = merge_intervals(starts, starts + lengths)
            key_to_column = compute_offsets(lengths) - starts
            bases = np.full((len(self.species), lengths.sum() + WORD_BITS), ABSENT, np.uint8)
            for row, row_bases in enumerate(bases):
                segments = self.select_sites_by_rows([row]).find_segments(edges)
                interval_indices = starts.searchsorted(segments[:, KEY], side="right") - 1
                start_columns = segments[:, KEY] + key_to_column[interval_indices]
                self.reader.unpack_into(segments, start_columns, [(row, row_bases)])
            yield edges, bases[:, :-WORD_BITS]


def create_temporary_store(
    sources: FilePath | Iterable[FilePath | AlignmentSource], selection: SiteSelection
) -> Store:
    """Scan and merge `sources` in a temporary directory, which lasts as long as its reader."""
    with ExitStack() as cleanup:
        directory = cleanup.enter_context(TemporaryDirectory(prefix="stiri-"))
        shard_paths: list[Path] = []
        for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
            shard_paths.append(Path(directory, f"{len(shard_paths)}.shard"))
            source_context = (
                nullcontext(source)
                if isinstance(source, AlignmentSource)
                else open_source(source, selection.fasta_chrom, selection.fasta_offset)
            )
            with source_context as opened_source, shard_paths[-1].open("wb") as stream:
                shard.write_shard(opened_source, selection, stream)
        merge_shards(shard_paths, selection, directory)
        store = Store(directory)
        weakref.finalize(store.reader, cleanup.pop_all().close)
    return store


def compile_reader_kernels() -> None:
    """Compile every kernel of the readers and the store, by reading two overlapping blocks."""
    with TemporaryDirectory(prefix="stiri-") as directory:
        path = Path(directory, "overlapping.maf")
        path.write_text("a\ns A.1 0 4 + 4 ACGT\n" * 2)
        sites = create_temporary_store(path, SiteSelection(("A",), gap_margin=1)).select_sites()
        sites.load(sites.find_segments(ALL_KEYS))
    text_kernels.compile_text_kernels()
