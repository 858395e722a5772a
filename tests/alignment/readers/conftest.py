import pytest
from alignment.blocks import read_runs, write_file
from alignment.samples import RANDOM_MAF


@pytest.fixture(scope="session")
def expected_runs(tmp_path_factory):
    """The runs of RANDOM_MAF, as it is read from a plain file with the default buffers."""
    return read_runs(write_file(tmp_path_factory.mktemp("plain"), RANDOM_MAF))
