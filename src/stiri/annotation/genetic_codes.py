"""NCBI's genetic codes, as arrays that a kernel can index."""

import re
from functools import cache
from itertools import product

import numpy as np
lazy from Bio.Data import CodonTable

from stiri.errors import InputError
from stiri.numeric.arrays import BoolArray

STANDARD_CODE = 1
_CODE_ATTRIBUTE = re.compile(r'transl_table[ =]+"*([^";\s]+)')


def parse_genetic_code(attributes: str) -> int:
    """Return the `transl_table` among a GFF or GTF feature's attributes; by default 1."""
    match = _CODE_ATTRIBUTE.search(attributes)
    return _parse_code_id(match[1]) if match else STANDARD_CODE


@cache
def _parse_code_id(text: str) -> int:
    if text not in map(str, CodonTable.unambiguous_dna_by_id):
        raise InputError(f"transl_table {text[:40]!r} is not the number of an NCBI genetic code.")
    return int(text)


@cache
def build_codon_tables() -> tuple[BoolArray, BoolArray]:
    """Return two tables by the code's number and by bases, in the order ACGT and then `ABSENT`.

    Returns:
        (codes, 5, 5): whether all four third bases give one amino acid after two bases; and
        (codes, 5, 5, 5): whether a codon is always a stop.
    """
    codes = CodonTable.unambiguous_dna_by_id
    is_stop = np.zeros((max(codes) + 1, 5, 5, 5), np.bool_)
    is_fourfold = np.zeros(is_stop.shape[:-1], np.bool_)
    for (code_id, code), first, second in product(codes.items(), range(4), range(4)):
        codons = ["ACGT"[first] + "ACGT"[second] + third for third in "ACGT"]
        amino_acids = [code.forward_table.get(codon) for codon in codons]
        is_stop[code_id, first, second, :4] = [name is None for name in amino_acids]
        is_fourfold[code_id, first, second] = len(set(amino_acids)) == 1
    return is_fourfold, is_stop
