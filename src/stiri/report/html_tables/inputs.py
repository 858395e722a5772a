"""Tables of the input files, and of how many bases and tiles were analysed."""

from collections import Counter

from stiri.inference.status import OK, STATUSES
from stiri.report.html_tables.cells import MAX_ROWS, HtmlTable, build_html_table
from stiri.report.labels import format_list, format_number, format_percent, get_file_name
from stiri.report.saved_results import SavedResults


def count_aligned_bases(results: SavedResults) -> int:
    """Return the number of reference bases in the alignment."""
    return results.get_table("accounting")["bases"].sum()


def build_accounting_table(results: SavedResults) -> HtmlTable:
    """List accounting.tsv, with its usable bases split by the focal branch's coverage."""
    coverage, losses = results.get_section("coverage"), results.get_table("losses")
    fitted_count, ok_fit_bases = coverage["fitted"].value, coverage["in_ok_fits"].value
    total, categories = count_aligned_bases(results), []
    for record in results.get_table("accounting").to_dict("records"):
        reason, meaning, base_count = record["reason"], record["meaning"], record["bases"]
        if reason == "used":
            categories += [
                ("fitted", "behind the answers", fitted_count),
                (
                    "not fitted",
                    "usable, but without a neighbour on each side",
                    ok_fit_bases - fitted_count,
                ),
                ("in tiles left out", "usable, but see below", base_count - ok_fit_bases),
            ]
            continue
        if reason in losses and losses[reason].any():
            ranked = losses[losses[reason] > 0].sort_values(reason, ascending=False, kind="stable")
            species_losses = [
                f"{species} ({format_percent(fraction)})"
                for species, fraction in zip(ranked["species"], ranked[reason] / total, strict=True)
            ]
            meaning += f": {format_list(species_losses, 4)}"
        categories.append((reason, meaning, base_count))
    return build_html_table(
        [
            {
                "Reference bases": name,
                "Share": format_percent(base_count / total),
                "Number": format_number(base_count, 0),
                "Meaning": meaning,
            }
            for name, meaning, base_count in categories
            if base_count > 0
        ],
        text_headers=["Meaning"],
    )


def build_status_table(results: SavedResults) -> HtmlTable:
    """Count the tiles by status, on the focal branch and summed over the other branches."""
    focal_counts, other_counts = results.tiles["status"].value_counts(), Counter[str]()
    for branch in results.branches[1:]:
        for name, row in results.get_section("status", branch).items():
            other_counts[name] += int(row.value)
    return build_html_table(
        [
            {
                "Tiles": name,
                "This branch": format_number(focal_counts.get(name, 0), 0),
                "The other branches": format_number(other_counts[name], 0),
                "Meaning": status.format_explanation(),
            }
            for name, status in STATUSES.items()
            if status is OK or name in focal_counts or other_counts[name]
        ],
        text_headers=["Meaning"],
    )


def build_call_table(results: SavedResults, name: str, count_header: str) -> HtmlTable:
    """List the table of calls `name`: how much was called, and why the rest was not."""
    return build_html_table(
        [
            {
                "Branch": record["branch"],
                "Share": format_percent(record["share"]),
                count_header: format_number(record["count"], 0),
                "Meaning": record["meaning"],
            }
            for record in results.get_table(name).to_dict("records")
        ],
        text_headers=["Meaning"],
    )


def build_file_table(results: SavedResults) -> HtmlTable:
    return build_html_table(
        [
            {
                "File": get_file_name(file["url"] or file["path"]),
                "Role": file["role"],
                "Bytes": format_number(file["bytes"], 0),
                "SHA-256": file["sha256"][:12] + "…",
            }
            for file in results.provenance["inputs"][:MAX_ROWS]
        ],
        text_headers=["Role"],
        total_row_count=len(results.provenance["inputs"]),
    )
