"""Writers for simulated chromosomes (MAF), their coding exons (GTF) and the true values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from xopen import xopen

from stiri.alignment.readers.detection import SIMULATED_MARK
from stiri.errors import InputError
from stiri.files.atomic import write_atomically
from stiri.files.tables import write_table
from stiri.models.rates import BASE_LETTERS
from stiri.models.scenarios import SCENARIOS, evolve_leaves
from stiri.statistics.truth import compute_true_values
from stiri.synthetic.layout import BLOCK_END, EXON, Layout, sample_layout

# Regions of this many usable columns evolve independently, which bounds the memory.
_COLUMN_BATCH_SIZE = 1_000_000
_LOWER_CASE_BIT = np.uint8(0x20)


@dataclass(frozen=True)
class SimulationSettings:
    """The parameters of a simulated dataset.

    Attributes:
        scenario: A key of `SCENARIOS`.
        species: Names for the scenario's leaves, in their order; the scenario's own if empty.
        reference: The species whose row is first in each block and whose exons are written; the
            first species if None.
    """

    scenario: str
    species: tuple[str, ...] = ()
    reference: str | None = None
    seed: int = 1

    def __post_init__(self) -> None:
        leaves = SCENARIOS[self.scenario].tree.species
        object.__setattr__(self, "species", tuple(self.species) or leaves)
        if len(self.species) != len(leaves) or len(set(self.species)) != len(leaves):
            raise InputError(
                f"The species must be {len(leaves)} different names, to replace "
                f"{', '.join(leaves)}; got {', '.join(self.species)}."
            )
        for name in self.species:
            validate_maf_name(name)
        if self.reference not in (None, *self.species):
            raise InputError(
                f"The reference {self.reference!r} is not one of {', '.join(self.species)}."
            )

    @property
    def reference_row(self) -> int:
        return self.species.index(self.reference or self.species[0])


def validate_maf_name(name: str) -> None:
    if not re.fullmatch(r"[^\s/#][^\s/]*", name):
        raise InputError(
            f"The name {name!r} is not valid in MAF. Give a non-empty name without whitespace, / "
            "or a leading #."
        )


def write_chromosome(
    settings: SimulationSettings, chrom: str, usable_count: int, maf_path: Path, gtf_path: Path
) -> None:
    """Write a chromosome that has exactly `usable_count` usable columns once exons are masked.

    Exons do not evolve, so an analysis that fails to mask them underestimates the rates. The output
    depends on `settings`, `chrom` and `usable_count`, and not on the other chromosomes.
    """
    validate_maf_name(chrom)
    rng = np.random.default_rng([settings.seed, *f"{settings.scenario} {chrom}".encode()])
    layouts = [
        sample_layout(min(_COLUMN_BATCH_SIZE, usable_count - start), len(settings.species), rng)
        for start in range(0, usable_count, _COLUMN_BATCH_SIZE)
    ]
    chrom_sizes = np.sum([layout.genome_lengths.sum(axis=1) for layout in layouts], axis=0)
    offsets = np.zeros_like(chrom_sizes)
    with (
        write_atomically(maf_path) as temporary_maf_path,
        write_atomically(gtf_path) as temporary_gtf_path,
        xopen(temporary_maf_path, "wb", threads=0) as maf,
        xopen(temporary_gtf_path, "wb", threads=0) as gtf,
    ):
        maf.write(
            b"##maf version=1\n%s, scenario %s\n\n" % (SIMULATED_MARK, settings.scenario.encode())
        )
        for layout in layouts:
            lengths = layout.genome_lengths
            starts = offsets[:, None] + lengths.cumsum(axis=1) - lengths
            text = _simulate_aligned_text(settings, layout, rng)
            maf.write(b"".join(_format_blocks(settings, chrom, layout, text, starts, chrom_sizes)))
            gtf.write(_format_exons(chrom, layout, starts[settings.reference_row]).encode())
            offsets += lengths.sum(axis=1)


def _simulate_aligned_text(
    settings: SimulationSettings, layout: Layout, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Return the (species, columns) ASCII characters of a region."""
    is_coding = layout.expand_to_columns(run_flags=False, feature_flags=layout.features == EXON)
    text = BASE_LETTERS[evolve_leaves(SCENARIOS[settings.scenario], len(is_coding), rng)]
    np.copyto(text, text[0].copy(), where=is_coding)
    text |= layout.expand_to_columns(layout.is_soft_masked, feature_flags=False) * _LOWER_CASE_BIT
    text[layout.expand_to_columns(run_flags=False, feature_flags=layout.has_gap)] = ord("-")
    return text


def _format_blocks(
    settings: SimulationSettings,
    chrom: str,
    layout: Layout,
    text: NDArray[np.uint8],
    segment_starts: NDArray[np.int64],
    chrom_sizes: NDArray[np.int64],
) -> Iterator[bytes]:
    """Yield the lines of MAF blocks, with the last row on the minus strand.

    Args:
        segment_starts: (species, segments) start position of each segment in each genome.
    """
    rows = sorted(range(len(settings.species)), key=lambda row: row != settings.reference_row)
    prefixes = [f"s {name}.{chrom}".encode() for name in settings.species]
    last_segments = np.flatnonzero(layout.features == BLOCK_END)
    first_segments = np.append(0, last_segments[:-1] + 1)
    bounds = [0, *np.cumsum(layout.run_lengths + layout.feature_lengths)[last_segments].tolist()]
    starts = segment_starts[:, first_segments].tolist()
    sizes = np.add.reduceat(layout.aligned_lengths, first_segments, axis=1).tolist()
    for block in range(len(last_segments)):
        yield b"a score=0\n"
        for row in rows:
            strand = b"-" if row == rows[-1] else b"+"
            bases = text[row, bounds[block] : bounds[block + 1]].tobytes()
            coordinates = (starts[row][block], sizes[row][block], strand, chrom_sizes[row])
            yield b"%s %d %d %s %d %s\n" % (prefixes[row], *coordinates, bases)
        yield b"\n"


def _format_exons(chrom: str, layout: Layout, segment_starts: NDArray[np.int64]) -> str:
    """Return GTF lines, given the (segments,) start positions on the reference."""
    is_exon = layout.features == EXON
    starts = (segment_starts + layout.run_lengths)[is_exon]
    return "".join(
        f"{chrom}\tsimulated\tCDS\t{start + 1}\t{start + length}\t.\t+\t0\t"
        f'gene_id "g{start}"; transcript_id "t{start}";\n'
        for start, length in zip(starts, layout.feature_lengths[is_exon], strict=True)
    )


def concatenate_annotations(part_paths: Sequence[Path], gtf_path: Path) -> None:
    """Concatenate gzipped GTF files; a sequence of gzip members is a valid gzip file."""
    with write_atomically(gtf_path) as temporary_path, temporary_path.open("wb") as stream:
        stream.writelines(path.read_bytes() for path in part_paths)


def write_truth(settings: SimulationSettings, path: Path) -> None:
    scenario = SCENARIOS[settings.scenario]
    branch_names = dict(zip(scenario.tree.species, settings.species, strict=True))
    truth = compute_true_values(scenario)
    write_table(truth.assign(branch=truth["branch"].map(branch_names)), path)
