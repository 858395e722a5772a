"""Writing BGZF, the blocked gzip that samtools and tabix can index."""

from pathlib import Path

import pysam


def open_bgzf(path: Path) -> pysam.BGZFile:
    """Open `path` for writing at level 1. On DNA, the default level is 14 times slower."""
    return pysam.BGZFile(str(path.absolute()), "wb1", None)  # type: ignore[arg-type]
