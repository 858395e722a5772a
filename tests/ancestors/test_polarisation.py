import gzip
import lzma
import re

import numpy as np
import pysam
import pysam.bcftools
import pytest
from ancestors.reference import NEWICK
from click.testing import CliRunner

import stiri
from stiri.ancestors import snps
from stiri.cli import main
from stiri.models.scenarios import load_measured_spectrum
from stiri.validation.ancestors import TREES, compute_calibration_error, simulate_genome, write_maf

HEADER = """\
##fileformat=VCFv4.2
##contig=<ID=1>
##INFO=<ID=AF,Number=.,Type=Float,Description="Frequency">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ts1
"""
CALL = re.compile(r";?AA=\w;AA_prob=[^;]+;AA_post=[^\t]+")


def format_record(position, ref, alt, info="AF=0.123456789", chrom="1"):
    return f"{chrom}\t{position + 1}\t.\t{ref}\t{alt}\t1234567.80\t.\t{info}\tGT\t0|1\n"


@pytest.fixture(scope="module")
def transitions(genome):
    """The position, REF and ALT of SNPs at which every species is aligned."""
    bases, is_shared = (
        row[genome.is_present[0]] for row in (genome.bases[0], genome.is_present.all(0))
    )
    return [(p, "ACGT"[bases[p]], "ACGT"[bases[p] ^ 2]) for p in np.flatnonzero(is_shared)[::200]]


@pytest.fixture
def polarise_records(alignment, tmp_path):
    def run_polarise(records, header=HEADER):
        (tmp_path / "in.vcf").write_text(header + "".join(records))
        stiri.polarise_variants(alignment, NEWICK, tmp_path / "in.vcf", tmp_path / "out.vcf")
        lines = (tmp_path / "out.vcf").read_text().splitlines(keepends=True)
        return [line for line in lines if line[0] != "#"]

    return run_polarise


def test_probabilities_are_calibrated_on_simulated_mutations(genome, tmp_path):
    rng = np.random.default_rng(8)
    large = simulate_genome(genome.tree, TREES["rodent"][1], 300_000, rng, site_rates="even")
    bases, columns = large.bases[0], np.flatnonzero(large.is_present[0])
    rates = load_measured_spectrum("human")[np.roll(bases, 1), bases, np.roll(bases, -1)][columns]
    positions, derived = np.nonzero(rng.random(rates.shape) < 0.02 * rates)
    truth = ["ACGT"[base] for base in bases[columns[positions]]]
    records = map(format_record, positions, truth, ("ACGT"[base] for base in derived), strict=True)
    paths = [tmp_path / name for name in ("simulated.maf", "in.vcf", "out.vcf.gz")]
    write_maf(large, paths[0])
    paths[1].write_text(HEADER + "".join(records))
    stiri.polarise_variants(paths[0], NEWICK, *paths[1:])
    with pysam.VariantFile(paths[2]) as file:
        calls = [(r.info["AA_prob"], r.info["AA"] == r.ref) for r in file if "AA" in r.info]
    probabilities, is_right = map(np.array, zip(*calls, strict=True))
    assert compute_calibration_error(probabilities, is_right) < 0.03
    assert (1 - probabilities).sum() == pytest.approx((~is_right).sum(), rel=0.2)


def test_records_are_unchanged_but_for_the_call(polarise_records, transitions):
    records = [format_record(*snp) for snp in transitions[::-1]]
    assert [CALL.subn("", line) for line in polarise_records(records)] == [(r, 1) for r in records]


def test_calls_do_not_depend_on_pieces_or_order(polarise_records, transitions, monkeypatch):
    records = [format_record(*snp) for snp in transitions]
    expected = polarise_records(records)
    monkeypatch.setattr(snps, "PIECE_SIZE", 7)
    assert polarise_records(records[::-1]) == expected[::-1]


def test_swapped_alleles_give_the_same_calls(polarise_records, transitions):
    expected = CALL.findall("".join(polarise_records(format_record(*snp) for snp in transitions)))
    with pytest.warns(UserWarning, match="REF disagrees .* 100.0%"):
        lines = polarise_records(format_record(p, alt, ref) for p, ref, alt in transitions)
    assert CALL.findall("".join(lines)) == expected


