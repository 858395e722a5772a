"""Every annotation format gives the same mask, and a malformed file is rejected with its cause."""

import gzip

import pytest
from annotation.gene_files import (
    CODING_POSITIONS,
    ENCODERS,
    GENE_FILES,
    GENE_POSITIONS,
    GENE_PRED,
    find_dropped_positions,
    map_annotation,
    to_tab_separated,
)

from stiri.annotation import formats
from stiri.annotation.regions import read_annotation
from stiri.errors import InputError

GTF, BED12 = GENE_FILES["gtf"], GENE_FILES["bed12"]
PLAIN_BED_FILES = {
    "empty and nested intervals": "chr1\t10\t20\nchr1\t50\t50\nchr1\t12\t15",
    "mixed separators": "chr1 10\t20\tname\n",
    "double tab": "chr1\t\t10\t20\n",
    "bin column": "#bin\tchrom\tchromStart\tchromEnd\n585\t1\t10\t20\n",
    "floating-point positions": "chrom\tstart\tend\nchr1\t1e+01\t20.0\n",
    "space in name": "chr1\t10\t20\ta name\t0\t+\n",
    "empty fields": "chr1\t10\t20\t\t\t+\n",
    "narrowPeak": "chr1\t10\t20\tpeak\t0\t.\t3.5\t-1\t-1\t4\n",
    "narrowPeak with integers": "chr1\t10\t20\tpeak\t0\t.\t2\t7\t1\t4\n",
    "gff2bed": "chr1\t10\t20\tid\t.\t+\tensembl\tCDS\t0\tID=a\n",
}
INVALID_MASKS = {
    "unknown chromosome": ("NC_1\t3\t4\n", "matches nothing: it names NC_1, .* has chr1"),
    "other species": ("two.chr1\t3\t4\n", "matches nothing"),
    "only a comment": ("# nothing\n", "holds no intervals"),
    "no CDS": (to_tab_separated("chr1 x exon 1 9 . + . a"), "holds no coding sequence"),
    "CSV": ("chr1,3,4\n", "line 1: .* separated by tabs"),
    "HTML": ("<html>\n", "line 1: .* is not GFF3"),
    "UTF-16": ("chr1\t3\t4\n".encode("utf-16"), "UTF-16"),
    "truncated gzip": (gzip.compress(b"chr1\t3\t4\n" * 99, mtime=0)[:-9], "truncated"),
    "missing end": ("chr1\t3\t4\nchr1\t9\n", "line 2: it has too few fields"),
    "empty end": ("chr1\t3\t4\nchr1\t9\t\tname\n", "line 2: '' is not a position"),
    "start after end": ("chr1\t9\t4\n", "line 1: the start, 9, is after"),
    "negative start": ("chr1\t-3\t4\n", "line 1: '-3' is not a position"),
    "comma in number": ("chr1\t3\t1,234\n", "'1,234' is not a position"),
    "dot in number": ("chr1\t3\t1.000\n", "'1.000' is not a position"),
    "space in number": ("chr1\t3\t1 234\n", "'1 234' is not a position"),
    "rounded number": ("chr1\t3\t1.2E+07\n", "is not a position"),
    "huge number": (f"chr1\t3\t{10**20}\n", "exceeds the limit"),
    "GTF start 0": (GTF + to_tab_separated("chr1 x CDS 0 9 . + 0 a"), "line 10: .*count from 1"),
    "GTF reversed": (GTF + to_tab_separated("chr1 x CDS 9 5 . + 0 a"), "line 10: .*is after"),
    "GTF truncated": (GTF + "chr1\tx\tCDS\t15\t2", "line 10: it has too few fields"),
    "BED12 one size": (BED12.replace("10,10,", "1010"), "line 3: .*should have 2 items"),
    "BED12 long block": (BED12.replace("0,20,", "10,31,"), "line 3: a block ends after"),
    "BED12 without commas": (
        BED12.replace("10,10,\t0,20,", "1010\t20"),
        "line 3: .*should have 2 items",
    ),
    "BED12 truncated": (BED12[:-16], "line 5: it has too few fields"),
    "genePred one start": (GENE_PRED.replace("10,30,", "10,"), "line 1: .*should have 2 items"),
}
REPEATMASKER = """\
   SW   perc perc perc  query     position in query    matching  repeat      position in repeat
score   div. del. ins.  sequence  begin end   (left)   repeat    class/family begin end (left)  ID

  250   12.1  0.0  0.0  chr1         11    20   (80) + rep1      LINE/L1      1     20    (0)   1
"""
RMSK = "463\t13\t6\t17\tchr1\t10\t30\t-70\t+\t(TA)n\tSimple\tSimple\t1\t20\t0\t1\n"
REGION_TABLES = {
    "cpgIslandExt": "585\tchr1\t10\t30\tCpG: 2\t20\t2\t14\t20\t70\t0.8\n",
    "rmsk with bin": "585\t" + RMSK,
    "rmsk": RMSK,
    "RepeatMasker": (
        REPEATMASKER + REPEATMASKER.replace("11    20   (80) +", "21    30   (70) C") + "\n"
    ),
}


@pytest.mark.parametrize("encoding", ENCODERS)
@pytest.mark.parametrize("dialect", GENE_FILES)
def test_every_gene_format_drops_the_same_positions(tmp_path, dialect, encoding):
    content = ENCODERS[encoding](GENE_FILES[dialect])
    assert find_dropped_positions(tmp_path, content) == CODING_POSITIONS
    assert find_dropped_positions(tmp_path, content, "exclude") == GENE_POSITIONS
    assert find_dropped_positions(tmp_path, content, "include") == set(range(100)) - GENE_POSITIONS


@pytest.mark.parametrize("text", PLAIN_BED_FILES.values(), ids=PLAIN_BED_FILES)
def test_plain_bed_intervals_are_masked_whole(tmp_path, text):
    assert find_dropped_positions(tmp_path, text) == set(range(10, 20))


@pytest.mark.parametrize("encoding", ENCODERS)
@pytest.mark.parametrize("table", REGION_TABLES.values(), ids=REGION_TABLES)
def test_region_table_is_read(tmp_path, table, encoding):
    content = ENCODERS[encoding](table)
    assert find_dropped_positions(tmp_path, content, "exclude") == set(range(10, 30))


@pytest.mark.parametrize(("content", "message"), INVALID_MASKS.values(), ids=INVALID_MASKS)
def test_invalid_mask_is_rejected(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as error:
        find_dropped_positions(tmp_path, content)
    assert "genes.txt" in str(error.value)


def test_missing_file_raises_input_error(tmp_path):
    with pytest.raises(InputError, match="absent.bed cannot be opened"):
        read_annotation(tmp_path / "absent.bed", is_coding=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("chr1 3 4 " * 999, "line 2: it has over 1,000 characters"),
        ("A" * 9999, "line 2: it has too few fields"),
    ],
    ids=["records", "sequence"],
)
def test_overlong_bed_line_is_rejected(tmp_path, monkeypatch, line, message):
    monkeypatch.setattr(formats, "MAX_LINE_LENGTH", 1000)
    with pytest.raises(InputError, match=message):
        map_annotation(tmp_path, "chr1 3 4\n" + line)


def test_overlong_sequence_line_of_a_gff_is_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_LINE_LENGTH", 1000)
    text = GENE_FILES["joined gff3"].replace("ACGT", "ACGT" * 999)
    edges, _ = map_annotation(tmp_path, text, is_coding=True)
    assert edges == [14, 20, 30, 36, 63, 72]
