"""The assignment of alignment files to scanning jobs."""

import math
import zlib
from collections.abc import Mapping

_MAX_BATCHED_FILE_BYTES = 2_000_000
# A few seconds of reading, in which opening a file costs as much as some bytes do.
_TARGET_BATCH_BYTES = 100_000_000
_FILE_OVERHEAD_BYTES = 100_000


def assign_file_batches(sizes: Mapping[str, int | None]) -> dict[str, list[str]]:
    """Return the files of each job by its name. A large file, or one of unknown size, is alone.

    Small files are assigned by a hash of their names, so adding or removing one leaves the other
    batches unchanged, until the number of batches doubles or halves.
    """
    small_sizes = {
        name: size + _FILE_OVERHEAD_BYTES
        for name, size in sizes.items()
        if size is not None and size <= _MAX_BATCHED_FILE_BYTES
    }
    count = 2 ** math.ceil(math.log2(max(sum(small_sizes.values()) / _TARGET_BATCH_BYTES, 1)))
    batches: dict[str, list[str]] = {}
    for name in sizes:
        batch_name = f"small-files-{zlib.crc32(name.encode()) % count + 1}-of-{count}"
        batches.setdefault(batch_name if name in small_sizes else name, []).append(name)
    return batches
