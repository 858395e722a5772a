import pytest


@pytest.fixture
def dataset_directory(tmp_path):
    """A dataset's result directory. Its report is written to the parent directory."""
    return tmp_path / "fly"


@pytest.fixture(scope="module")
def make_dataset_directory(tmp_path_factory):
    """A factory of such directories, for fixtures that several tests share."""
    return lambda name="fly": tmp_path_factory.mktemp("results") / name
