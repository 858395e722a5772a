"""Tables of the focal branch's chromosomes, and of its outlying tiles and chromosomes."""

from typing import Any

import pandas as pd

from stiri.report.html_tables.cells import (
    MAX_ROWS,
    HtmlTable,
    build_html_table,
    format_estimate_cell,
)
from stiri.report.labels import format_index_html, format_number, format_p_value, format_region
from stiri.report.saved_results import SavedResults, SummaryRow, get_natural_sort_key
from stiri.statistics.genome import compute_tile_interval
from stiri.statistics.indices import Hypothesis

_MAX_OUTLIERS = 10


def build_rejecting_tile_table(results: SavedResults, hypothesis: Hypothesis) -> HtmlTable:
    """List tiles in genome order; beyond `_MAX_OUTLIERS`, the extremes of the first index."""
    indices = results.get_hypothesis_indices(hypothesis)
    tiles = rejecting = results.select_rejecting_tiles(hypothesis).sort_values("tile")
    if len(rejecting) > _MAX_OUTLIERS:
        ranked = rejecting.sort_values(indices[0], kind="stable")
        tiles = pd.concat([ranked.head(_MAX_OUTLIERS // 2), ranked.tail(_MAX_OUTLIERS // 2)])
    rows = []
    for tile in tiles.to_dict("records"):
        region = format_region(tile["chrom"], tile["start"], tile["end"])
        row = {"Tile": f"{region}, tile {tile['tile']}" if pd.isna(tile["start"]) else region}
        for index in indices:
            low, high = compute_tile_interval(index, tile[index], tile[f"{index}_se"])
            row[format_index_html(index)] = format_estimate_cell(
                SummaryRow(tile[index], low=low, high=high)
            )
        rows.append(row | {"p": format_p_value(tile[f"p_{hypothesis.name}"])})
    return build_html_table(rows, total_row_count=len(rejecting))


def _compute_chromosome_spans(results: SavedResults) -> dict[Any, dict[Any, Any]]:
    """Return each chromosome's span and count of fitted tiles; none unless two have coordinates."""
    spans = results.counted_tiles.groupby("chrom", sort=False).agg(
        start=("start", "min"), end=("end", "max"), tile_count=("tile", "size")
    )
    return spans.to_dict("index") if spans["start"].count() > 1 else {}


def build_outlier_table(results: SavedResults) -> HtmlTable:
    overall_estimates, spans = results.get_section("estimate"), _compute_chromosome_spans(results)
    rows = [
        {
            "Chromosome": format_region(chrom, spans[chrom]["start"], spans[chrom]["end"]),
            "Index": format_index_html(index),
            "Estimate": format_estimate_cell(results.get_section("estimate", region=chrom)[index]),
            "Overall": format_estimate_cell(overall_estimates[index]._replace(note="")),
            "Tiles": format_number(spans[chrom]["tile_count"], 0),
        }
        for chrom, index in results.chromosome_outliers[:_MAX_OUTLIERS]
    ]
    return build_html_table(rows, ["Index"], len(results.chromosome_outliers))


def build_chromosome_table(results: SavedResults) -> HtmlTable:
    """List the estimates of the `MAX_ROWS` chromosomes with the most tiles."""
    spans = _compute_chromosome_spans(results)
    largest_chroms = sorted(spans, key=lambda chrom: -spans[chrom]["tile_count"])[:MAX_ROWS]
    rows = [
        {"Chromosome": chrom, "Tiles": format_number(spans[chrom]["tile_count"], 0)}
        | {
            format_index_html(index): format_estimate_cell(
                results.get_section("estimate", region=chrom)[index]
            )
            for index in results.tested_indices
        }
        for chrom in sorted(largest_chroms, key=get_natural_sort_key)
    ]
    return build_html_table(rows, total_row_count=len(spans))
