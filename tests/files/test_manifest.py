"""stiri deletes or replaces a file only if its manifest lists it."""

import json
import os
from functools import partial
from pathlib import Path

import pytest
from workflow.runs import read_files, write_files

from stiri.errors import InputError
from stiri.files import manifest
from stiri.files.manifest import MANIFEST_NAME, delete_files, mark_own_directory, replace_files


def write_own_files(directory, contents):
    writers = {name: partial(Path.write_bytes, data=data) for name, data in contents.items()}
    replace_files(directory, writers)


def read_without_manifest(directory):
    return {name: data for name, data in read_files(directory).items() if name != MANIFEST_NAME}


def test_own_files_are_replaced(tmp_path):
    write_own_files(tmp_path, {"a.tsv": b"1", "deep/b.tsv": b"1"})
    write_own_files(tmp_path, {"a.tsv": b"2"})
    assert read_without_manifest(tmp_path) == {"a.tsv": b"2", "deep/b.tsv": b"1"}


@pytest.mark.parametrize(
    ("foreign_path", "named_path"),
    [
        pytest.param("deep/b.tsv", "deep/b.tsv", id="file"),
        pytest.param("deep/b.tsv/inner", "deep/b.tsv", id="directory"),
        pytest.param("deep", "deep", id="file-as-parent"),
        pytest.param(MANIFEST_NAME, MANIFEST_NAME, id="file-as-manifest"),
    ],
)
def test_a_foreign_path_stops_the_whole_set(tmp_path, foreign_path, named_path):
    write_files(tmp_path, {foreign_path: b"mine"})
    with pytest.raises(InputError, match=f"{named_path} is in the way.*Move or delete"):
        write_own_files(tmp_path, {"a.tsv": b"1", "deep/b.tsv": b"1"})
    assert read_files(tmp_path) == {foreign_path: b"mine"}


def test_a_dangling_link_is_foreign(tmp_path):
    (tmp_path / "a.tsv").symlink_to("elsewhere")
    with pytest.raises(InputError, match="a.tsv is in the way"):
        write_own_files(tmp_path, {"a.tsv": b"1"})


def test_an_edited_file_is_not_replaced(tmp_path):
    write_own_files(tmp_path, {"a.tsv": b"1"})
    write_files(tmp_path, {"a.tsv": b"edited"})
    with pytest.raises(InputError, match="changed since stiri wrote it"):
        write_own_files(tmp_path, {"a.tsv": b"2"})


def test_deletion_spares_foreign_edited_and_kept_files(tmp_path):
    write_own_files(tmp_path, dict.fromkeys(("outdated", "edited", "kept"), b"1"))
    write_files(tmp_path, {"edited": b"2", "foreign": b"1"})
    delete_files(tmp_path, keep=["kept"])
    assert set(read_without_manifest(tmp_path)) == {"edited", "kept", "foreign"}


def test_an_edited_manifest_reaches_nothing_outside_its_directory(tmp_path):
    entries = json.dumps(["../outside", str(tmp_path / "outside")]).encode()
    write_files(tmp_path, {"outside": b"", f"fly/{MANIFEST_NAME}": entries})
    delete_files(tmp_path / "fly")
    assert (tmp_path / "outside").exists()


def test_a_failed_writer_leaves_the_previous_set(tmp_path):
    write_own_files(tmp_path, {"a.tsv": b"1", "b.tsv": b"1"})
    with pytest.raises(ZeroDivisionError):
        replace_files(tmp_path, {"a.tsv": Path.touch, "b.tsv": lambda _: 1 / 0})
    assert read_without_manifest(tmp_path) == {"a.tsv": b"1", "b.tsv": b"1"}


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("rename_count", range(1, 6))
def test_a_killed_process_leaves_no_file_unlisted(tmp_path, rename_count):
    write_own_files(tmp_path, {"a.tsv": b"1"})
    if not (process_id := os.fork()):
        renames, replace = iter(range(rename_count - 1, -1, -1)), Path.replace
        Path.replace = lambda *paths: (replace(*paths), next(renames) or os._exit(0))
        write_own_files(tmp_path, {"a.tsv": b"2", "b.tsv": b"2"})
        os._exit(1)
    assert os.waitpid(process_id, 0)[1] == 0
    delete_files(tmp_path)
    assert read_without_manifest(tmp_path) == {}


def test_an_empty_directory_can_be_claimed_again_once_filled(tmp_path):
    mark_own_directory(tmp_path)
    write_files(tmp_path, {"intermediate": b""})
    mark_own_directory(tmp_path)
    assert manifest.is_own_directory(tmp_path)


@pytest.mark.parametrize("name", ["notes.txt", ".hidden", MANIFEST_NAME])
def test_a_directory_with_a_foreign_file_cannot_be_claimed(tmp_path, name):
    write_files(tmp_path, {name: b"{}"})
    with pytest.raises(InputError, match=f"{name} is in the way"):
        mark_own_directory(tmp_path)
