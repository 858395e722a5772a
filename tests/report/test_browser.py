"""The HTML report as Chromium prints it. Requires `chromium` and Poppler's `pdftotext`."""

import os
import subprocess
from collections import Counter

import pytest
from report.parsed_page import ParsedPage
from report.synthetic_results import build_balanced_newick, write_synthetic_results

pytestmark = pytest.mark.slow

DISABLED_FEATURES = ("background-networking", "component-update", "sync", "quic", "gpu")


def print_to_text(html_path):
    """Print the page to PDF, and return the PDF's text."""
    pdf_path = html_path.with_suffix(".pdf")
    command = ["chromium", "--headless", "--no-first-run", "--no-pdf-header-footer"]
    command += [f"--disable-{feature}" for feature in DISABLED_FEATURES]
    if os.geteuid() == 0:
        command.append("--no-sandbox")
    command += [f"--user-data-dir={html_path.parent / 'profile'}", f"--print-to-pdf={pdf_path}"]
    subprocess.run([*command, html_path.as_uri()], check=True, capture_output=True, timeout=120)
    return subprocess.check_output(["pdftotext", "-raw", pdf_path, "-"], text=True)


def find_unprinted_cells(page, html):
    """Return the cells that occur less often on A4 paper than in `page`, ignoring whitespace."""
    page.path.write_text(html.replace("</style>", "@page { size: A4; }</style>"))
    printed_text = "".join(print_to_text(page.path).split())
    cell_counts = Counter("".join(cell.split()) for row in page.rows for cell in row)
    return [cell for cell, count in cell_counts.items() if printed_text.count(cell) < count]


@pytest.fixture(scope="module")
def page(make_dataset_directory):
    species = [f"Zymoseptoria_pseudotritici_{index}" for index in range(16)]
    results = write_synthetic_results(
        make_dataset_directory(),
        tree=f"({build_balanced_newick(species)},out)",
        model="context",
        tile_counts={f"NW_0036135{index:02}.1_unplaced": 2 for index in range(30)},
        classes=[{"name": "introns"}, {"name": "replication_timing_1", "caveat": "Take care."}],
        sti1=-0.05,
        sti2=-0.05,
        iri1=-0.3,
    )
    return ParsedPage(results)


def test_every_table_cell_is_printed(page):
    assert len(page.rows) > 150
    assert find_unprinted_cells(page, page.html) == []


def test_print_check_detects_clipped_tables(page):
    assert find_unprinted_cells(page, page.html.replace("@media print", "@media speech"))


def test_print_check_detects_collapsed_sections(page):
    html = page.html.replace("<details open>", "<details>").replace("script>", "template>")
    assert find_unprinted_cells(page, html)
