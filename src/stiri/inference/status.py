"""Every status that a branch can have in a tile, declared once."""

from typing import NamedTuple


class Status(NamedTuple):
    """A value of the `status` column of tiles.tsv, with its meaning and any remedy.

    Attributes:
        is_sparse: Whether more columns would cure it, so that the tile can be fitted in a group.
    """

    name: str
    meaning: str
    advice: str = ""
    is_sparse: bool = False

    def format_explanation(self) -> str:
        return f"{self.meaning}; {self.advice}" if self.advice else self.meaning


_SPARSE_DATA_ADVICE = "use more data or a simpler model"

OK = Status("ok", "fitted and used")
SHORT = Status("short", "not a whole tile, so left out of the paper's statistics")
NO_COLUMNS = Status(
    "no_columns",
    "the branch's species share no usable column",
    "see their coverage by stiri inspect",
)
NO_NEIGHBOURS = Status(
    "no_neighbours",
    "no site has both its true neighbours",
    "give unbroken stretches, or choose the model rcs or general",
)
IDENTICAL = Status("identical", "no column varies", "check that the species differ", is_sparse=True)
TOO_FEW_SUBSTITUTIONS = Status(
    "too_few_substitutions",
    "a kind of substitution is too rare for the tests",
    _SPARSE_DATA_ADVICE,
    is_sparse=True,
)
RATE_AT_ZERO = Status(
    "rate_at_zero", "a rate that the indices need is zero", _SPARSE_DATA_ADVICE, is_sparse=True
)
SATURATED = Status(
    "saturated",
    "the species are too far apart to trace their ancestor",
    "choose closer species, or the model rcs or general",
)
BASE_MISSING = Status("base_missing", "one of the four bases is absent")
NOT_CONVERGED = Status(
    "not_converged", "the fit did not converge", _SPARSE_DATA_ADVICE, is_sparse=True
)

STATUSES = {
    status.name: status
    for status in (
        OK,
        SHORT,
        NO_COLUMNS,
        NO_NEIGHBOURS,
        IDENTICAL,
        TOO_FEW_SUBSTITUTIONS,
        RATE_AT_ZERO,
        SATURATED,
        BASE_MISSING,
        NOT_CONVERGED,
    )
}
