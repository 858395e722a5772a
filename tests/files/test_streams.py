"""Compressed alignments are read completely, and truncated ones are rejected."""

import lzma
import struct
import zlib
from compression import zstd

import pytest
from alignment.blocks import read_columns, write_file
from alignment.samples import RANDOM_MAF, parametrize_cases
from xopen import xopen

from stiri.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:Copies of", "ignore:Blocks that", "ignore:Rows of")


def compress_bgzf_block(data):
    body = zlib.compress(data, wbits=-15)
    header = bytes.fromhex("1f8b08040000000000ff060042430200") + struct.pack("<H", len(body) + 25)
    return header + body + struct.pack("<II", zlib.crc32(data), len(data))


SUFFIXES = ["gz", "bz2", "xz", "zst"]
# The first half is a valid MAF file by itself, so only the container can reveal a truncation.
BLOCK_BOUNDARY = RANDOM_MAF.index("\na ", 2000) + 1
HALVES = RANDOM_MAF[:BLOCK_BOUNDARY].encode(), RANDOM_MAF[BLOCK_BOUNDARY:].encode()
BGZF_BLOCKS = [compress_bgzf_block(data) for data in (*HALVES, b"")]
PADDED_XZ = b"".join(lzma.compress(half) + bytes(200_000) for half in HALVES)
SKIPPABLE_FRAME = struct.pack("<II", 0x184D2A50, 4) + bytes(4)
PZSTD = b"".join(SKIPPABLE_FRAME + zstd.compress(half) for half in HALVES)


@pytest.fixture(scope="module")
def expected_columns(tmp_path_factory):
    return read_columns(write_file(tmp_path_factory.mktemp("plain"), RANDOM_MAF))


@pytest.fixture(params=SUFFIXES)
def compressed_maf(request, tmp_path):
    """RANDOM_MAF compressed as two members, as bgzip and `cat` produce."""
    path = tmp_path / f"alignment.{request.param}"
    for text in (RANDOM_MAF[:1000], RANDOM_MAF[1000:]):
        with xopen(path, "at", threads=0) as stream:
            stream.write(text)
    return path.read_bytes()


def test_compression_is_detected_without_a_suffix(tmp_path, expected_columns, compressed_maf):
    assert read_columns(write_file(tmp_path, compressed_maf, "plain.maf")) == expected_columns


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_suffix_of_an_uncompressed_file_is_ignored(tmp_path, expected_columns, suffix):
    assert read_columns(write_file(tmp_path, RANDOM_MAF, f"plain.{suffix}")) == expected_columns


def test_truncated_compressed_file_is_rejected(tmp_path, compressed_maf):
    with pytest.raises(InputError, match="short.maf is truncated or damaged"):
        read_columns(write_file(tmp_path, compressed_maf[:-9], "short.maf"))


@parametrize_cases(
    "content", {"bgzf": b"".join(BGZF_BLOCKS), "padded xz": PADDED_XZ, "pzstd": PZSTD}
)
def test_container_variant_is_read_completely(tmp_path, expected_columns, content):
    assert read_columns(write_file(tmp_path, content)) == expected_columns


@parametrize_cases(
    "content",
    {
        "bgzf with one block": BGZF_BLOCKS[0],
        "bgzf without eof marker": b"".join(BGZF_BLOCKS[:2]),
        "truncated xz": PADDED_XZ[:-200_020],
        "xz with trailing garbage": PADDED_XZ + b"x" * 20,
        "truncated pzstd": PZSTD[:-20],
    },
)
def test_damaged_container_variant_is_rejected(tmp_path, content):
    with pytest.raises(InputError, match="truncated or damaged"):
        read_columns(write_file(tmp_path, content))
