"""Writing the reconstructed pieces of a branch as compressed and indexed files."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
import pysam

from stiri.alignment.store.store import Store
from stiri.ancestors.calls import Piece, build_call_table
from stiri.ancestors.reconstruction import SUBSTITUTION_HEADER
from stiri.files.bgzf import open_bgzf
from stiri.report.file_names import get_ancestor_file_names

# The format of a .tbi index holds no larger position.
_MAX_TBI_LENGTH = 1 << 29


def write_ancestor_files(
    store: Store, pieces_by_branch: Mapping[str, Iterable[Piece]], directory: Path
) -> pd.DataFrame:
    """Write each branch's files into a new `directory`, and return the table of calls."""
    directory.mkdir(parents=True, exist_ok=True)
    counts: dict[str, Counter[str]] = {}
    for branch, pieces in pieces_by_branch.items():
        counts[branch] = Counter()
        # htslib would read some relative paths as options or URLs.
        fasta_path, list_path = map(directory.absolute().joinpath, get_ancestor_file_names(branch))
        with open_bgzf(fasta_path) as fasta, open_bgzf(list_path) as substitutions:
            substitutions.write(SUBSTITUTION_HEADER)
            for (lines, rows), call_counts in pieces:
                fasta.write(lines)
                substitutions.write(rows)
                counts[branch] += call_counts
        pysam.faidx(str(fasta_path))
        needs_csi = bool(store.lengths.max() > _MAX_TBI_LENGTH)
        pysam.tabix_index(str(list_path), preset="bed", force=True, csi=needs_csi)
    return build_call_table(counts, "positions")
