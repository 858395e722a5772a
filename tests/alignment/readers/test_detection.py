"""Formats are detected however a file was saved, and unsupported ones are named."""

from alignment.blocks import format_emf, read_runs, write_file
from alignment.samples import (
    FASTA,
    FASTA_RUNS,
    MINIMAL_MAF,
    RANDOM_BLOCKS,
    RANDOM_EMF,
    RANDOM_MAF,
    assert_rejected,
    parametrize_cases,
)

TEXT_VARIANTS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "no final newline": lambda text: text.rstrip("\n"),
    "surrounding blank lines": lambda text: "\n \n" + text + "\n\n",
    "trailing whitespace": lambda text: text.replace("\n", " \t\n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "padded fields": lambda text: text.replace(" ", " " * 70),
    "leading comment": lambda text: "# made by > a program\n" + text,
}
BLOCK_FORMATS = {
    "maf": RANDOM_MAF,
    "emf": RANDOM_EMF,
    "spaced emf": format_emf(RANDOM_BLOCKS, separator=" "),
}
NON_ALIGNMENTS = {
    "empty": ("", "is empty"),
    "html": ("<!DOCTYPE html>", "web page"),
    "mutation annotation format": ("#version 2.4\nHugo_Symbol\tChromosome\n", "table of mutations"),
    "genbank": ("LOCUS x\n", "not MAF, EMF, aligned FASTA"),
    "utf-16": (MINIMAL_MAF.encode("utf-16"), "UTF-16"),
    "vcf": ("##fileformat=VCFv4.2\n#CHROM\nchr1\t5\n", "variable sites"),
}
CONVERTIBLE_FORMATS = {
    "hal": (b"\x89HDF\r\n\x1a\n\0\0", "hal2maf"),
    "taf": ("#taf version:1\nAAA ; i 0 A.chr1 0 + 9\n", "taffy view"),
    "chain": (
        "chain 4900 chrY 58368225 + 25985403 25985638 chr5 151006098 - 4 9 1\n",
        "chainToAxt",
    ),
    "axt": ("0 chr19 3001012 3001075 chr11 70568380 70568443 - 3500\nTCAG\nTCTG\n", "axtToMaf"),
    "paf": ("q\t9\t0\t4\t+\tt\t9\t0\t4\t4\t4\t60\n", "paf2maf"),
}


@parametrize_cases("text", BLOCK_FORMATS)
@parametrize_cases("transform", TEXT_VARIANTS)
def test_text_variants_of_block_formats_are_equivalent(
    tmp_path, buffers, expected_runs, transform, text
):
    assert read_runs(write_file(tmp_path, transform(text)), reference=None) == expected_runs


@parametrize_cases("transform", TEXT_VARIANTS)
def test_text_variants_of_fasta_are_equivalent(tmp_path, buffers, transform):
    path = write_file(tmp_path, transform(FASTA), "locus.1.fa")
    assert read_runs(path, reference=None) == [("locus.1", *run) for run in FASTA_RUNS]


@parametrize_cases(("content", "message"), NON_ALIGNMENTS)
def test_non_alignment_is_rejected(tmp_path, buffers, content, message):
    assert_rejected(tmp_path, content, message)


@parametrize_cases(("content", "converter"), CONVERTIBLE_FORMATS)
def test_error_for_unsupported_format_names_its_converter(tmp_path, content, converter):
    assert_rejected(tmp_path, content, converter)
