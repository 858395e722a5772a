"""The report finds a branch whose name is escaped in the tables."""

import pandas as pd

from stiri.files.tables import write_table
from stiri.report.saved_results import _read_branch_rows


def test_rows_of_a_branch_named_like_a_formula_are_found(tmp_path):
    table = pd.DataFrame({"tile": [1, 2], "branch": ["A", "=A"], "status": "ok"})
    write_table(table, tmp_path / "tiles.tsv")
    assert _read_branch_rows(tmp_path / "tiles.tsv", "=A")["tile"].tolist() == [2]
