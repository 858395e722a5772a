"""Detecting an alignment from which the invariant sites were removed."""

import numpy as np

from stiri.errors import InputError
from stiri.numeric.arrays import UInt8Array

SAMPLE_COLUMN_COUNT = 20_000
_MIN_COLUMN_COUNT = 100
_MIN_CONSTANT_FRACTION, _MAX_BIALLELIC_FRACTION = 0.05, 0.8

# A `bytes.translate` table from a letter of either case to the bit mask of its bases (A = 1, C = 2,
# G = 4, T = 8). An IUPAC code for two bases is a heterozygote. Any other byte maps to 0.
ALLELE_MASKS = bytes(
    dict(zip(b"ACGTUMRWSYK", (1, 2, 4, 8, 8, 3, 5, 9, 6, 10, 12), strict=True)).get(byte & ~32, 0)
    for byte in range(256)
)


def require_invariant_sites(alleles: UInt8Array, alignment_name: str) -> None:
    """Raise InputError if almost no column is constant and most columns are biallelic.

    A full alignment of many or distant species may have no constant column either, but then many
    of its columns have three or four alleles.

    Args:
        alleles: For each column, the bit mask of the bases that occur in it.
    """
    histogram = np.bincount(np.bitwise_count(alleles), minlength=5)  # by the number of alleles
    constant_count, biallelic_count, column_count = histogram[1], histogram[2], histogram[1:].sum()
    if (
        column_count >= _MIN_COLUMN_COUNT
        and constant_count < _MIN_CONSTANT_FRACTION * column_count
        and biallelic_count > _MAX_BIALLELIC_FRACTION * column_count
    ):
        raise InputError(
            f"{alignment_name} seems to hold variable sites alone, like the output of snp-sites or "
            f"vcf2phylip: of its first {column_count:,} columns, {constant_count:,} are constant. "
            "Rates and indices would be wrong without the invariant sites. Give the full alignment."
        )
