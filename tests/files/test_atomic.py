"""Atomic file writes."""

import pytest

from stiri.files.atomic import write_atomically


def test_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "table").write_text("old")
    with pytest.raises(OSError), write_atomically(tmp_path / "table") as temporary_path:
        temporary_path.write_text("half")
        raise OSError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
