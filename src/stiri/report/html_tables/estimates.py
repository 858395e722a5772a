"""Tables of estimates: for the focal branch, for each site class and for each branch."""

from markupsafe import Markup

from stiri.inference.status import OK
from stiri.report.answers import SHORT_ANSWERS
from stiri.report.html_tables.cells import (
    HtmlTable,
    add_remark,
    build_html_table,
    format_estimate_cell,
    format_name_cell,
    format_warning_remark,
)
from stiri.report.labels import (
    STRAND_RATIOS,
    choose_decimals,
    format_class_name,
    format_count,
    format_estimate_parts,
    format_index_html,
    format_mean_sd,
    format_number,
    format_percent,
    format_quantity_html,
    get_display_scale,
)
from stiri.report.saved_results import SavedResults, SummaryRow
from stiri.statistics.indices import HYPOTHESES
from stiri.tile import ALL_SITES

VERDICT_HEADERS = ("Out of equilibrium?", "Irreversible?")
_OTHER_INDICES_HEADER = "Other indices"


def build_overall_table(results: SavedResults) -> HtmlTable:
    estimates, means, allowances, shifts, real_variance_shares = map(
        results.get_section,
        ("estimate", "mean_of_tiles", "allowance", "outgroup_shift", "real_variance_share"),
    )
    rows = []
    for index in results.reported_indices:
        estimate, mean, shift = estimates[index], means[index], shifts[index]
        decimals = choose_decimals(estimate)
        rows.append(
            {
                "Index": format_index_html(index),
                "Estimate": format_estimate_cell(estimate),
                "Truth": format_number(estimate.truth, decimals),
                "Allowance": format_number(allowances[index].value),
                "Outgroup shift": add_remark(format_number(shift.value), shift.note),
                "Tiles, mean ± SD": format_mean_sd(mean.value, mean.sd, decimals),
                "Real variance": format_percent(real_variance_shares[index].value, 0),
            }
        )
    return build_html_table(rows)


def _format_verdict_row(
    results: SavedResults, branch: str, site_class: str, *, header: str, name: str, remark: str
) -> dict[str, str]:
    """Format the verdicts and main estimates of one branch and class, after a cell for `name`."""
    estimates, statuses, verdicts = (
        results.get_section(section, branch, site_class)
        for section in ("estimate", "status", "verdict")
    )
    ok_count = statuses.get(OK.name, SummaryRow(0)).value
    tile_count = sum(row.value for row in statuses.values())
    other_indices = Markup(", ").join(
        Markup("<span>{} {}*</span>").format(
            format_index_html(index), format_estimate_parts(estimates[index])[0]
        )
        for index in results.tested_indices
        if index not in results.symmetric_indices and estimates[index].is_significant
    )
    return {
        header: format_name_cell(
            name,
            remark,
            f"{ok_count:,.0f} of {format_count(tile_count, 'tile')}",
            format_warning_remark(results, site_class, branch),
        ),
        **{
            verdict_header: SHORT_ANSWERS[verdicts[hypothesis.name].note]
            for verdict_header, hypothesis in zip(VERDICT_HEADERS, HYPOTHESES, strict=True)
        },
        **{
            format_index_html(index): format_estimate_cell(estimates[index])
            for index in ("gc_equilibrium", *results.symmetric_indices)
        },
        _OTHER_INDICES_HEADER: add_remark("", other_indices),
    }


def build_branch_table(results: SavedResults) -> HtmlTable:
    species = set(results.tree.species)
    rows = [
        _format_verdict_row(
            results,
            branch,
            ALL_SITES,
            header="Branch",
            name=branch,
            remark="" if branch in species else "ancestor",
        )
        for branch in results.branches
    ]
    return build_html_table(rows, [*VERDICT_HEADERS, _OTHER_INDICES_HEADER])


def build_class_table(results: SavedResults) -> HtmlTable:
    """List each class on the focal branch, and also on its sister if the class has a caveat."""
    remarks = {(results.focal, ALL_SITES): ""}
    for site_class, section in results.classes.items():
        remark = format_count(section["sites"].value, "site")
        if (covariate := section["covariate"]).note:
            remark = f"{covariate.low:.3g} to {covariate.high:.3g}; {remark}"
        remarks[results.focal, site_class] = remark
        if site_class in results.caveats:
            remarks[results.sister, site_class] = f"on {results.sister}"
    rows = [
        _format_verdict_row(
            results,
            branch,
            site_class,
            header="Class",
            name=format_class_name(results, site_class),
            remark=remark,
        )
        for (branch, site_class), remark in remarks.items()
    ]
    return build_html_table(rows, [*VERDICT_HEADERS, _OTHER_INDICES_HEADER])


def build_rate_table(results: SavedResults) -> HtmlTable:
    # A strand-symmetric model fixes every strand ratio at 1.
    fixed_quantities = STRAND_RATIOS if results.model.is_strand_symmetric else []
    return build_html_table(
        [
            {
                "Quantity": format_quantity_html(record["quantity"]),
                "Estimate": format_estimate_cell(
                    SummaryRow.from_record(record, "value", get_display_scale(record["quantity"]))
                ),
            }
            for record in results.select_rows("rates", "class", ALL_SITES).to_dict("records")
            if record["quantity"] not in fixed_quantities
        ]
    )


def build_correlation_table(results: SavedResults) -> HtmlTable:
    return build_html_table(
        [
            {
                "Covariate": record["covariate"],
                "Index": format_index_html(record["quantity"]),
                "Spearman’s ρ": format_estimate_cell(
                    SummaryRow.from_record(record, "correlation"), decimals=2
                ),
                "Tiles": format_number(record["tiles"], 0),
                "Effective tiles": format_number(record["effective_tiles"], 0),
            }
            for record in results.get_table("correlations").to_dict("records")
        ],
        text_headers=["Index"],
    )
