"""bigMaf gives the same columns as the equivalent MAF."""

import pytest
from alignment.blocks import CHROMOSOME_LENGTH, format_maf, read_columns, write_file
from alignment.samples import RANDOM_BLOCKS
from bbi_files import encode_bigmaf

from stiri.errors import InputError

BIGMAF_BLOCKS = [block for block in RANDOM_BLOCKS if block[0].size]


@pytest.fixture(scope="module")
def bigmaf_bytes():
    records = []
    for block in BIGMAF_BLOCKS:
        reference = block[0]
        chrom, end = reference.source.removeprefix("one."), reference.start + reference.size
        text = format_maf([block]).split("\n", 1)[1].rstrip().replace("\n", ";") + ";"
        records.append((chrom, reference.start, end, text))
    return encode_bigmaf(dict.fromkeys(("chr1", "chr2"), CHROMOSOME_LENGTH), records)


def test_bigmaf_is_equivalent_to_maf(tmp_path, bigmaf_bytes):
    expected = read_columns(write_file(tmp_path, format_maf(BIGMAF_BLOCKS)))
    assert read_columns(write_file(tmp_path, bigmaf_bytes, "a.bb")) == expected


def test_truncated_bigmaf_is_rejected(tmp_path, bigmaf_bytes):
    with pytest.raises(InputError, match="truncated.bb cannot be read as bigMaf"):
        read_columns(write_file(tmp_path, bigmaf_bytes[:900], "truncated.bb"))
