"""The files in which jobs pass on the pieces of a reconstruction or a polarisation."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from compression import zstd

from stiri.ancestors.calls import Piece
from stiri.files.atomic import write_atomically


def save_pieces(pieces: Iterable[Piece], path: str) -> None:
    """Write each piece as a line of JSON with its blocks' sizes and its counts, then its blocks."""
    with write_atomically(path) as temporary_path, zstd.open(temporary_path, "wb", level=1) as file:
        for blocks, counts in pieces:
            header = json.dumps([list(map(len, blocks)), counts])
            file.write(b"".join([header.encode(), b"\n", *blocks]))


def load_pieces(paths: Iterable[str]) -> Iterator[Piece]:
    for path in paths:
        with zstd.open(path) as file:
            for header in file:
                sizes, counts = json.loads(header)
                yield list(map(file.read, sizes)), Counter(counts)
