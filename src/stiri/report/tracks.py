"""bedGraph tracks of the indices, for IGV and the UCSC Genome Browser."""

import math
import re
from pathlib import Path

from stiri.files.tables import read_table
from stiri.inference.status import OK
from stiri.report.file_names import to_file_stem
from stiri.report.saved_results import SavedResults
from stiri.tile import ALL_SITES


def write_tracks(results: SavedResults, directory: Path) -> None:
    """Write BRANCH.INDEX.bedGraph for every branch and reported index.

    Tiles that are not `ok` are gaps in a track. Pooled tiles have no coordinates and are omitted,
    as are NaN values, which browsers reject.
    """
    directory.mkdir(parents=True, exist_ok=True)
    indices = results.reported_indices
    tiles = read_table(
        results.paths["tiles"], ["chrom", "start", "end", "branch", "class", "status", *indices]
    )
    is_shown = (tiles["class"] == ALL_SITES) & (tiles["status"] == OK.name) & tiles["start"].notna()
    tiles = tiles[is_shown].sort_values(["chrom", "start"])
    rows_by_branch = tiles.groupby("branch", observed=True).indices
    chroms, spans = tiles["chrom"].to_numpy(), tiles[["start", "end"]].to_numpy(int)
    values = tiles[indices].to_numpy(float)
    for branch in results.branches:
        rows = rows_by_branch.get(branch, [])
        intervals = [
            f"{chrom}\t{start}\t{end}"
            for chrom, (start, end) in zip(chroms[rows], spans[rows].tolist(), strict=True)
        ]
        for index, column in zip(indices, values[rows].T.tolist(), strict=True):
            lines = [_format_track_header(results, branch, index)] + [
                f"{interval}\t{value:.6g}\n"
                for interval, value in zip(intervals, column, strict=True)
                if not math.isnan(value)
            ]
            (directory / format_track_file_name(branch, index)).write_text("".join(lines))


def format_track_file_name(branch: str, index: str) -> str:
    return f"{to_file_stem(branch)}.{index}.bedGraph"


def _format_track_header(results: SavedResults, branch: str, index: str) -> str:
    # A track line cannot escape a quote, and browsers may interpret its text as HTML.
    dataset = re.sub(r"[^\w .+-]", "_", results.name)
    suffix = " (simulated)" if results.is_simulated else ""
    name = f"{dataset} {to_file_stem(branch)} {index}{suffix}"
    return (
        f'track type=bedGraph name="{name}" description="{name}" visibility=full autoScale=on '
        "color=213,94,0 altColor=0,114,178\n"
    )
