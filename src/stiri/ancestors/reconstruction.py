"""A branch's ancestor and substitutions, as the text of one piece of the reference at a time."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stiri.alignment.store.store import Store
from stiri.alignment.store.unmasked import find_aligned_edges
from stiri.ancestors.calls import CONFIDENT_PROBABILITY, Piece
from stiri.ancestors.model import TreeModel
from stiri.ancestors.pattern_kernels import NO_OBSERVATION, find_patterns
from stiri.ancestors.posteriors import BranchPruner
from stiri.ancestors.pruning_kernels import compute_end_posteriors
from stiri.errors import InputError
from stiri.numeric.arrays import (
    Int64Array,
    UInt8Array,
    compute_offsets,
    expand_intervals,
    split_into_batches,
)
from stiri.numeric.intervals import POSITION_BITS, POSITION_MASK

MIN_SUBSTITUTION_PROBABILITY = 0.01
SUBSTITUTION_HEADER = b"#chrom\tstart\tend\tancestral\tderived\tleft\tright\tprobability\n"
_LINE_WIDTH = 60
# In reference positions. A multiple of the line width, so that a piece holds whole lines.
PIECE_SIZE = _LINE_WIDTH << 13
# Enough for every pattern of three species with no base missing.
_MAX_CACHED_OBSERVATIONS = 1 << 20

# Ensembl's letters: four confident bases, four uncertain ones, a failure and no alignment.
_LETTERS = np.frombuffer(b"ACGTacgtN.", np.uint8)
_UNRESOLVED, _NO_CALL = 8, 9
_LETTER_REASONS = ["confident"] * 4 + ["uncertain"] * 4 + ["unresolved", "no_relative"]
_BASE_LETTERS = np.frombuffer(b"ACGTN", np.uint8)
_PROBABILITY_DECIMALS = 4
_ROW_TEMPLATE = np.frombuffer(b"\tA\tA\tA\tA\t0.0000\n", np.uint8)


class _PatternCalls(NamedTuple):
    """The calls for each pattern.

    Attributes:
        letter_indices: (patterns,) into `_LETTERS`.
        row_counts: (patterns,) substitutions that are listed.
        row_endings: (rows, bytes) the text of each, after its coordinates, in pattern order.
    """

    letter_indices: UInt8Array
    row_counts: Int64Array
    row_endings: UInt8Array

    def concatenate(self, other: _PatternCalls) -> _PatternCalls:
        return _PatternCalls(
            np.concatenate([self.letter_indices, other.letter_indices]),
            np.concatenate([self.row_counts, other.row_counts]),
            np.concatenate([self.row_endings, other.row_endings]),
        )


def plan_pieces(store: Store) -> list[Int64Array]:
    """Divide the chosen chromosomes, at full length, into pieces of (spans, 2) keys.

    Raises:
        InputError: If a chromosome's name cannot stand in an indexed file.
    """
    ids = store.list_chosen_chromosome_ids()
    for name in map(store.chromosomes.__getitem__, ids):
        if re.search(r"\s|^#", name):
            raise InputError(
                f"The chromosome {name!r} has whitespace or a leading # in its name, which FASTA "
                "and tabix indexes do not allow. Rename it, for example with fasta_chrom."
            )
    span_counts = -(-store.lengths[ids] // PIECE_SIZE)
    starts = expand_intervals(np.zeros_like(span_counts), span_counts) * PIECE_SIZE
    ends = np.minimum(starts + PIECE_SIZE, store.lengths[ids].repeat(span_counts))
    spans = (ids.repeat(span_counts) << POSITION_BITS)[:, None] + np.column_stack([starts, ends])
    return [spans[batch] for batch in split_into_batches(ends - starts, PIECE_SIZE)]


class Reconstructor:
    """Reconstructs the upper end of one branch, and the substitutions along it.

    With few species most patterns recur, so their calls are cached from piece to piece. A
    pattern's calls depend on nothing else, so the cache changes no result.
    """

    def __init__(self, store: Store, model: TreeModel, branch: str) -> None:
        self._store, self._pruner = (
            store,
            BranchPruner(store, model, model.tree.names.index(branch)),
        )
        self._cache: tuple[NDArray[np.int32], _PatternCalls] | None = None

    def _get_calls(self, patterns: NDArray[np.int32]) -> tuple[_PatternCalls, NDArray[np.int32]]:
        """Return calls that include those of distinct `patterns`, and the index of each."""
        if self._cache is None or self._cache[0].size > _MAX_CACHED_OBSERVATIONS:
            self._cache = patterns[:0], _call_patterns(self._pruner, patterns[:0])
        cached_patterns, calls = self._cache
        slots = np.concatenate([cached_patterns, patterns]).T.copy()
        # Patterns are numbered by first occurrence, so the cached ones keep their indices.
        all_patterns, indices = find_patterns(slots, np.arange(slots.shape[1]))
        new_calls = _call_patterns(self._pruner, all_patterns[len(cached_patterns) :])
        calls = calls.concatenate(new_calls)
        self._cache = all_patterns, calls
        return calls, indices[len(cached_patterns) :]

    def reconstruct_piece(self, spans: Int64Array) -> Piece:
        """Return the FASTA lines and the substitution rows of one piece of `plan_pieces`."""
        store = self._store
        edges = find_aligned_edges(store.reader, spans.ravel())
        keys = expand_intervals(edges[::2], np.diff(edges)[::2])
        patterns, pattern_indices = find_patterns(*self._pruner.read_observations(edges))
        calls, call_indices = self._get_calls(patterns)
        letter_indices, row_counts = (
            calls.letter_indices[call_indices],
            calls.row_counts[call_indices],
        )
        letters, has_rows = _LETTERS[letter_indices], row_counts > 0
        first_rows = compute_offsets(calls.row_counts)[call_indices]
        description = " simulated" if store.metadata.is_simulated else ""

        fasta_parts, row_parts = [], []
        for (start, end), (first, last) in zip(
            spans.tolist(), keys.searchsorted(spans), strict=True
        ):
            name, indices = store.chromosomes[start >> POSITION_BITS], pattern_indices[first:last]
            if not start & POSITION_MASK:
                fasta_parts.append(f">{name}{description}\n".encode())
            sequence = np.full(end - start, _LETTERS[_NO_CALL])
            sequence[keys[first:last] - start] = letters.take(indices)
            fasta_parts.append(_wrap_lines(sequence))

            listed = np.flatnonzero(has_rows.take(indices))
            counts = row_counts[indices[listed]]
            positions = (keys[first + listed] & POSITION_MASK).repeat(counts)
            rows = expand_intervals(first_rows[indices[listed]], counts)
            row_parts.append(_format_rows(name, positions, calls.row_endings.take(rows, axis=0)))

        call_counts = Counter(not_aligned=int(np.diff(spans).sum()) - len(keys))
        letter_counts = np.bincount(letter_indices, np.bincount(pattern_indices), len(_LETTERS))
        for reason, count in zip(_LETTER_REASONS, letter_counts, strict=True):
            call_counts[reason] += int(count)
        return [b"".join(fasta_parts), b"".join(row_parts)], call_counts


def _call_patterns(pruner: BranchPruner, patterns: NDArray[np.int32]) -> _PatternCalls:
    joint = np.empty((len(patterns), 4, 4), np.float32)
    flanks = np.empty((len(patterns), 4, 4, 2), np.uint8)
    transitions = pruner.model.transitions[pruner.node]
    for batch, uppers, lowers in pruner.iter_partials(patterns):
        joint[batch], flanks[batch] = compute_end_posteriors(uppers, lowers, transitions)

    posteriors, has_relative = np.einsum("pad->pa", joint), pruner.has_relative(patterns)
    bases = posteriors.argmax(axis=1)
    probabilities = posteriors[np.arange(len(bases)), bases]
    letter_indices = np.select(
        [~has_relative, probabilities >= CONFIDENT_PROBABILITY, probabilities >= 0.5],
        [_NO_CALL, bases, bases + 4],
        _UNRESOLVED,
    )
    # With no species below the branch, the site may have been deleted and not substituted.
    has_descendant = (patterns[:, : pruner.lower_slot_count] != NO_OBSERVATION).any(axis=1)
    is_listed = (joint >= MIN_SUBSTITUTION_PROBABILITY) & ~np.eye(4, dtype=bool)
    is_listed[~(has_relative & has_descendant)] = False
    cells = row_patterns, ancestral, derived = np.unravel_index(
        np.flatnonzero(is_listed), joint.shape
    )
    endings = np.tile(_ROW_TEMPLATE, (len(ancestral), 1))
    endings[:, 1:8:2] = _BASE_LETTERS[np.column_stack([ancestral, derived, flanks[cells]])]
    scaled = np.rint(joint[cells] * 10.0**_PROBABILITY_DECIMALS).astype(np.int64)
    endings[:, [9, 11, 12, 13, 14]] = _to_digits(scaled, _PROBABILITY_DECIMALS + 1)
    row_counts = np.bincount(row_patterns, minlength=len(patterns))
    return _PatternCalls(letter_indices.astype(np.uint8), row_counts, endings)


def _to_digits(values: Int64Array, width: int) -> UInt8Array:
    """Return the (values, width) ASCII digits of integers, padded with zeros."""
    digits = np.empty((width, len(values)), np.uint8)
    for row in digits[::-1]:
        quotients = values // 10
        row[:], values = values - 10 * quotients + ord("0"), quotients
    return digits.T


def _format_rows(chrom: str, positions: Int64Array, endings: UInt8Array) -> bytes:
    """Return a BED line for each of the sorted `positions`, which continues with its ending."""
    parts = []
    # Between these bounds, both the start and the end keep their number of digits.
    bounds = positions.searchsorted([10**power - n for power in range(1, 14) for n in (1, 0)])
    for starts, rests in zip(np.split(positions, bounds), np.split(endings, bounds), strict=True):
        if len(starts):
            fields = []
            for prefix, values in ((f"{chrom}\t".encode(), starts), (b"\t", starts + 1)):
                fields.append(np.tile(np.frombuffer(prefix, np.uint8), (len(values), 1)))
                fields.append(_to_digits(values, len(str(values[0]))))
            parts.append(np.hstack([*fields, rests]).tobytes())
    return b"".join(parts)


def _wrap_lines(sequence: UInt8Array) -> bytes:
    line_ends = np.append(np.arange(_LINE_WIDTH, len(sequence), _LINE_WIDTH), len(sequence))
    return np.insert(sequence, line_ends, ord("\n")).tobytes()
