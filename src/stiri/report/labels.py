"""Formatting of names, numbers and intervals for the figures and the HTML report."""

import math
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

import pandas as pd
from markupsafe import Markup

from stiri.models.catalogue import Model
from stiri.models.rates import PLAIN_RATE_NAMES
from stiri.report.saved_results import SavedResults, SummaryRow
from stiri.statistics.indices import INDICES
from stiri.statistics.quantities import QUANTITIES

MISSING_MARK, CAVEAT_MARK = "–", "†"
COMPLEMENT = str.maketrans("ACGT", "TGCA")
# The quantities of rates.tsv that divide a rate by the rate of its complement.
STRAND_RATIOS = [name for name, quantity in QUANTITIES.items() if quantity.parity == -1]
_QUANTITY_LABELS = {
    "substitutions": "All substitutions",
    "ts_tv": "Ts/Tv",
    "weak_to_strong": "AT→GC",
    "strong_to_weak": "GC→AT",
}


def format_rate_name(rate: str) -> str:
    return rate.replace("_to_", "→")


def format_index_html(index: str) -> Markup:
    symbol, subscript = INDICES[index].symbol, INDICES[index].subscript
    return Markup("{}<sub>{}</sub>").format(symbol, subscript) if subscript else Markup(symbol)


def format_quantity_html(name: str) -> str:
    """Return the label of an index, or of a quantity of rates.tsv."""
    if name in INDICES:
        return format_index_html(name)
    return _QUANTITY_LABELS.get(name, format_rate_name(name))


def get_display_scale(quantity: str) -> int:
    """Return 1,000 for a rate (events per site), which is shown per 1,000 sites; otherwise 1."""
    is_rate = quantity in QUANTITIES and not QUANTITIES[quantity].denominator[:, :12].any()
    return 1000 if is_rate else 1


def format_class_name(results: SavedResults, site_class: str) -> str:
    return site_class + CAVEAT_MARK if site_class in results.caveats else site_class


def format_region(chrom: str, start: Any, end: Any) -> str:
    """Format a 0-based span as 1-based `chrom:start-end`, or `chrom` for a pooled tile."""
    return chrom if pd.isna(start) else f"{chrom}:{start + 1:,}-{end:,}"


def build_plain_rate_labels(model: Model) -> dict[str, str]:
    """Return labels by column name. Under strand symmetry, complementary rates share one."""
    if not model.is_strand_symmetric:
        return {rate: format_rate_name(rate) for rate in PLAIN_RATE_NAMES}
    return {
        rate: format_rate_name(f"{rate}, {rate.translate(COMPLEMENT)}")
        for rate in PLAIN_RATE_NAMES[:6]
    }


def choose_decimals(row: SummaryRow) -> int:
    """Return the decimals, from 2 to 5, that show two digits of the width of a row's interval."""
    width = row.high - row.low
    return min(max(1 - math.floor(math.log10(width)), 2), 5) if 0 < width < math.inf else 3


def format_number(value: Any, decimals: int = 3) -> str:
    """Format in fixed point with a Unicode minus and no negative zero, or as a dash if missing."""
    return MISSING_MARK if pd.isna(value) else f"{value:z,.{decimals}f}".replace("-", "−")


def format_percent(fraction: float, decimals: int = 1) -> str:
    if decimals and 0 < fraction < 0.0005:
        return "<\N{NO-BREAK SPACE}0.1%"
    return MISSING_MARK if pd.isna(fraction) else f"{fraction:.{decimals}%}"


def format_estimate_parts(row: SummaryRow, decimals: int | None = None) -> list[str]:
    """Format `value`, `low` and `high`, by default to the precision of the interval's width."""
    decimals = decimals or choose_decimals(row)
    return [format_number(number, decimals) for number in (row.value, row.low, row.high)]


def format_estimate(row: SummaryRow) -> str:
    value, low, high = format_estimate_parts(row)
    return value if low == MISSING_MARK else f"{value} ({low} to {high})"


def format_mean_sd(mean: Any, sd: Any, decimals: int = 3) -> str:
    """Format `mean ± sd`, or only the mean if `sd` is missing, as it is for a single tile."""
    text = format_number(mean, decimals)
    return text if pd.isna(sd) else f"{text} ± {format_number(sd, decimals)}"


def format_p_value(p_value: float) -> str:
    """Format two significant digits; below 0.0001, where approximations fail, only that bound."""
    return "<\N{NO-BREAK SPACE}0.0001" if p_value < 1e-4 else f"{p_value:.2g}"


def format_p_clause(p_value: float) -> str:
    """Format `p = 0.03` or `p < 0.0001`, with non-breaking spaces."""
    prefix = "p = " if p_value >= 1e-4 else "p "
    return (prefix + format_p_value(p_value)).replace(" ", "\N{NO-BREAK SPACE}")


def format_list(items: Sequence[str], max_items: int = 10) -> str:
    """Format `A, B and C`, or `A, B and 7 more` if there are over `max_items`."""
    if len(items) > max_items:
        items = [*items[: max_items - 1], f"{len(items) - max_items + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def get_file_name(location: str) -> str:
    """Return the last part of a path or URL: reports are shared, and a URL can hold a password."""
    return PurePath(urlsplit(location).path if "://" in location else location).name


def format_count(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
