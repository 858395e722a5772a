"""The accounting of what was called, and why the rest was not."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

# A piece's blocks of text, and its positions or records by a key of `CALL_MEANINGS`.
type Piece = tuple[list[bytes], Counter[str]]

# The least posterior probability of a confident call.
CONFIDENT_PROBABILITY = 0.95
CALL_MEANINGS = {
    "confident": f"called with a probability of {CONFIDENT_PROBABILITY} or more",
    "uncertain": "called with a lower probability",
    "unresolved": "not called: no base has a probability of 0.5",
    "no_relative": "not called: every other species is missing, duplicated, a gap or N",
    "not_aligned": "not called: in no alignment block",
    "other_chromosome": "not called: on a chromosome that is not aligned, or not chosen",
    "reference_mismatch": "not called: no allele is the reference's base",
    "not_snp": "not called: not a SNP",
}


def build_call_table(counts: Mapping[str, Counter[str]], unit: str) -> pd.DataFrame:
    """Return the columns `branch unit reason count share meaning`, from the counts by branch."""
    rows = [
        (branch, unit, reason, count, count / max(by_reason.total(), 1), meaning)
        for branch, by_reason in counts.items()
        for reason, meaning in CALL_MEANINGS.items()
        if (count := by_reason[reason]) or reason == "confident"
    ]
    return pd.DataFrame(rows, columns=["branch", "unit", "reason", "count", "share", "meaning"])
