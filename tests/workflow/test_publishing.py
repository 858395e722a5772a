"""A directory of results/ holds one run, beside the user's files."""

import pytest
from workflow.runs import read_files, write_files

from stiri.errors import InputError
from stiri.files.manifest import MANIFEST_NAME
from stiri.workflow.publishing import find_other_datasets, publish_files, require_only_example

EXAMPLE = {"fly": "small"}
EXAMPLE_FILES = {
    "fly/tiles.tsv": b"",
    "fly/provenance.json": b'{"config": {"simulate": "small"}}',
    "validation/checks.tsv": b"",
}
USER_FILES = {"notes.tsv": b"mine", "figures/mine.png": b"mine", "models.tsv": b"tile\t"}


@pytest.fixture
def publish(tmp_path):
    """Publishes some of three finished files, and returns what the results then hold."""
    work, results = tmp_path / "work", tmp_path / "results"
    write_files(work, {"a.tsv": b"a", "b.nwk": b"b", "figures/deep/c.png": b"c"})
    write_files(results, USER_FILES)

    def publish_names(*names, keep=()):
        publish_files(work, results, [work / name for name in names], keep=keep)
        return {name: data for name, data in read_files(results).items() if name != MANIFEST_NAME}

    return publish_names


def test_a_new_set_replaces_the_previous_one(publish):
    publish("a.tsv", "b.nwk", "figures")
    assert publish("a.tsv") == USER_FILES | {"a.tsv": b"a"}


def test_files_that_are_still_current_stay(publish):
    publish("a.tsv", "b.nwk")
    expected = USER_FILES | {"a.tsv": b"a", "figures/deep/c.png": b"c"}
    assert publish("figures", keep=["a.tsv"]) == expected


def test_the_example_may_replace_itself(tmp_path):
    write_files(tmp_path, EXAMPLE_FILES)
    require_only_example(tmp_path, EXAMPLE)
    assert not find_other_datasets(tmp_path, EXAMPLE)


@pytest.mark.parametrize(
    ("name", "provenance"),
    [
        pytest.param("fly", b'{"config": {"alignment": ["a.maf"]}}', id="real-data"),
        pytest.param("fly", b'{"config": {"simulate": "larger"}}', id="other-simulation"),
        pytest.param("fly", b"{", id="damaged-provenance"),
        pytest.param("mine", b'{"config": {"simulate": "small"}}', id="other-name"),
    ],
)
def test_the_example_refuses_other_results(tmp_path, name, provenance):
    write_files(tmp_path, EXAMPLE_FILES | {f"{name}/provenance.json": provenance})
    with pytest.raises(InputError, match=f"{name} holds results"):
        require_only_example(tmp_path, EXAMPLE)
