"""The text, tables and links of the HTML report, from tables with known contents."""

import re
from urllib.parse import unquote

import pytest
from report.parsed_page import ParsedPage
from report.synthetic_results import MARKUP_NAME, make_tile_excluder, write_synthetic_results

from stiri.models.catalogue import MODELS
from stiri.report.figures import write_figures
from stiri.report.plots.genome import draw_indices_along_genome
from stiri.report.tracks import write_tracks

# Matplotlib only warns when it cannot lay out a figure.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


@pytest.fixture(scope="module")
def outlier_results(make_dataset_directory):
    """Results with figures and tracks, in which only the small chromosome chr_160 has an effect."""

    def add_outliers(tiles):
        tiles.loc[tiles["chrom"] == "chr_160", ["sti1", "p_stationary"]] = 0.08, 0

    directory = make_dataset_directory("moth")
    tile_counts = {"chr_1": 400} | {f"chr_{index}": 3 for index in range(155, 166)}
    results = write_synthetic_results(
        directory, name="moth", tile_counts=tile_counts, modify_tiles=add_outliers
    )
    write_figures(results, directory / "figures")
    write_tracks(results, directory / "tracks")
    return results


@pytest.fixture(scope="module")
def outlier_page(outlier_results):
    return ParsedPage(outlier_results)


class TestOutliers:
    def test_answer_locates_the_rejecting_tiles(self, outlier_page):
        assert "3 of 433 tiles reject stationarity, all on chr_160" in outlier_page.text
        assert "433 tiles of 12 reference sequences" in outlier_page.text

    def test_rejecting_tiles_are_listed(self, outlier_page):
        rows = outlier_page.find_rows("chr_160:")[:-1]
        spans = "1-1,000", "1,001-2,000", "2,001-3,000"
        assert [row[0] for row in rows] == [f"chr_160:{span}" for span in spans]
        assert {(row[1], row[-1]) for row in rows} == {("0.080 0.070 to 0.090", "< 0.0001")}

    def test_outlying_chromosome_is_listed(self, outlier_page):
        row = outlier_page.find_rows("chr_160:")[-1]
        assert row[:3] == ["chr_160:1-3,000", "STI1", "0.080 0.074 to 0.086"]

    def test_outlying_chromosome_is_labelled_in_the_figure(self, outlier_results):
        labels = draw_indices_along_genome(outlier_results).axes[-1].get_xticklabels()
        assert "160" in [label.get_text().strip() for label in labels]


class TestLinks:
    @pytest.mark.parametrize("path", ["tracks/A.sti1.bedGraph", "figures/gc.pdf", "tiles.tsv"])
    def test_result_file_is_linked(self, outlier_page, path):
        assert f"./moth/{path}" in map(unquote, outlier_page.links)

    def test_every_link_has_a_target(self, outlier_page):
        anchors = {attributes["id"] for _, attributes in outlier_page.tags if "id" in attributes}
        for link in map(unquote, outlier_page.links):
            if link.startswith("#"):
                assert link[1:] in anchors
            else:
                assert (outlier_page.path.parent / link).exists()


@pytest.fixture(scope="module")
def coverage_page(make_dataset_directory):
    results = write_synthetic_results(
        make_dataset_directory(), tile_counts={"22": 10}, modify_tiles=make_tile_excluder(1, 2)
    )
    return ParsedPage(results)


class TestCoverage:
    def test_analysed_fraction_counts_only_fitted_sites(self, coverage_page):
        assert "6,400 sites in 8 tiles of 22:2,001-10,000, which is 64.0%" in coverage_page.text

    def test_accounting_splits_the_usable_bases(self, coverage_page):
        categories = "fitted", "not fitted", "in tiles left out", "species_missing"
        percentages = [coverage_page.find_rows(category)[0][1] for category in categories]
        assert percentages == ["64.0%", "8.0%", "18.0%", "10.0%"]

    def test_losses_name_their_species(self, coverage_page):
        assert coverage_page.find_rows("species_missing")[0][3].endswith("species: C (10.0%)")


def test_inner_branch_is_described_as_an_ancestor(dataset_directory):
    results = write_synthetic_results(
        dataset_directory, tree="(((A,B),C),D)", focal="A+B", sti1=0.05
    )
    text = ParsedPage(results).text
    assert "A+B, the last common ancestor of A and B," in text
    assert re.search(r"GC content was falling: it was 4\d\.\d% in this ancestor", text)


def test_unbounded_cycle_ratio_is_given_as_a_lower_bound(dataset_directory):
    def set_extreme_iri(tiles):
        tiles[["iri_cpg", "iri_cpg_se"]] = 0.996, 0.02

    results = write_synthetic_results(
        dataset_directory, model="context", modify_tiles=set_extreme_iri
    )
    assert re.search(r"At CpG sites, .* runs at least [\d,]+ times", ParsedPage(results).text)


@pytest.fixture(scope="module", params=["context", "rcs+cpg"])
def model(request):
    return request.param


