"""The names of the figures, tracks and ancestors that a run can write. Imports no NumPy."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

lazy from stiri.statistics.indices import INDICES

PAPER_FILE_NAMES = (
    *(f"fig{number}.{suffix}" for number in (2, 3, 4, 5) for suffix in ("pdf", "png")),
    "table1.tsv",
    "comparison.tsv",
)
ANCESTOR_CALLS_FILE, VARIANT_CALLS_FILE = "ancestor_calls.tsv", "variant_calls.tsv"
VARIANTS_FILE = "variants.vcf.gz"
_FIGURE_FILE = re.compile(
    r"(stationarity|irreversibility|chromosomes|gc|rates|spectrum|strands|classes|fit|tree"
    r"|agreement|mcml_trace|(covariate|bins)_\d+)\.(pdf|png)"
)


def to_file_stem(branch: str) -> str:
    """Return a branch's name if it is safe in a file name, else a sanitised, unique form of it."""
    safe = re.sub(r"^\W|[^\w.+-]", "_", branch, flags=re.ASCII)[:120]
    return safe if safe == branch else f"{safe}-{hashlib.sha256(branch.encode()).hexdigest()[:8]}"


def get_ancestor_file_names(branch: str) -> tuple[str, str]:
    """Return the names of a branch's FASTA file and of its list of substitutions."""
    stem = to_file_stem(branch)
    return f"{stem}.ancestor.fa.gz", f"{stem}.substitutions.tsv.gz"


def list_reconstruction_names(branches: Iterable[str]) -> list[str]:
    """Return every name that a reconstruction can write. A list has one of two kinds of index."""
    names = []
    for fasta, substitutions in map(get_ancestor_file_names, branches):
        names += [fasta + suffix for suffix in ("", ".fai", ".gzi")]
        names += [substitutions + suffix for suffix in ("", ".tbi", ".csi")]
    return names


def find_reserved_names(
    directory: Path, branches: Iterable[str], has_unknown_branches: bool
) -> Iterator[str]:
    """Yield the existing files in a dataset's `directory` that have a figure's or track's name.

    Args:
        has_unknown_branches: Whether the tree is yet to be inferred, so that any name of an inner
            branch is possible.
    """
    for path in directory.glob("figures/*"):
        if _FIGURE_FILE.fullmatch(path.name):
            yield f"figures/{path.name}"
    stems = set(map(to_file_stem, branches))
    for path in directory.glob("tracks/*.*.bedGraph"):
        stem, index, _ = path.name.rsplit(".", 2)
        if (stem in stems or (has_unknown_branches and "+" in stem)) and index in INDICES:
            yield f"tracks/{path.name}"
