"""Configs as people type them: read alike, or refused with the cause."""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from stiri.cli import main
from stiri.config.loading import load_config
from stiri.config.workflow import DATASET_OPTIONS, PRESETS, TOP_LEVEL_OPTIONS
from stiri.errors import InputError
from stiri.sources import WORKFLOW_ROOT
from stiri.workflow.datasets import resolve_datasets

CLEAN = """\
seed: 3
datasets:
  - name: mine
    alignment: [a.maf]
    tree: ((A,B),C)
    chromosomes: [chr1, chr2]
    model: rcs+cpg
    tile_size: 50000
    compare_models: true
"""
LARGE_TREE = "(" * 32 + "s0," + ",".join(f"s{index})" for index in range(1, 33))


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.maf", "b.maf", "genes.gtf"):
        Path(name).write_text(name)
    Path("tree.nwk").write_bytes("((A:0.1,B:0.2):0.1,\r\nC:1);\r\n".encode("utf-16"))


def resolve_text(text, **overrides):
    Path("config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return resolve_datasets(load_config([Path("config.yaml")], overrides))[0]


def resolve_preset(name, **overrides):
    return resolve_datasets(load_config([], {"preset": name, **overrides}), must_exist=False)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("[a.maf]", "a.maf"),
        ("[chr1, chr2]", "chr1, chr2"),
        *(("50000", size) for size in ("50kb", "50 kb", "5e4", "50,000", "0.05Mb", "'50000'")),
        ("rcs+cpg", "RCS + CpG"),
        ("true", "Yes"),
        ("((A,B),C)", "((A:0.1,B:0.2):0.1,C:1);"),
        ("((A,B),C)", "(('A','B'),'C');"),
        ("((A,B),C)", '"((A, B), C);"'),
        ("((A,B),C)", "tree.nwk"),
        ("((A,B),C)", "(A,B,C)\n    outgroup: C"),
        ("true", "true\n    mask:\n    focal: ~"),
        ("    ", "\N{NO-BREAK SPACE}" * 4),
    ],
)
def test_another_spelling_gives_the_same_dataset(clean, typed):
    expected, actual = (resolve_text(text)["mine"] for text in (CLEAN, CLEAN.replace(clean, typed)))
    actual.config.pop("outgroup", None)
    assert (actual.config, actual.files) == (expected.config, expected.files)
    assert [actual.config[key] for key in ("tile_size", "seed", "tree")] == [
        50_000,
        3,
        "((A,B),C);",
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_windows_editors_bytes(encoding):
    text = f"# Müller\u2019s run\n{CLEAN}".replace("\n", "\r\n")
    assert resolve_text(text.encode(encoding)) == resolve_text(CLEAN)


def test_names_that_yaml_would_take_for_numbers_or_flags_stay_text():
    text = CLEAN.replace("mine", "NO").replace("chr1, chr2", "010, 1_1, 1.10")
    assert resolve_text(text)["NO"].selection.chromosomes == ("010", "1_1", "1.10")


@pytest.mark.parametrize(
    ("clean", "typed", "message"),
    [
        ("tile_size", "tilesize", "Did you mean 'tile_size'"),
        ("datasets", "Dataset", "Did you mean 'datasets'"),
        ("rcs+cpg", "hky", "Did you mean 'hky85'"),
        ("a.maf", "a.mfa", "Did you mean 'a.maf'"),
        ("[a.maf]", "a.maf, b.maf", "as a list"),
        ("[a.maf]", "*.maf", "line 4 .*quotes"),
        ("[a.maf]", ".", "is a directory"),
        ("    model", "\tmodel", "line 7 .*not tabs"),
        ("true", "true\n    model: gtr", "line 10 .*given twice"),
        ("true", "true\n    focal: a", "Did you mean 'A'"),
        ("true", "true\n    focal: C", "not identifiable"),
        ("true", "true\n    mirror: here", "top level"),
        ("true", "true\nalignment: a.maf", "belongs to a dataset"),
        ("true", "true\n    method: paper\n    site_rates: gamma", "uniform site rates only"),
        ("true", "true\n    site_rates: gamma", "use the model 'context'"),
        ("true", "true\n  - name: MINE", "Another dataset"),
        ("true", "perhaps", "compare_models: expected true or false"),
        ("50000", "0", "tile_size"),
        ("50000", "50.000", "tile_size"),
        ("seed: 3", "seed: -3", "seed"),
        ("seed: 3", "preset: apes", "not both"),
        ("mine", "../up", "becomes a directory"),
        ("mine", "paper", "the workflow itself"),
        ("((A,B),C)", "((A,B),C", "not one Newick tree"),
        ("((A,B),C)", "auto", "needs 'species'"),
        ("((A,B),C)", "auto\n    species: [Hsap, Ptro, Ppyg]\n    outgroup: Ppig", "mean 'Ppyg'"),
        pytest.param(
            "((A,B),C)\n    chromosomes: [chr1, chr2]\n    model: rcs+cpg",
            LARGE_TREE,
            "compare_models.*at most 32",
            id="compare_models-on-33-species",
        ),
        ("  - name: mine\n    alignment", "  - alignment", "must open with '- name:'"),
        (
            "alignment: [a.maf]",
            "simulate: {scenario: fly}",
            "simulate: Give 'scenario' and 'chromosomes'",
        ),
        ("true", "true\n    batch_size: 0", "batch_size: expected a whole number of at least 1"),
        ("true", "true\n    reference: [A, B]", "reference: expected one value"),
        ("true", "true\n    truth: a.maf", "a.maf lacks the columns branch"),
        pytest.param(CLEAN, "", "stiri init", id="empty"),
    ],
)
def test_a_mistake_is_named(clean, typed, message):
    with pytest.raises(InputError, match=message):
        resolve_text(CLEAN.replace(clean, typed))


def test_a_name_in_an_unknown_encoding_is_refused():
    with pytest.raises(InputError, match="UTF-8"):
        resolve_text(CLEAN.replace("mine", "Müller").encode("cp1252"))


@given(
    st.integers(0, len(CLEAN)), st.integers(0, 12), st.text(":-[]{},'\"*&!#?|<~\n\t a1", max_size=4)
)
def test_no_edit_gives_a_traceback(tmp_path_factory, start, length, typed):
    path = tmp_path_factory.getbasetemp() / "edited.yaml"
    path.write_text(CLEAN[:start] + typed + CLEAN[start + length :])
    try:
        datasets, _ = resolve_datasets(load_config([path], {}), must_exist=False)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert all(dataset.options.tile_size > 0 for dataset in datasets.values())


def test_a_dataset_overrides_its_files_top_level():
    settings = resolve_text(f"model: gtr\nmethod: paper\n{CLEAN}")["mine"].settings
    assert (settings.model, settings.method) == ("rcs+cpg", "paper")


def test_the_command_line_overrides_the_file():
    assert resolve_text(f"model: gtr\n{CLEAN}", model="K80")["mine"].settings.model == "k80"


@pytest.mark.parametrize("typed", ["", "auto", "Auto"], ids=["empty", "lower-case", "capitalised"])
def test_tile_size_is_auto_by_default(typed):
    assert resolve_text(CLEAN.replace("50000", typed))["mine"].options.tile_size == "auto"


def test_a_file_named_twice_is_read_once():
    text = CLEAN.replace("[a.maf]", f"['*.maf', {Path('a.maf').resolve()}]")
    assert resolve_text(text)["mine"].files["alignment"] == ["a.maf", "b.maf"]


def test_one_setting_switches_the_paper_preset_to_the_fast_method():
    assert {dataset.settings.method for dataset in resolve_preset("paper")[0].values()} == {"paper"}
    switched = resolve_preset("paper", method="fast")[0].values()
    assert {(dataset.settings.method, dataset.settings.site_rates) for dataset in switched} == {
        ("fast", "uniform")
    }


def test_a_local_copy_stands_in_for_downloads():
    datasets, _ = resolve_preset("paper", mirror="/copy/")
    assert datasets["fly"].files["alignment"][0] == "/copy/goldenPath/dm3/multiz15way/chr2L.maf.gz"


def test_paper_scale_has_the_papers_tile_counts():
    counts = [
        sum(
            size // dataset.options.tile_size
            for size in dataset.workflow.simulate["chromosomes"].values()
        )
        for dataset in resolve_preset("paper-scale")[0].values()
    ]
    assert counts == [539, 2413]


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize("tiles", [1, 7, 2413])
def test_batches_hold_every_tile_once(name, tiles):
    for dataset in resolve_preset(name)[0].values():
        spans = [
            map(int, batch.split("-"))
            for batch in dataset.plan_batches(tiles, dataset.estimate_fit_seconds(1))
        ]
        numbers = [tile for first, last in spans for tile in range(first, last + 1)]
        assert numbers == list(range(1, tiles + 1))


@pytest.mark.parametrize("key", DATASET_OPTIONS | TOP_LEVEL_OPTIONS)
def test_the_manual_describes_every_key(key):
    assert f"`{key}`" in (WORKFLOW_ROOT / "docs" / "config.md").read_text()


def test_init_never_overwrites():
    Path("config.yaml").write_text("mine")
    assert "exists already" in CliRunner().invoke(main, ["init"]).output
    assert Path("config.yaml").read_text() == "mine"


def test_the_comments_of_inits_config_show_the_defaults():
    assert CliRunner().invoke(main, ["init"]).exit_code == 0
    text = Path("config.yaml").read_text()
    Path("chr1.maf.gz").touch()
    Path("genes.gtf.gz").touch()
    keys = "tile_size|model|method|site_rates|compare_models|cross_check|tile_by|gap_margin"
    assert resolve_text(re.sub(f"# ({keys}):", r"\1:", text)) == resolve_text(text)
