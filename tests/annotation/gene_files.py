"""The same three genes in every supported annotation format, and helpers that apply them."""

import gzip
import re

import numpy as np
from alignment.blocks import read_runs, write_file

from stiri.annotation.chromosome_names import ChromosomeNames
from stiri.annotation.masks import map_annotations_to_reference
from stiri.annotation.regions import read_annotation
from stiri.numeric.intervals import merge_intervals

CODING_POSITIONS = {*range(14, 20), *range(30, 36), *range(63, 72)}
GENE_POSITIONS = {*range(10, 40), *range(45, 55), *range(60, 75)}


def to_tab_separated(text):
    return "".join("\t".join(line.split(" ", 11)) + "\n" for line in text.strip().splitlines())


GENE_PRED = to_tab_separated("""
a chr1 + 10 40 14 36 2 10,30, 20,40,
rna chr1 + 45 55 55 55 1 45, 55,
b chr1 - 60 75 63 72 1 60, 75,
""")
GENE_FILES = {
    "gff3": "##gff-version 3\n"
    + to_tab_separated("""
chr1 x region 1 100 . + . ID=chr1
chr1 x gene 11 40 . + . Note=5"#
chr%31 x CDS 15 20 . + 0 ID=a
chr1 x CDS 31 36 . + 0 ID=a
chr1 x lnc_RNA 46 55 . + . ID=rna
chr1 x gene 61 75 . - . ID=b
chr1 x SO:0000316 64 72 . - 0 ID=b
""")
    + "##FASTA\n>chr1\nACGT\n",
    "gtf": to_tab_separated("""
chr1 x transcript 11 40 . + . gene_id
chr1 x CDS 15 20 . + 0 gene_id
chr1 x stop_codon 64 66 . - 0 gene_id
#chr1 x CDS 1 9 . + 0 gene_id
chr1 x CDS 31 33 . + 0 gene_id
chr1 x stop_codon 34 36 . + 0 gene_id
chr1 x transcript 46 55 . + . gene_id
chr1 x transcript 61 75 . - . gene_id
chr1 x CDS 67 72 . - 0 gene_id
"""),
    "bed12": "browser position chr1\ntrack name=genes\n"
    + to_tab_separated("""
chr1 10 40 a 0 + 14 36 0 2 10,10, 0,20,
chr1 45 55 rna 0 + . . 0 1 10 0
chr1 60 75 b 0 - 63 72 0 1 15 0
"""),
    "bed8": to_tab_separated("""
chr1 10 20 a 0 + 14 20
chr1 20 40 a 0 + 30 36
chr1 45 55 rna 0 + 45 45
chr1 60 75 b 0 - 63 72
"""),
    "genePred": GENE_PRED,
    "with bin": "#bin\tname\n" + re.sub(r"(?m)^(.+)$", r"585\t\1\t0\tg\tcmpl\tcmpl\t0,", GENE_PRED),
    "gff2bed": to_tab_separated("""
chr1 0 100 chr1 . + x region . ID=chr1
chr1 10 40 a . + x gene . ID=a
chr1 14 20 a . + x CDS 0 Parent=a
chr1 30 36 a . + x CDS 0 Parent=a
chr1 45 55 rna . + x lnc_RNA . ID=rna
chr1 60 75 b . - x gene . ID=b
chr1 63 72 b . - x CDS 0 Parent=b
"""),
    "joined gff3": to_tab_separated("""
chr1 x gene 11 40 . + . ID=a
chr1 x CDS 15 20 . + 0 ID=a
chr1 x CDS 31 36 . + 0 ID=a
""")
    + "##FASTA\n>chr1 a b c d e f g h\nACGT\n\nACGT\n##gff-version 3\n"
    + to_tab_separated("""
chr1 x lnc_RNA 46 55 . + . ID=rna
chr1 x gene 61 75 . - . ID=b
chr1 x CDS 64 72 . - 0 ID=b
"""),
    "refFlat": re.sub(r"(?m)^(?=.)", "GENE\t", GENE_PRED),
}
ENCODERS = {
    "clean": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "latin-1": lambda text: ("# gènes\n" + text).encode("latin-1"),
    "spaces": lambda text: text.replace("\t", "  ").encode(),
    "padded cells": lambda text: text.replace("\t", " \t ").encode(),
    "empty cells": lambda text: text.replace("\n", "\t\t\n\t\t\n").encode(),
    "decimal points": lambda text: re.sub(r"(?<=\t)(\d+)(?=[\t\n])", r"\1.0", text).encode(),
    "quoted": lambda text: re.sub(r"([^\t\n]+)\t", r'"\1"\t', text).encode(),
}


def find_dropped_positions(directory, content, option="mask", chroms=("chr1",), **options):
    """Return the positions of the first 100-base chromosome that an annotation drops."""
    text = "".join(f"a\ns one.{chrom} 0 100 + 100 {'ACGT' * 25}\n\n" for chrom in chroms)
    options[option] = write_file(directory, content, "genes.txt")
    runs = read_runs(write_file(directory, text), species=("one",), **options)
    return set(range(100)) - {
        position
        for chrom, start, end, _ in runs
        if chrom == chroms[0]
        for position in range(start, end)
    }


def map_annotation(directory, text, names=("chr1",), length=100, is_coding=False, aliases=None):
    """Return the edges and the warnings of an annotation on chromosomes of equal length."""
    alias_path = aliases and write_file(directory, aliases, "names")
    annotation = read_annotation(write_file(directory, text, "regions"), is_coding)
    mapped = map_annotations_to_reference(
        [annotation], ChromosomeNames(list(names), "one", alias_path), np.full(len(names), length)
    )
    return merge_intervals(*mapped.spans.T).tolist(), mapped.warnings
