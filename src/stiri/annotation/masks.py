"""Mapping the intervals of annotations to keys on the reference."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stiri.annotation.chromosome_names import ChromosomeNames
from stiri.annotation.regions import SEQUENCE_TYPE_PATTERN, Annotation
from stiri.errors import InputError, format_truncated_list
from stiri.numeric.arrays import Int64Array
from stiri.numeric.intervals import POSITION_BITS

# Unannotated chromosomes are reported if together they reach either threshold.
_MIN_REPORTED_FRACTION, _MIN_REPORTED_BASES = 0.01, 1_000_000


class MappedIntervals(NamedTuple):
    """The intervals of annotations on the reference.

    Attributes:
        spans: (intervals, 2) start and end keys.
        strands: (intervals,) 1, -1 or 0. Empty for coding bases.
        warnings: Signs that a file is for another assembly, or matches only partly.
    """

    spans: Int64Array
    strands: np.ndarray
    warnings: list[str]


def map_annotations_to_reference(
    annotations: Sequence[Annotation], chromosomes: ChromosomeNames, lengths: Int64Array
) -> MappedIntervals:
    """Convert intervals to keys, given each chromosome's length, or 0 where it is unknown."""
    all_spans, all_strands, warnings = [], [], []
    is_annotated, unmatched_by_file = np.zeros(len(lengths), bool), {}
    for annotation in annotations:
        names = sorted(
            {*annotation.edges, *(item.chrom for item in annotation.sequence_candidates)}
        )
        ids = chromosomes.match(names, annotation.name, annotation.sequence_lengths)
        unmatched_by_file[annotation.name] = [name for name in names if name not in ids]
        is_annotated[list(ids.values())] = True
        _resolve_sequence_candidates(annotation, {name: lengths[ids[name]] for name in ids})
        overrun_names = []
        for name, chromosome_id in ids.items():
            spans = np.frombuffer(annotation.edges[name], np.int64).reshape(-1, 2)
            strands = np.frombuffer(annotation.strands[name], np.int8)
            if 0 < (length := lengths[chromosome_id]) < spans.max(initial=0):
                if name in annotation.circular_chromosomes:
                    spans = np.vstack([np.minimum(spans, length), np.maximum(spans - length, 0)])
                    strands = np.tile(strands, 2)
                else:
                    overrun_names.append(name)
            all_spans.append(spans + (chromosome_id << POSITION_BITS))
            all_strands.append(strands)
        if not any(annotation.edges.values()):
            raise InputError(
                f"{annotation.name} holds no intervals but whole sequences. Give those as BED, or "
                "choose them with `chromosomes`."
            )
        warnings += annotation.warnings
        if overrun_names:
            warnings.append(
                f"{annotation.name} has intervals past the end of "
                f"{format_truncated_list(overrun_names)}, so it may be for another assembly than "
                f"{chromosomes.reference}."
            )
    warnings += describe_unmatched_names(unmatched_by_file, chromosomes, lengths, is_annotated)
    return MappedIntervals(np.concatenate(all_spans), np.concatenate(all_strands), warnings)


def describe_unmatched_names(
    unmatched_by_file: Mapping[str, list[str]],
    chromosomes: ChromosomeNames,
    lengths: Int64Array,
    is_annotated: np.ndarray,
) -> list[str]:
    """Return a warning for each file whose unmatched names may be those of aligned chromosomes.

    A whole-genome file is valid for an alignment of one chromosome, so a warning requires unmatched
    names on both sides.

    Args:
        lengths, is_annotated: By chromosome id; a length is 0 if it is unknown.
    """
    unannotated = find_unannotated_chromosomes(
        chromosomes.names, np.maximum(lengths, 1), is_annotated
    )
    return [
        f"{file_name} names {format_truncated_list(unmatched)}, which the alignment lacks, and "
        f"nothing on {format_truncated_list(unannotated, 10)}. If these are the same sequences, "
        "give a table of aliases."
        for file_name, unmatched in unmatched_by_file.items()
        if unmatched and unannotated
    ]


def _resolve_sequence_candidates(annotation: Annotation, lengths: dict[str, int]) -> None:
    """Add to the annotation's intervals each candidate that does not denote its whole sequence."""
    last_ends = {name: max(edges) for name, edges in annotation.edges.items()}
    ignored_types = set()
    for record in annotation.sequence_candidates:
        length = lengths.get(record.chrom, 0)
        is_sequence_type = bool(SEQUENCE_TYPE_PATTERN.fullmatch(record.feature_type))
        if length and record.end >= length:
            if not is_sequence_type:
                ignored_types.add(record.feature_type)
        elif record.feature_type != "chromosome" and (
            length or not is_sequence_type or record.end < last_ends.get(record.chrom, np.inf)
        ):
            annotation.add(record)
    if ignored_types:
        annotation.warnings.append(
            f"In {annotation.name}, features of type "
            f"{format_truncated_list(sorted(ignored_types))} that span a whole sequence are "
            "ignored. To count them, give them as BED."
        )


def find_unannotated_chromosomes(
    names: Sequence[str], sizes: Int64Array, is_annotated: np.ndarray
) -> list[str]:
    """Return the unannotated chromosomes, largest first, if their total size is worth reporting.

    The sizes are summed because all the scaffolds of a draft assembly are small.
    """
    threshold = max(1, min(_MIN_REPORTED_BASES, _MIN_REPORTED_FRACTION * sizes.sum()))
    sizes = np.where(is_annotated, 0, sizes)
    if sizes.sum() < threshold:
        return []
    return [names[index] for index in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]
