"""Rendering of report.html: one file with embedded figures, which makes no network request."""

import base64
import hashlib
import html
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from stiri.files.atomic import write_atomically
from stiri.report import advice, answers, labels, tracks
from stiri.report.html_tables import contrasts, estimates, inputs, locations, published
from stiri.report.paper_comparison import PAPER_FIGURES, RESOURCE_DIRECTORY, TABLE_1_DATASET
from stiri.report.saved_results import SavedResults, get_natural_sort_key
from stiri.statistics.genome import MIN_TILES_FOR_SPREAD
from stiri.statistics.significance import SIGNIFICANCE_LEVEL
from stiri.tile import BLOCK_COUNT

_INDEX_PATTERN = re.compile(r"\b(STI|IRI) (\d|CpG)")
_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(RESOURCE_DIRECTORY),
    autoescape=jinja2.select_autoescape(["html"]),
    undefined=jinja2.StrictUndefined,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters |= {
    "get_file_name": labels.get_file_name,
    "format_index_html": labels.format_index_html,
}
_ENVIRONMENT.globals |= {
    "advice": advice,
    "answers": answers,
    "labels": labels,
    "tracks": tracks,
    "contrasts": contrasts,
    "estimates": estimates,
    "inputs": inputs,
    "locations": locations,
    "published": published,
    "PAPER_FIGURES": PAPER_FIGURES,
    "TABLE_1_DATASET": TABLE_1_DATASET,
    "MIN_TILES_FOR_SPREAD": MIN_TILES_FOR_SPREAD,
    "BLOCK_COUNT": BLOCK_COUNT,
    "SIGNIFICANCE_PERCENT": labels.format_percent(SIGNIFICANCE_LEVEL, 0),
}


class _EmbeddedFigure(NamedTuple):
    data_uri: Markup
    width: int
    height: int
    alt_text: str
    caption: Markup
    pdf_path: str


def write_report(
    datasets: Sequence[SavedResults], figures: Sequence[Path], paper: Sequence[Path], path: Path
) -> None:
    """Write the HTML report of a run to `path`.

    Args:
        figures: The figure directory of each dataset.
        paper: The directory of the paper's figures; empty if the run has none.
    """
    script = (RESOURCE_DIRECTORY / "report/page.js").read_text()
    page = _ENVIRONMENT.get_template("report/page.html").render(
        datasets=datasets,
        figures_by_dataset=[_load_figures(directory, path.parent) for directory in figures],
        paper_figures=_load_figures(paper[0], path.parent) if paper else {},
        script=Markup(script),
        # The page's Content-Security-Policy allows only the script with this digest.
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(page)


def _load_figures(directory: Path, report_directory: Path) -> dict[str, _EmbeddedFigure]:
    """Return each PNG in `directory` by its stem, with a link relative to `report_directory`."""
    captions: Any = _ENVIRONMENT.get_template("captions/figures.rst").module
    figures = {}
    for path in sorted(directory.glob("[!.]*.png"), key=lambda png: get_natural_sort_key(png.name)):
        image, caption = path.read_bytes(), captions.caption(path.stem)
        figures[path.stem] = _EmbeddedFigure(
            data_uri=Markup(f"data:image/png;base64,{base64.b64encode(image).decode()}"),
            # With the size from the PNG header, the browser lays out the page before decoding.
            width=int.from_bytes(image[16:20]),
            height=int.from_bytes(image[20:24]),
            alt_text=re.split(r"\.\s(?=\D)", caption)[0],
            caption=Markup(_INDEX_PATTERN.sub(r"\1<sub>\2</sub>", html.escape(caption))),
            pdf_path=path.with_suffix(".pdf").relative_to(report_directory).as_posix(),
        )
    return figures
