"""The input buffer that the alignment parsers work on."""

import mmap
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from stiri.errors import InputError
from stiri.files import streams
from stiri.numeric.arrays import UInt8Array

MAX_BUFFER_BYTES = 1 << 30
PADDING_BYTES = 64  # kernels load 64 bytes at a time, even from the last byte of the text


def decode_text(data: bytes) -> str:
    return data.decode(errors="replace")


class TextBuffer:
    """The bytes that have been read from a stream and that a parser has not yet discarded.

    The constructor reads the first batch. The whole capacity is reserved as virtual memory, of
    which only the used pages are resident.

    Attributes:
        name: The file's name, for messages.
        data: The bytes, of which the first `size` are valid.
        is_at_eof: Whether the stream is exhausted. The last valid byte is then a newline.
        is_unterminated: Whether the stream ended without a line terminator.
    """

    def __init__(self, stream: IO[bytes], name: str, on_read: Callable[[int], object]) -> None:
        # A decompressor's `readinto` makes an extra copy, and that of its inner buffer does not.
        self._stream: Any = getattr(stream, "_buffer", stream)
        self.name, self._on_read = name, on_read
        self.size, self.capacity = 0, MAX_BUFFER_BYTES
        # Without MAP_NORESERVE, buffers that await garbage collection can make `fork` fail.
        flags = mmap.MAP_PRIVATE | mmap.MAP_NORESERVE
        try:
            self.data = mmap.mmap(-1, self.capacity + PADDING_BYTES, flags=flags)
        except OSError as error:
            raise InputError(
                f"{name} cannot be read, because {self.capacity >> 20:,} MB of address space "
                "cannot be reserved. Raise the limit of `ulimit -v` to 2 GB or more."
            ) from error
        self.is_at_eof = self.is_unterminated = False
        self.read_batch()

    @property
    def text(self) -> UInt8Array:
        """A view of the valid bytes and the padding after them, for a kernel."""
        return np.frombuffer(self.data, np.uint8, self.size + PADDING_BYTES)

    def discard(self, start: int, stop: int) -> None:
        """Delete `data[start:stop]`, moving the following bytes to `start`."""
        if stop > start:
            self.data.move(start, stop, self.size - stop)
            self.size -= stop - start

    def read_batch(self) -> None:
        """Append the next batch, and a final newline if the stream ends without one.

        This must not be called once `is_at_eof` is set.
        """
        if self.size >= self.capacity:
            raise InputError(
                f"{self.name} has a line, or a block of the selected species, of over "
                f"{self.capacity >> 20:,} MB. Split its blocks into shorter ones, or save one "
                "long block as FASTA."
            )
        # Geometric growth keeps the repeated search for the end of a long line linear.
        stop = min(self.size + max(streams.READ_BATCH_SIZE, self.size // 4), self.capacity)
        with streams.report_read_errors(self.name):
            byte_count = self._stream.readinto(memoryview(self.data)[self.size : stop])
        self.size += byte_count
        self._on_read(byte_count)
        self.is_at_eof = self.size < stop
        if self.is_at_eof and self.size and self.data[self.size - 1] != ord("\n"):
            self.is_unterminated = self.data[self.size - 1] != ord("\r")
            self.data[self.size] = ord("\n")
            self.size += 1

    def read_to_end(self, format_name: str) -> None:
        """Read the rest of a file whose format is parsed in memory."""
        while not self.is_at_eof:
            if self.size >= self.capacity:
                raise InputError(
                    f"{self.name} is {format_name} of over {self.capacity >> 20:,} MB, the limit "
                    "for that format. Convert it to MAF or aligned FASTA, which have none."
                )
            self.read_batch()

    def create_error_at(self, offset: int, problem: str) -> InputError:
        """Return an error for the line of `offset`, in a buffer that starts with the file."""
        newline = b"\n" if self.data.find(b"\n", 0, self.size - 1) >= 0 else b"\r"
        line_count = sum(
            self.data[start : min(start + streams.READ_BATCH_SIZE, offset)].count(newline)
            for start in range(0, offset, streams.READ_BATCH_SIZE)
        )
        return self.create_error(line_count + 1, problem)

    def create_error(self, line_number: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {line_number}: {problem}")
