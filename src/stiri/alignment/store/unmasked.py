"""Reading one species wherever it is aligned, whatever the masks and the other species."""

from functools import partial

from stiri.alignment.store.chunks import ChunkReader
from stiri.alignment.store.segment_kernels import CONFLICTING, ISOLATED, KEY, STATE
from stiri.alignment.store.segments import get_end_keys, resolve_overlaps
from stiri.alignment.store.sites import load_segments
from stiri.numeric.arrays import Int64Array
from stiri.numeric.intervals import merge_intervals
from stiri.tile import Columns


def find_aligned_edges(reader: ChunkReader, edges: Int64Array) -> Int64Array:
    """Return the edges of the keys in `edges` that lie in an alignment block."""
    copies = reader.find_copies((), edges, keep_unusable=True)
    return merge_intervals(copies[:, KEY], get_end_keys(copies))


def load_unmasked_columns(
    reader: ChunkReader, row: int, edges: Int64Array
) -> tuple[Int64Array, Columns]:
    """Return the segments and the columns in `edges` at which a species has one A, C, G or T."""
    copies = reader.find_copies([row], edges, keep_unusable=False)
    segments = resolve_overlaps(copies, partial(reader.read_bases, [row]))
    segments = segments.compress(segments[:, STATE] < CONFLICTING, axis=0)
    segments[:, STATE] &= ISOLATED
    return segments, load_segments(reader, [row], segments)
