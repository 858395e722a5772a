from collections import Counter

import pytest
from report.parsed_page import ParsedPage
from report.synthetic_results import add_tables, write_synthetic_results

from stiri.ancestors.calls import CALL_MEANINGS, build_call_table


@pytest.mark.parametrize("name", ["ancestor_calls", "variant_calls"])
def test_the_page_says_why_the_rest_was_not_called(dataset_directory, name):
    results = write_synthetic_results(dataset_directory)
    counts = {"<b>A": Counter(confident=7500, not_aligned=2500)}
    add_tables(results, **{name: build_call_table(counts, "positions")})
    _, (_, share, count, meaning) = ParsedPage(results).find_rows("<b>A")
    assert (float(share[:-1]), count, meaning) == (25, "2,500", CALL_MEANINGS["not_aligned"])
