"""The stationarity and irreversibility indices of Squartini & Arndt (2008), declared once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stiri.errors import InputError
from stiri.models.catalogue import Model
from stiri.models.process import Process
from stiri.models.rates import BASES, RATE_INDEX, REVERSE_RATE_INDICES, extract_rate_vector
from stiri.models.spectra import AFTER_C, BEFORE_G, PLAIN

# With fewer events between two bases next to a C or a G, an index of those sites shrinks toward 0.
_MIN_EVENTS_IN_CONTEXT = 4


class Hypothesis(NamedTuple):
    """A null hypothesis: its name in tables, its noun, and the question its verdict answers."""

    name: str
    noun: str
    question: str


STATIONARY = Hypothesis("stationary", "stationarity", "Is the base composition out of equilibrium?")
REVERSIBLE = Hypothesis("reversible", "reversibility", "Is the substitution process irreversible?")
HYPOTHESES = (STATIONARY, REVERSIBLE)


@dataclass(frozen=True, eq=False)
class Index:
    """A scalar function of the process on a branch.

    Attributes:
        symbol, subscript: Its typeset name.
        function: Computes it on its *working scale*, on which estimates are tested and averaged.
        hypothesis: The hypothesis under which it is 0, if any.
        is_ratio: Whether the working scale is half a log ratio, of which the index is the tanh.
        bases: The cycle that is faster when it is positive, or the two bases that it contrasts.
        needs_context: Whether it exists only in models in which neighbours affect the rates.
        parity: 1 if it is the same on the other strand, -1 if it changes sign there, else 0.
    """

    name: str
    symbol: str
    subscript: str
    function: Callable[[Process], NDArray[np.float64]]
    range: tuple[float, float] = (-1, 1)
    hypothesis: Hypothesis | None = None
    is_ratio: bool = False
    bases: str = ""
    needs_context: bool = False
    parity: int = 1

    @property
    def working_shift_column(self) -> str:
        """The column of tiles.tsv with its shift under a second outgroup, on the working scale."""
        return f"{self.name}_log_shift" if self.is_ratio else f"{self.name}_shift"

    def is_defined_in(self, model: Model) -> bool:
        return model.has_context or not self.needs_context

    def is_tested_in(self, model: Model) -> bool:
        """Return whether it belongs to a hypothesis, and `model` does not fix it at 0."""
        if self.hypothesis is REVERSIBLE:
            return self.name in model.free_iris
        return self.hypothesis is STATIONARY and not model.is_stationary

    def has_enough_events(self, process: Process) -> bool:
        if not self.needs_context or process.event_counts is None:
            return True
        counts = process.event_counts[[AFTER_C, BEFORE_G]]
        pair_counts = (counts + counts[:, REVERSE_RATE_INDICES[:12]])[
            :, _get_cycle_signs(self.bases) != 0
        ]
        return bool(pair_counts.min() >= _MIN_EVENTS_IN_CONTEXT)

    def from_working_scale(self, value: Any) -> Any:
        low, high = self.range
        return np.tanh(value) if self.is_ratio else np.maximum(np.minimum(value, high), low)

    def to_working_scale(self, value: Any) -> Any:
        return np.arctanh(np.clip(value, -1 + 1e-10, 1 - 1e-10)) if self.is_ratio else value

    def compute_derivatives(self, value: Any) -> tuple[Any, Any]:
        """Return the first two derivatives of `from_working_scale`, where its result is `value`."""
        if not self.is_ratio:
            return 1.0, 0.0
        gradient = np.maximum(1 - value**2, 2e-10)
        return gradient, -2 * value * gradient


# Eq. 7: the weights of A, C, G and T in the three STIs.
STI_WEIGHTS = np.array([[0.0, 1, 1, 0], [1, 0, 0, -1], [0, 1, -1, 0]])
_GC, _AT_SKEW, _CG_SKEW = STI_WEIGHTS


def _define_sti(subscript: str, weights: NDArray[np.float64], bases: str = "") -> Index:
    return Index(
        f"sti{subscript}",
        "STI",
        subscript,
        lambda process: (process.composition - process.equilibrium) @ weights,
        hypothesis=STATIONARY,
        bases=bases,
        parity=int(np.sign(weights @ weights[::-1])),
    )


@cache
def _get_cycle_signs(bases: str) -> NDArray[np.float64]:
    """Return (12,) signs: +1 for each rate along the cycle `bases`, and -1 for its reverse."""
    sources = np.array([BASES.index(base) for base in bases])
    targets, signs = np.roll(sources, -1), np.zeros(12)
    signs[RATE_INDEX[sources, targets]], signs[RATE_INDEX[targets, sources]] = 1, -1
    return signs


def _define_iri(name: str, subscript: str, bases: str, group_weights: dict[int, int]) -> Index:
    """Define an IRI whose log ratio is a weighted sum over context groups (eqs. 12 and 24)."""
    cycle_signs = _get_cycle_signs(bases)
    signs = np.outer([group_weights.get(group, 0) for group in range(4)], cycle_signs).ravel()
    rate_indices, weights = np.flatnonzero(signs), signs[signs != 0] / 2

    def compute_half_log_ratio(process: Process) -> NDArray[np.float64]:
        rates = process.rates.reshape(*process.rates.shape[:-2], -1)
        return np.log(rates.take(rate_indices, axis=-1)) @ weights

    return Index(
        name,
        "IRI",
        subscript,
        compute_half_log_ratio,
        hypothesis=REVERSIBLE,
        is_ratio=True,
        bases=bases,
        needs_context=group_weights.keys() != {PLAIN},
        parity=int(cycle_signs @ cycle_signs[::-1] / 8),
    )


INDICES = {
    index.name: index
    for index in (
        Index("gc", "Present GC", "", lambda process: process.composition @ _GC, (0, 1)),
        Index(
            "gc_equilibrium",
            "Equilibrium GC",
            "",
            lambda process: process.equilibrium @ _GC,
            (0, 1),
        ),
        _define_sti("1", _GC),
        _define_sti("2", _AT_SKEW, "AT"),
        _define_sti("3", _CG_SKEW, "CG"),
        _define_iri("iri1", "1", "ACTG", {PLAIN: 1}),
        _define_iri("iri2", "2", "ACGT", {PLAIN: 1}),
        _define_iri("iri3", "3", "AGCT", {PLAIN: 1}),
        # The plain sites' log ratio, plus the effects of a preceding C and of a following G.
        _define_iri("iri_cpg", "CpG", "ACTG", {PLAIN: -1, AFTER_C: 1, BEFORE_G: 1}),
    )
}
STIS, IRIS = (
    tuple(name for name, index in INDICES.items() if index.hypothesis is hypothesis)
    for hypothesis in HYPOTHESES
)
# The columns of tiles.tsv with the effects of a second outgroup.
SHIFT_COLUMNS = (
    *(f"{name}_shift" for name in (*STIS, *IRIS)),
    *(INDICES[name].working_shift_column for name in IRIS),
)
# The IRIs whose null distribution the paper shows.
NULL_INDICES = ("iri1", "iri_cpg")


@cache
def get_tested_indices(model: Model, hypothesis: Hypothesis) -> tuple[Index, ...]:
    return tuple(
        index
        for index in INDICES.values()
        if index.hypothesis is hypothesis and index.is_tested_in(model)
    )


def compute_index_values(process: Process, names: Iterable[str] = INDICES) -> dict[str, float]:
    """Return those of the indices `names` for which a single `process` has enough events."""
    return {
        index.name: index.from_working_scale(index.function(process)).item()
        for index in map(INDICES.__getitem__, names)
        if index.has_enough_events(process)
    }


def compute_rate_matrix_indices(
    rates: ArrayLike, composition: ArrayLike | None = None
) -> dict[str, float]:
    """Return the indices of a 4 x 4 generator with row = from, column = to, in the order ACGT.

    Args:
        rates: Its diagonal is ignored.
        composition: Present counts or frequencies of A, C, G, T. Without it there are no STIs.
    """
    matrix = np.asarray(rates, dtype=float)
    if matrix.shape != (4, 4) or not (
        np.isfinite(rate_vector := extract_rate_vector(matrix)).all()
    ):
        raise InputError("rates must be 4 x 4 finite numbers, in the order A, C, G, T.")
    if rate_vector.min() <= 0:
        raise InputError(f"rates must be positive off the diagonal, but has {rate_vector.min():g}.")
    counts = np.full(4, np.nan) if composition is None else np.asarray(composition, dtype=float)
    is_valid = counts.shape == (4,) and counts.min() >= 0 and 0 < counts.sum() < np.inf
    if composition is not None and not is_valid:
        raise InputError(
            f"composition must be four counts or frequencies (A, C, G, T), not {counts.tolist()}."
        )
    values = compute_index_values(Process.from_rates(rate_vector, counts / counts.sum()))
    return {
        name: value
        for name, value in values.items()
        if np.isfinite(value) and not INDICES[name].needs_context
    }
