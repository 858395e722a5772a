"""A reference implementation of the site filters: one column at a time, on Biopython's parser."""

from collections import Counter, defaultdict
from typing import NamedTuple

from alignment.blocks import COMPLEMENT
from Bio import AlignIO


class ColumnCopy(NamedTuple):
    """One copy of a reference position. `loci` has each species' (source, strand, position)."""

    bases: str
    loci: tuple
    is_soft_masked: bool


class NaiveColumn(NamedTuple):
    bases: str
    is_adjacent: bool


def iter_forward_positions(record):
    """Yield for each column the 0-based forward position of the row's base, or None at a gap."""
    fields, position = record.annotations, record.annotations["start"]
    for letter in str(record.seq):
        if letter == "-":
            yield None
        else:
            yield position if fields["strand"] == 1 else fields["srcSize"] - 1 - position
            position += 1


def collect_copies(path, species, reference, duplicates, base_counts):
    """Return the usable copies of each (chrom, position), and add the rest to `base_counts`."""
    copies = defaultdict(list)
    for block in AlignIO.parse(path, "maf"):
        rows = {
            name: [record for record in block if record.id.split(".")[0] == name]
            for name in (*species, reference)
        }
        reference_sizes = [record.annotations["size"] for record in rows[reference]]
        if not all(rows.values()):
            base_counts["species_missing"] += sum(reference_sizes)
            continue
        if duplicates == "drop" and any(len(records) > 1 for records in rows.values()):
            base_counts["species_duplicated"] += sum(reference_sizes)
            continue
        base_counts["species_duplicated"] += sum(reference_sizes[1:])
        reference_row, records = rows[reference][0], [rows[name][0] for name in species]
        strand = reference_row.annotations["strand"]
        positions = [list(iter_forward_positions(record)) for record in records]
        for column, position in enumerate(iter_forward_positions(reference_row)):
            if position is None:
                continue
            letters = "".join(record.seq[column] for record in records)
            letters = letters if strand == 1 else letters.translate(COMPLEMENT)
            if "-" in letters:
                base_counts["gap"] += 1
            elif set(letters.upper()) - set("ACGT"):
                base_counts["ambiguous_base"] += 1
            else:
                loci = tuple(
                    (record.id, record.annotations["strand"] * strand, row_positions[column])
                    for record, row_positions in zip(records, positions, strict=True)
                )
                is_soft_masked = any(map(str.islower, letters + reference_row.seq[column]))
                copies[reference_row.id.split(".", 1)[1], position].append(
                    ColumnCopy(letters.upper(), loci, is_soft_masked)
                )
    return copies


def group_into_runs(keys, loci_by_key):
    runs = []
    for chrom, position in sorted(keys):
        previous_loci = loci_by_key.get((chrom, position - 1))
        is_adjacent = previous_loci and loci_by_key[chrom, position] == tuple(
            (source, strand, locus + strand) for source, strand, locus in previous_loci
        )
        if is_adjacent and runs and runs[-1][-1] == (chrom, position - 1):
            runs[-1].append((chrom, position))
        else:
            runs.append([(chrom, position)])
    return runs


def read_naive_runs(
    path, species, reference, duplicates="drop", drop_soft_masked=False, gap_margin=0, masks=()
):
    """Return the expected result of `alignment.blocks.read_columns`.

    Args:
        masks: (reason, predicate on (chrom, position)) in order of precedence.
    """
    base_counts = Counter()
    copies = collect_copies(path, species, reference, duplicates, base_counts)
    loci_by_key = {}
    for key, key_copies in copies.items():
        base_counts["repeated_position"] += len(key_copies) - 1
        if len({copy.bases for copy in key_copies}) > 1:
            base_counts["conflicting_copies"] += 1
        else:
            has_unique_loci = len({copy.loci for copy in key_copies}) == 1
            loci_by_key[key] = key_copies[0].loci if has_unique_loci else None

    interior_keys = {
        key
        for run in group_into_runs(loci_by_key, loci_by_key)
        for key in run[gap_margin:][: -gap_margin or None]
    }
    filters = [
        *masks,
        (
            "soft_masked",
            lambda key: drop_soft_masked and any(c.is_soft_masked for c in copies[key]),
        ),
        ("near_gap", lambda key: key not in interior_keys),
        ("used", lambda key: True),
    ]
    reasons = {
        key: next(reason for reason, predicate in filters if predicate(key)) for key in loci_by_key
    }
    base_counts.update(reasons.values())
    runs = [
        (
            *run[0],
            run[-1][1] + 1,
            *map("".join, zip(*(copies[key][0].bases for key in run), strict=True)),
        )
        for run in group_into_runs([key for key in reasons if reasons[key] == "used"], loci_by_key)
    ]
    return runs, dict(+base_counts)


def read_naive_columns(path, species, **options):
    """Return the `NaiveColumn` of each (chrom, position) of `one`, and the counts by reason."""
    runs, base_counts = read_naive_runs(path, species, "one", **options)
    columns = {
        (chrom, start + offset): NaiveColumn("".join(letters), offset > 0)
        for chrom, start, _, *sequences in runs
        for offset, letters in enumerate(zip(*sequences, strict=True))
    }
    return columns, base_counts
