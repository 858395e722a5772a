"""Genes that lie in several pieces, between which there is no intron.

A gene is in pieces if it is trans-spliced, if it has several `gene` lines that do not overlap, or
if it crosses the origin of a circular chromosome.
"""

from dataclasses import replace

import numpy as np

from stiri.annotation.genes import GENE, PLAIN, RNA, SPAN, Genes
from stiri.numeric.arrays import BoolArray, Int64Array, group_indices
from stiri.numeric.intervals import POSITION_BITS, POSITION_MASK, merge_intervals


def split_genes(
    genes: Genes, trans_spliced_ids: Int64Array, lengths: Int64Array, is_circular: BoolArray
) -> Genes:
    """Give each piece of a transcript its own ID, and drop the extents that bridge pieces.

    Args:
        trans_spliced_ids: Values of `genes.gene_ids`.
        lengths, is_circular: By chromosome ID.
    """
    gene_line_ids, line_counts = np.unique(genes.gene_ids[genes.roles == GENE], return_counts=True)
    ids_at_origin = genes.gene_ids[(genes.starts & POSITION_MASK == 0) & (genes.roles < RNA)]
    candidate_ids = [trans_spliced_ids, gene_line_ids[line_counts > 1], ids_at_origin]
    candidate_rows = np.flatnonzero(np.isin(genes.gene_ids, np.concatenate(candidate_ids)))
    transcript_ids, roles = genes.transcript_ids.copy(), genes.roles.copy()
    is_kept, trans_spliced = np.ones(len(roles), np.bool_), set(trans_spliced_ids.tolist())
    next_id = transcript_ids.max(initial=0) + 1
    for gene_id, indices in group_indices(genes.gene_ids[candidate_rows]):
        gene = genes.select(rows := candidate_rows[indices])
        chromosome_id = gene.starts[0] >> POSITION_BITS
        pieces = _merge_features(gene, gene.roles == GENE)
        if len(pieces) < 2:
            pieces = _split_at_origin(gene, lengths[chromosome_id], is_circular[chromosome_id])
        are_pieces_known = len(pieces) > 1
        if not are_pieces_known and gene_id in trans_spliced:
            # Any gap may be the trans-spliced one, so none is an intron, and the extents stay.
            pieces = _merge_features(gene, gene.roles < RNA)
        if len(pieces) < 2:
            continue
        # The number of pieces that start at or before each feature's first base, and its last.
        first_pieces, last_pieces = pieces[:, 0].searchsorted([gene.starts, gene.ends - 1], "right")
        is_bridge = (gene.roles >= RNA) & (first_pieces < last_pieces)
        roles[rows[is_bridge]], is_kept[rows[is_bridge]] = SPAN, not are_pieces_known
        pairs = gene.transcript_ids * (len(pieces) + 1) + first_pieces
        transcript_ids[rows] = next_id + np.unique(pairs, return_inverse=True)[1]
        next_id += len(rows)
    return replace(genes, transcript_ids=transcript_ids, roles=roles).select(is_kept)


def _merge_features(gene: Genes, is_selected: BoolArray) -> Int64Array:
    """Return the (intervals, 2) start and end keys of the union of some features."""
    return merge_intervals(gene.starts[is_selected], gene.ends[is_selected]).reshape(-1, 2)


def _split_at_origin(gene: Genes, length: int, is_circular: bool) -> Int64Array:
    """Return the (2, 2) keys of the pieces of a gene that crosses the origin; else no rows.

    Such a gene has exons at both ends of its chromosome, and its largest gap is outside it. On a
    chromosome that is not declared circular, one line for its whole extent shows that it is instead
    a gene that fills a short scaffold.
    """
    exons = _merge_features(gene, gene.roles < RNA)
    if len(exons) < 2 or exons[0, 0] & POSITION_MASK or exons[-1, 1] & POSITION_MASK < length:
        return exons[:0]
    if not is_circular and ((gene.starts <= exons[0, 0]) & (gene.ends >= exons[-1, 1])).any():
        return exons[:0]
    gap_index = (exons[1:, 0] - exons[:-1, 1]).argmax()
    return np.array([[exons[0, 0], exons[gap_index, 1]], [exons[gap_index + 1, 0], exons[-1, 1]]])


def wrap_overhangs(genes: Genes, lengths: Int64Array, is_circular: BoolArray) -> Genes:
    """Add as plain intervals the parts of features that run past the end of a circular chromosome.

    GFF3 writes a feature that crosses the origin with an end beyond the chromosome's length.
    """
    chromosome_ids = genes.starts >> POSITION_BITS
    is_overhang = is_circular[chromosome_ids] & (
        genes.ends & POSITION_MASK > lengths[chromosome_ids]
    )
    overhangs, ids = genes.select(is_overhang), chromosome_ids[is_overhang]
    wrapped = replace(
        overhangs,
        starts=np.maximum(overhangs.starts - lengths[ids], ids << POSITION_BITS),
        ends=overhangs.ends - lengths[ids],
        roles=np.full(len(ids), PLAIN),
    )
    columns = zip(vars(genes).values(), vars(wrapped).values(), strict=True)
    return Genes(*map(np.concatenate, columns)) if len(ids) else genes
