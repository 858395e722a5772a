"""The warnings of summary.tsv that follow from the tiles of one class and branch."""

from collections.abc import Iterator

import numpy as np

from stiri.inference.status import NO_COLUMNS, OK, SHORT, STATUSES
from stiri.models.catalogue import Model
from stiri.statistics.genome import TileArrays
from stiri.statistics.records import SummaryRow
from stiri.tile import ALL_SITES

# If more of the columns are unused, the remaining ones may not represent the genome.
_MAX_UNUSED_FRACTION = 0.1
_MAX_LACK_OF_FIT = 5


def build_branch_warnings(
    tiles: TileArrays, model: Model, site_class: str, branch: str
) -> Iterator[SummaryRow]:
    """Yield any warnings about unused tiles, a path that spans several branches, or a poor fit."""
    subject = f"branch {branch}" + (f", class {site_class}" if site_class != ALL_SITES else "")
    statuses, columns = tiles["status"], tiles["columns"]
    if not columns.any():
        note = f"On {subject}, there is no result: {NO_COLUMNS.format_explanation()}."
        yield SummaryRow("warning", "tiles", note=note)
    unused_columns = {
        status: columns[statuses == status].sum()
        for status in sorted(set(statuses) - {OK.name, SHORT.name})
    }
    if (unused_count := sum(unused_columns.values())) > _MAX_UNUSED_FRACTION * columns.sum():
        status = STATUSES[max(unused_columns, key=unused_columns.__getitem__)]
        outcome = (
            "The estimates describe the other tiles alone."
            if unused_count < columns.sum()
            else "The branch has no result."
        )
        note = (
            f"On {subject}, {unused_count / columns.sum():.0%} of the usable columns lie in tiles "
            f"that could not be used, mostly as {status.name} ({status.format_explanation()}). "
            f"{outcome}"
        )
        yield SummaryRow("warning", "tiles", note=note)
    if not (is_ok := statuses == OK.name).any():
        return
    if spanned_branches := tiles["spans"][is_ok][0]:
        note = (
            f"On {subject}, the sister has too few data. The results are those of the whole path "
            f"up through {spanned_branches}."
        )
        yield SummaryRow("warning", "path", note=note)
    if (lack_of_fit := float(np.median(tiles["lack_of_fit"][is_ok]))) > _MAX_LACK_OF_FIT:
        remedy = (
            f"Use the model {model.richer_model}."
            if model.richer_model
            else "Look for misaligned or duplicated regions, and try gap_margin."
        )
        note = (
            f"On {subject}, the model fits badly: the median lack_of_fit is {lack_of_fit:.1f}, "
            "where a true model gives 1. The indices may be off by more than their intervals. "
            f"{remedy}"
        )
        yield SummaryRow("warning", "fit", lack_of_fit, note=note)
