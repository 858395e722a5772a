"""A sequence that was aligned on the wrong strand is detected."""

import pytest
from alignment.samples import simulate_star_alignment, write_fasta

from stiri.alignment.tiling import read_tiles
from stiri.config.selection import SiteSelection
from stiri.errors import InputError


@pytest.fixture
def alignment_path(tmp_path):
    """Four close species, of which s1 is reverse-complemented."""
    base_codes = simulate_star_alignment(4, 0.05)
    base_codes[1] = 3 - base_codes[1, ::-1]
    return write_fasta(tmp_path, base_codes)


def test_reversed_sequence_among_three_is_rejected(alignment_path):
    with pytest.raises(InputError, match="^s1 .* reverse-complemented"):
        next(read_tiles(alignment_path, SiteSelection(("s0", "s1", "s2"))))


def test_reversed_sequence_among_four_raises_a_warning(alignment_path):
    with pytest.warns(UserWarning, match="^s1 .* reverse-complemented"):
        next(read_tiles(alignment_path, SiteSelection(("s0", "s1", "s2", "s3"))))
