"""Opening input files as streams, with decompression and detection of truncated files."""

import io
import lzma
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from xopen import xopen
lazy from tqdm import tqdm

from stiri.errors import InputError

type FilePath = str | os.PathLike[str]

READ_BATCH_SIZE = 1 << 22  # decompressed bytes
_RAW_READ_SIZE = 1 << 16  # bytes as stored

_XZ_MAGIC = b"\xfd7zXZ\0"
_ZSTD_SKIPPABLE_FRAME = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")  # pzstd's output starts with one
_BGZF_HEADER = re.compile(rb"\x1f\x8b\x08\x04.{8}BC", re.DOTALL)
_BGZF_EOF = bytes.fromhex("424302001b0003000000000000000000")  # the end of an empty block


def get_display_name(path: FilePath) -> str:
    return "standard input" if path == "-" else os.fspath(path)


class IteratorStream(io.RawIOBase):
    """A readable stream over an iterator of byte strings."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        # An empty block would be mistaken for the end of the stream.
        self._blocks, self._unread = filter(None, blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._unread or memoryview(next(self._blocks, b""))
        byte_count = min(len(block), len(buffer))
        buffer[:byte_count], self._unread = block[:byte_count], block[byte_count:]
        return byte_count


def _iter_raw_blocks(
    file: IO[bytes], on_raw_bytes: Callable[[bytes], object] | None
) -> Iterator[bytes]:
    """Yield a file's bytes as stored, and raise EOFError if it is BGZF without the EOF marker."""
    head = tail = b""
    while block := file.read(_RAW_READ_SIZE):
        head, tail = head or block[:16], (tail + block[-len(_BGZF_EOF) :])[-len(_BGZF_EOF) :]
        if on_raw_bytes:
            on_raw_bytes(block)
        yield block
    if _BGZF_HEADER.match(head) and tail != _BGZF_EOF:
        raise EOFError("the BGZF end-of-file marker is missing")


def _decompress_xz(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield the content of concatenated xz streams.

    `lzma.open` treats the null padding that may separate the streams as the end of the file.
    """
    decompressor = lzma.LZMADecompressor()
    while data := stream.read(_RAW_READ_SIZE):
        while data := data.lstrip(b"\0") if decompressor.eof else data:
            decompressor = lzma.LZMADecompressor() if decompressor.eof else decompressor
            yield decompressor.decompress(data, READ_BATCH_SIZE)
            while not decompressor.eof and not decompressor.needs_input:
                yield decompressor.decompress(b"", READ_BATCH_SIZE)
            data = decompressor.unused_data
    if not decompressor.eof:
        raise EOFError("the last xz stream is incomplete")


@contextmanager
def open_input(
    path: FilePath,
    mode: Any = "rb",
    on_raw_bytes: Callable[[bytes], object] | None = None,
    **text_options: Any,
) -> Iterator[IO[Any]]:
    """Open a file, or standard input for `-`, detecting its compression from its content.

    Args:
        on_raw_bytes: Called with each block of the file as it is read, before decompression.
        text_options: `encoding` and `errors`, for the mode "rt".
    """
    if path == "-" and sys.stdin is None:
        raise InputError("Standard input is closed. Give a file path instead of `-`.")
    try:
        descriptor = os.dup(sys.stdin.fileno()) if path == "-" else os.open(path, os.O_RDONLY)
        file = os.fdopen(descriptor, "rb")
    except OSError as error:
        raise InputError(f"{get_display_name(path)} cannot be opened: {error.strerror}.") from None
    with file:
        # xopen gets a nameless stream because it would go by the suffix, and a browser may have
        # decompressed a download without removing `.gz`.
        raw = io.BufferedReader(IteratorStream(_iter_raw_blocks(file, on_raw_bytes)))
        with report_read_errors(get_display_name(path)):
            if raw.peek().startswith(_XZ_MAGIC):
                raw = io.BufferedReader(IteratorStream(_decompress_xz(raw)))
            compression: Any = "zst" if _ZSTD_SKIPPABLE_FRAME.match(raw.peek()) else None
        with xopen(raw, mode, threads=0, format=compression, **text_options) as stream:
            yield stream


@contextmanager
def report_read_errors(name: str) -> Iterator[None]:
    """Re-raise a failure to read, decompress or parse the file `name` as an InputError."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:  # the decompressors and parsers share no exception type
        # Any other exception describes the library's state, and not the file.
        detail = f" ({error})" if isinstance(error, EOFError | OSError) else ""
        raise InputError(
            f"{name} is truncated or damaged{detail}. Download or copy it again."
        ) from error


@contextmanager
def show_progress(name: str) -> Iterator[Callable[[int], object]]:
    """Yield a callback for the size of each read. On a terminal, it drives a progress bar."""
    if sys.stderr.isatty():
        with tqdm(desc=f"Reading {name}", unit="B", unit_scale=True, delay=2, leave=False) as bar:
            yield bar.update
    else:
        yield lambda _byte_count: None
