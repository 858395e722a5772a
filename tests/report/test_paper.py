"""The paper's figures, Table 1 and comparison.tsv, from tables with known contents."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import StepPatch
from report.parsed_page import ParsedPage
from report.synthetic_results import add_tables, make_tile_excluder, write_synthetic_results

from stiri.files.tables import read_table
from stiri.report.answers import build_answers
from stiri.report.paper import draw_overlaid_histograms, write_paper
from stiri.report.paper_comparison import build_model_ranking, compare_with_paper

# Matplotlib only warns when it cannot lay out a figure.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


@pytest.fixture(scope="module")
def fly_results(make_dataset_directory):
    """Results with three models fitted to three tiles, of which one fit did not converge."""
    results = write_synthetic_results(make_dataset_directory(), iri1=-0.2)
    models = [("jc69", 7, -200), ("rcs", 27, -110), ("general", 51, -100)]
    fits = pd.DataFrame(
        [
            (tile, model, parameter_count, log_likelihood - tile)
            for tile in (1, 3, 50)
            for model, parameter_count, log_likelihood in models
        ],
        columns=["tile", "model", "parameters", "log_likelihood"],
    )
    fits = fits.assign(aic=2 * fits["parameters"] - 2 * fits["log_likelihood"], status="ok")
    fits.loc[8, "status"] = "not_converged"
    add_tables(results, models=fits)
    return results


@pytest.fixture(scope="module")
def paper_directory(fly_results, tmp_path_factory):
    directory = tmp_path_factory.mktemp("paper")
    write_paper([fly_results], directory)
    return directory


@pytest.fixture(scope="module")
def null_results(make_dataset_directory):
    return write_synthetic_results(make_dataset_directory())


@pytest.fixture(scope="module")
def gtr_results(make_dataset_directory):
    return write_synthetic_results(make_dataset_directory(), model="gtr")


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_table_1_averages_over_tiles_fitted_by_every_model(fly_results):
    table = build_model_ranking(fly_results)
    assert table["model"].tolist() == ["rcs", "general", "jc69"]
    assert table["mean_log_likelihood"].tolist() == [-112, -102, -202]
    assert table["mean_aic"].tolist() == [278, 306, 418]
    assert table["log_likelihood_rank"].tolist() == [2, 1, 3]


def test_paper_files_are_reproducible(fly_results, paper_directory, tmp_path):
    write_paper([fly_results], tmp_path)
    files = read_files(paper_directory)
    assert files == read_files(tmp_path)
    assert len(files) == 6
    assert b"CreationDate" not in files["fig3.pdf"]


def test_pdf_text_is_editable(paper_directory):
    pdf = (paper_directory / "fig3.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


def test_comparison_pairs_published_values_with_tile_means(fly_results, paper_directory):
    iri1 = read_table(paper_directory / "comparison.tsv").set_index("quantity").loc["iri1"]
    assert iri1["published"] == -0.204
    assert iri1["this_run"] == pytest.approx(fly_results.fitted_tiles["iri1"].mean())


def test_comparison_labels_simulated_data(paper_directory):
    assert set(read_table(paper_directory / "comparison.tsv")["data"]) == {"simulated"}


def test_eq_8_does_not_affect_the_verdicts(null_results):
    assert [answer.short_answer for answer in build_answers(null_results)] == ["Not detected"] * 2


def test_eq_8_count_is_compared_with_the_calibrated_count(null_results):
    row = compare_with_paper(null_results).set_index("quantity").loc["eq8_bonferroni"]
    assert (row["published"], row["this_run"], row["calibrated"]) == (457, 30, 0)


def test_eq_8_is_mentioned_only_for_the_paper_datasets(null_results, dataset_directory):
    assert "eq. 8" in ParsedPage(null_results).text
    assert (
        "eq. 8"
        not in ParsedPage(write_synthetic_results(dataset_directory, name="moth")).text.lower()
    )


def test_indices_fixed_by_the_model_are_not_compared(gtr_results):
    comparison = compare_with_paper(gtr_results).set_index("quantity")
    assert comparison.loc[["sti1", "iri1"], ["this_run", "calibrated"]].isna().all(axis=None)


def test_indices_fixed_by_the_model_are_not_plotted(gtr_results):
    figure = draw_overlaid_histograms(gtr_results, "IRI", ("iri1", "iri1_null"))
    assert not figure.findobj(StepPatch)


def test_iri1_t_test_is_not_compared_with_a_verdict_on_iri_cpg(dataset_directory):
    results = write_synthetic_results(dataset_directory, name="human", model="rcs+cpg", iri_cpg=0.8)
    assert results.get_section("verdict")["reversible"].note == "rejected"
    assert compare_with_paper(results).query("quantity == 'iri1_t_test'")["calibrated"].isna().all()
    assert ParsedPage(results).find_rows("p of the t-test")[0][3] == "not distinguishable from 0"


def test_histograms_count_exactly_the_fitted_tiles(dataset_directory):
    results = write_synthetic_results(
        dataset_directory, model="rcs+cpg", modify_tiles=make_tile_excluder(1, 2, 3), iri_cpg=0.99
    )
    figure = draw_overlaid_histograms(results, "IRI", ("iri1", "iri_cpg", "iri1_null"))
    assert {np.nansum(patch.get_data().values) for patch in figure.findobj(StepPatch)} == {27}
