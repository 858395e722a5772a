"""A minimal writer of bigWig and bigMaf, independent of the libraries that read them.

The layout is that of Kent et al. (2010), Bioinformatics 26:2204, supplementary tables 5 to 17.
"""

import struct
import zlib

# The header is followed by ten blank zoom headers, as in the files of UCSC's tools.
HEADER_SIZE, SUMMARY_SIZE, KEY_SIZE = 64 + 10 * 24, 40, 32
BIGMAF_SCHEMA = b"""table bedMaf "MAF blocks" (
string chrom; "Chromosome"
uint chromStart; "Start"
uint chromEnd; "End"
lstring mafBlock; "MAF block"
)
\0"""


def encode_bbi(magic, chrom_sizes, blocks, schema=b""):
    """`blocks` holds the chromosome, start, end and uncompressed bytes of each data block."""
    chrom_ids = {chrom: index for index, chrom in enumerate(chrom_sizes)}
    chrom_tree = struct.pack("<IIIIQQ", 0x78CA8C91, len(chrom_ids), KEY_SIZE, 8, len(chrom_ids), 0)
    chrom_tree += struct.pack("<BBH", 1, 0, len(chrom_ids))
    for chrom, size in chrom_sizes.items():
        chrom_tree += struct.pack(f"<{KEY_SIZE}sII", chrom.encode(), chrom_ids[chrom], size)

    summary_offset = HEADER_SIZE + len(schema)
    tree_offset = summary_offset + SUMMARY_SIZE
    data_offset = tree_offset + len(chrom_tree)
    data, leaves = struct.pack("<Q", len(blocks)), []
    for chrom, start, end, content in blocks:
        compressed = zlib.compress(content)
        span = chrom_ids[chrom], start, chrom_ids[chrom], end
        leaves.append((*span, data_offset + len(data), len(compressed)))
        data += compressed

    index_offset = data_offset + len(data)
    total_span = (*leaves[0][:2], *leaves[-1][2:4])
    index = struct.pack(
        "<IIQIIIIQII", 0x2468ACE0, len(leaves), len(leaves), *total_span, index_offset, 1, 0
    )
    index += struct.pack("<BBH", 1, 0, len(leaves))
    index += b"".join(struct.pack("<IIIIQQ", *leaf) for leaf in leaves)

    fields = (4, 3, HEADER_SIZE) if schema else (0, 0, 0)
    offsets = tree_offset, data_offset, index_offset
    buffer_size = max(len(block[3]) for block in blocks)
    header = struct.pack(
        "<IHHQQQHHQQIQ", magic, 4, 0, *offsets, *fields, summary_offset, buffer_size, 0
    )
    header = header.ljust(HEADER_SIZE, b"\0")
    return header + schema + bytes(SUMMARY_SIZE) + chrom_tree + data + index


def encode_bigwig(chrom_sizes, intervals, record_type):
    """One section per chromosome. `intervals` maps a chromosome to its (start, end, value)."""
    type_code = {"bedGraph": 1, "variableStep": 2, "fixedStep": 3}[record_type]
    blocks = []
    for chrom, rows in intervals.items():
        start, end = rows[0][0], rows[-1][1]
        span = rows[0][1] - start
        step = rows[1][0] - start if len(rows) > 1 else span
        chrom_id = list(chrom_sizes).index(chrom)
        section = struct.pack("<5IBxH", chrom_id, start, end, step, span, type_code, len(rows))
        for row_start, row_end, value in rows:
            coordinates = (row_start, row_end)[: 3 - type_code]
            section += struct.pack(f"<{len(coordinates)}If", *coordinates, value)
        blocks.append((chrom, start, end, section))
    return encode_bbi(0x888FFC26, chrom_sizes, blocks)


def encode_bigmaf(chrom_sizes, records):
    """`records` holds the chromosome, start, end and `;`-separated lines of each MAF block."""
    blocks = []
    for chrom, start, end, text in records:
        record = struct.pack("<III", list(chrom_sizes).index(chrom), start, end) + text.encode()
        blocks.append((chrom, start, end, record + b"\0"))
    return encode_bbi(0x8789F2EB, chrom_sizes, blocks, BIGMAF_SCHEMA)