@pytest.fixture(scope="module")
def model_text(model, make_dataset_directory):
    """The page's text before and from the start of its methods section."""

    def set_neighbourhood(tiles):
        tiles["fitted_with"] = "A,B,C" if model == "context" else ""

    results = write_synthetic_results(
        make_dataset_directory(), model=model, modify_tiles=set_neighbourhood, iri_cpg=0.8
    )
    answers, _, methods = ParsedPage(results).text.partition("We measured")
    return {"answers": answers, "methods": methods}


def test_methods_describe_an_automatic_tile_size(dataset_directory):
    results = write_synthetic_results(dataset_directory)
    results.provenance["config"]["tile_size"] = "auto"
    assert "tiles sized for about 1,000 substitutions" in ParsedPage(results).text


class TestModelDescription:
    def test_answers_state_the_assumptions_of_a_simpler_model(self, model, model_text):
        answers, is_simpler_model = model_text["answers"], model == "rcs+cpg"
        assert (f"This assumes that {MODELS[model].assumptions}" in answers) == is_simpler_model
        assert ("CpGs are scarce, not that time has a direction" in answers) == is_simpler_model

    def test_answers_name_the_test(self, model_text):
        assert "The test for an effect beyond the allowance" in model_text["answers"]

    def test_methods_describe_the_fit(self, model, model_text):
        assert MODELS[model].description in model_text["methods"]
        assert ("expectation–maximisation" in model_text["methods"]) == (model == "context")

    @pytest.mark.parametrize("phrase", ["x.maf", "coordinates of A", "rate of 5%", "stiri authors"])
    def test_methods_describe_the_run(self, model_text, phrase):
        assert phrase in model_text["methods"]

    def test_methods_give_the_allowances(self, model_text):
        assert re.search(r"allowance .* \(on this branch: STI1 0\.00\d\d", model_text["methods"])


@pytest.fixture(scope="module")
def class_page(make_dataset_directory):
    classes = [
        {"name": "introns", "true_indices": {"sti2": 0.05}},
        {"name": "islands", "true_indices": {"sti1": 0.2}, "caveat": "Trust the sister."},
    ]
    return ParsedPage(
        write_synthetic_results(make_dataset_directory(), model="context", classes=classes)
    )


class TestSiteClasses:
    def test_classes_do_not_change_the_rows_of_all_sites(self, class_page, dataset_directory):
        expected = ParsedPage(write_synthetic_results(dataset_directory, model="context"))
        for prefix in ("STI", "Present GC", "chr", "A 30 of 30 tiles", "fitted", "ok", "A→G"):
            assert class_page.find_rows(prefix) == expected.find_rows(prefix) != []

    def test_class_row_lists_significant_asymmetric_indices(self, class_page):
        cell = class_page.find_rows("introns 7,200 sites")[0][-1]
        assert re.fullmatch(r"STI2 0\.0[45]\d*\*", cell)

    def test_class_with_a_caveat_is_also_shown_on_the_sister(self, class_page):
        assert class_page.find_rows("islands† on B")[0][1] == "Yes"

    def test_caveat_follows_each_table_of_classes(self, class_page):
        assert class_page.text.count("† Trust the sister.") == 3

    def test_contrast_marks_only_significant_differences(self, class_page):
        (row,) = class_page.find_rows("introns − islands†")
        assert re.match(r"−0\.200\d*\*", row[3])
        assert "*" not in row[4]
        assert "A→G/T→C ↑" in row[-1]


@pytest.fixture(scope="module")
def markup_page(make_dataset_directory):
    """A page with figures, in which every user-supplied name contains markup."""
    directory = make_dataset_directory()
    site_class = dict.fromkeys(("name", "caveat", "covariate_name"), MARKUP_NAME)
    results = write_synthetic_results(
        directory,
        name=MARKUP_NAME,
        tree=f"(('{MARKUP_NAME}',B),C)",
        model="context",
        tile_counts={MARKUP_NAME: 6, "chr1": 6},
        classes=[site_class | {"covariate": (0, 1, 2)}],
        warnings={"tree": [MARKUP_NAME]},
        sti1=0.1,
    )
    write_figures(results, directory / "figures")
    return ParsedPage(results)


class TestSafety:
    def test_user_names_are_escaped(self, markup_page):
        assert markup_page.text.count(MARKUP_NAME) >= 20
        assert not any("onerror" in attributes for _, attributes in markup_page.tags)

    def test_report_markup_is_not_escaped(self, markup_page):
        assert not re.search(r"<(sub|small|span|a)\b", markup_page.text)

    def test_only_script_is_inline(self, markup_page):
        assert [attributes for tag, attributes in markup_page.tags if tag == "script"] == [{}]

    def test_images_are_embedded(self, markup_page):
        sources = [attributes["src"] for _, attributes in markup_page.tags if "src" in attributes]
        assert len(sources) == 11
        assert all(source.startswith("data:image/png") for source in sources)

    def test_links_are_local(self, markup_page):
        assert all(link.startswith(("#", "./")) for link in markup_page.links)

    def test_url_credentials_are_omitted(self, markup_page):
        assert "secret" not in markup_page.html