@pytest.mark.parametrize(
    ("alt", "is_called"),
    [
        ("{alt},*", True),
        ("{alt},<NON_REF>", True),
        ("{alt},{ref}T", False),
        (".", False),
        ("<DEL>", False),
    ],
    ids=["spanning_deletion", "gvcf", "with_insertion", "monomorphic", "symbolic"],
)
def test_only_snps_are_called(polarise_records, transitions, alt, is_called):
    position, ref, base = transitions[0]
    record = format_record(position, ref, alt.format(ref=ref, alt=base))
    assert CALL.subn("", *polarise_records([record])) == (record, is_called)


def test_an_existing_allele_is_replaced_or_removed(polarise_records, transitions):
    header = HEADER.replace(
        "##FORMAT", '##INFO=<ID=AA,Number=.,Type=String,Description="">\n##FORMAT'
    )
    records = [
        format_record(*transitions[0], "AA=n|||;AAA=1"),
        format_record(5, "A", "C", "AA=A", "2"),
    ]
    with pytest.warns(UserWarning, match="already has ancestral alleles"):
        called, uncalled = (line.split("\t")[7] for line in polarise_records(records, header))
    assert (CALL.subn("", called), uncalled) == (("AAA=1", 1), ".")


def test_another_assembly_is_refused(polarise_records, transitions, tmp_path):
    with pytest.raises(
        stiri.InputError, match=r"REF disagrees .* at \d\d\.\d% .* another assembly"
    ):
        polarise_records(format_record(p + 3, ref, alt) for p, ref, alt in transitions)
    assert not (tmp_path / "out.vcf").exists()


def test_unknown_chromosomes_are_refused(polarise_records):
    with pytest.raises(stiri.InputError, match="matches nothing"):
        polarise_records([format_record(5, "A", "C", chrom="NC_000001.11")])


def test_a_file_without_records_is_copied(polarise_records):
    assert polarise_records([]) == []


@pytest.mark.parametrize(("source", "target"), [("gz", "bcf"), ("bcf", "vcf.gz")])
def test_each_format_gives_the_same_calls(
    alignment, polarise_records, transitions, tmp_path, source, target
):
    expected = [
        line.split("AA=")[1][0] for line in polarise_records(format_record(*s) for s in transitions)
    ]
    paths = {"gz": tmp_path / "in.vcf.gz", "bcf": tmp_path / "in.bcf"}
    paths["gz"].write_bytes(gzip.compress((tmp_path / "in.vcf").read_bytes()))
    paths["bcf"].write_bytes(pysam.bcftools.view("-Ob", str(tmp_path / "in.vcf")))
    output = tmp_path / f"copy.{target}"
    options = ["--tree", NEWICK, "--variants", str(paths[source]), "--output", str(output)]
    assert (
        f"a: {len(expected)} records"
        in CliRunner().invoke(main, ["polarise", str(alignment), *options]).stderr
    )
    with pysam.VariantFile(output) as file:
        assert (file.is_bcf, [record.info["AA"] for record in file]) == (target == "bcf", expected)


def test_the_input_is_never_replaced(alignment, polarise_records, tmp_path):
    polarise_records([])
    with pytest.raises(stiri.InputError, match="would replace the input"):
        stiri.polarise_variants(alignment, NEWICK, tmp_path / "out.vcf", tmp_path / "out.vcf")


@pytest.mark.parametrize("content", [b"##maf\n", lzma.compress(HEADER.encode())], ids=["maf", "xz"])
def test_another_kind_of_file_is_refused_before_reading(content, tmp_path):
    (path := tmp_path / "in.vcf").write_bytes(content)
    with pytest.raises(stiri.InputError, match="not a valid VCF"):
        stiri.polarise_variants(tmp_path / "absent.maf", NEWICK, path, tmp_path / "out.vcf")


@pytest.mark.parametrize(
    "line", ["\n", "1\t7\t.\tA\n", "1 7 . A C . . .\n"], ids=["blank", "truncated", "spaces"]
)
def test_a_malformed_record_is_named(polarise_records, transitions, line):
    with pytest.raises(stiri.InputError, match="record 2 cannot be read"):
        polarise_records([format_record(*transitions[0]), line])
