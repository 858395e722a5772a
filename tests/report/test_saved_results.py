"""Reading a dataset's result tables."""

import pytest
from report.synthetic_results import write_synthetic_results

QUOTED_NAME = 'x\n\tA\t"'


@pytest.mark.parametrize("focal", [QUOTED_NAME, "A"], ids=["quoted name", "substring of it"])
def test_only_the_focal_branch_is_read(dataset_directory, focal):
    results = write_synthetic_results(
        dataset_directory, tree=f"(((A,B)'{QUOTED_NAME}',C),D)", focal=focal
    )
    assert results.get_table("tiles")["branch"].tolist() == [focal] * 30
