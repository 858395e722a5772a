"""Random alignment blocks, transformations of them, and their text in each format.

A block is a list of `Line`.
"""

import io
import warnings
from dataclasses import dataclass, replace

import numpy as np

from stiri.alignment.inspection.quality import collect_input_warnings
from stiri.alignment.store.accounting import count_bases_by_filter_reason, require_sites
from stiri.alignment.store.runs import print_runs
from stiri.alignment.store.store import create_temporary_store
from stiri.config.selection import SiteSelection

SPECIES = ("one", "two", "three")
CHROMOSOME_LENGTH = 3_000_000
CELL_SIZE = 1 << 20  # the positions in one cell of the store's index
COMPLEMENT = str.maketrans("ACGTacgt", "TGCAtgca")


@dataclass(frozen=True)
class Line:
    """An `s` line of MAF."""

    source: str
    start: int
    strand: str
    text: str

    @property
    def size(self):
        return len(self.text) - self.text.count("-")

    @property
    def forward_start(self):
        return self.start if self.strand == "+" else CHROMOSOME_LENGTH - self.start - self.size


def create_rng(seed):
    return np.random.default_rng(seed)


def create_random_blocks(rng, count=12, max_width=200):
    """Return blocks on two chromosomes that are often adjacent, and that span a cell boundary.

    The extra species `one0` has a selected species' name as its prefix, and is the only one with a
    base in some columns.
    """
    blocks = []
    for chrom in ("chr1", "chr2"):
        positions = dict.fromkeys((*SPECIES, "one0"), CELL_SIZE - 300)
        for _ in range(count // 2):
            width = rng.choice([1, 63, 64, 65, 128, rng.integers(1, max_width)])
            ancestor = rng.choice(list("ACGT"), width)
            is_gap_column = rng.random(width) < rng.choice([0, 0.05])
            block = []
            for name in positions:
                letters = ancestor.copy()
                is_mutated = rng.random(width) < rng.choice([0, 0.02, 0.2])
                letters[is_mutated] = rng.choice(list("ACGTacgtNy---"), is_mutated.sum())
                letters[is_gap_column] = "A" if name == "one0" else "-"
                positions[name] += int(rng.random() < 0.1)
                source = f"{name}.{chrom}" + (".2" if name != "one" and rng.random() < 0.1 else "")
                strand = "-" if name == "three" else "+"
                block.append(Line(source, positions[name], strand, "".join(letters)))
                positions[name] += block[-1].size
            blocks.append(block)
    return blocks


def reverse_complement_block(block):
    return [
        Line(
            line.source,
            CHROMOSOME_LENGTH - line.start - line.size,
            "-" if line.strand == "+" else "+",
            line.text[::-1].translate(COMPLEMENT),
        )
        for line in block
    ]


def split_block(block, column):
    """Return the non-empty blocks to the left of `column`, and from it on."""
    left = [replace(line, text=line.text[:column]) for line in block]
    right = [
        replace(line, start=line.start + left_line.size, text=line.text[column:])
        for line, left_line in zip(block, left, strict=True)
    ]
    return [half for half in (left, right) if half[0].text]


def shuffle_items(items, rng):
    return [items[index] for index in rng.permutation(len(items))]


def _reverse_random_blocks(blocks, probability, rng):
    return [
        reverse_complement_block(block) if rng.random() < probability else block for block in blocks
    ]


def rewrite_blocks(blocks, rng):
    """Return an equivalent alignment: blocks split, repeated, reversed, and in any order."""
    fragments = []
    for block in blocks:
        for _ in range(rng.choice([1, 1, 2, 3])):
            fragments += split_block(block, rng.integers(len(block[0].text)))
    fragments = _reverse_random_blocks(fragments, 0.5, rng)
    return shuffle_items([shuffle_items(fragment, rng) for fragment in fragments], rng)


def add_block_anomalies(blocks, rng):
    """Add missing and duplicated species, and overlapping copies with other bases or positions."""
    result = []
    for block in blocks:
        index = rng.integers(3)
        line, other_lines = block[index], block[:index] + block[index + 1 :]
        shifted = replace(line, start=line.start + 7)
        mutated = replace(line, text=line.text.replace("A", "g", 3))
        column = rng.integers(len(line.text))
        result += [
            [block],
            [other_lines],
            [[*block, shifted]],
            [block, split_block([*other_lines, shifted], column)[-1]],
            [block, split_block([*other_lines, mutated], column)[0], block],
        ][rng.choice([0, 0, 1, 2, 3, 3, 4, 4])]
    return _reverse_random_blocks(shuffle_items(result, rng), 0.3, rng)


def format_maf(blocks):
    lines = ["##maf version=1"]
    for block in blocks:
        lines += ["a score=0"]
        lines += [
            f"s {line.source} {line.start} {line.size} {line.strand} {CHROMOSOME_LENGTH} "
            f"{line.text}"
            for line in block
        ]
        lines += [""]
    return "\n".join(lines) + "\n"


def format_emf(blocks, separator=""):
    """`separator` goes between the bases of a column."""
    lines = ["##FORMAT (compara)", "##RELEASE 100", ""]
    for block in blocks:
        lines += [
            f"SEQ {line.source.replace('.', ' ', 1)} {line.forward_start + 1} "
            f"{line.forward_start + line.size} {1 if line.strand == '+' else -1} "
            f"(chr_length={CHROMOSOME_LENGTH})"
            for line in block
        ]
        lines += ["SCORE Gerp", "TREE (a,b);", "DATA"]
        columns = zip(*(line.text for line in block), strict=True)
        scores = ["", " 0.5", " .", "-1.5"]
        lines += [
            separator.join(column) + scores[index % 4] for index, column in enumerate(columns)
        ]
        lines += ["//", ""]
    return "\n".join(lines)


def write_file(directory, content, name="alignment.maf"):
    path = directory / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_columns(paths, species=SPECIES, reference="one", **options):
    """Return the runs that `stiri columns` prints, and the non-zero base counts by filter reason.

    A run is (chromosome, start, end, the bases of each species).
    """
    stream = io.BytesIO()
    store = create_temporary_store(paths, SiteSelection(species, reference, **options))
    require_sites(store.select_sites(), store.metadata)
    for message in collect_input_warnings(store):
        warnings.warn(message, stacklevel=2)
    print_runs(store, stream)
    base_counts = count_bases_by_filter_reason(store.select_sites(), store.metadata)
    lines = [line.split("\t") for line in stream.getvalue().decode().splitlines()[1:]]
    runs = [(chrom, int(start), int(end), *sequences) for chrom, start, end, *sequences in lines]
    return runs, {reason: count for reason, count in base_counts.items() if count}


def read_runs(paths, **options):
    return read_columns(paths, **options)[0]
