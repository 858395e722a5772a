"""Reading covariate files, checked through their means over tiles."""

import gzip
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from bbi_files import encode_bigwig

from stiri.annotation.covariates import read_covariate
from stiri.errors import InputError
from stiri.statistics.covariates import build_covariate_table

PLAN = pd.DataFrame(
    {
        "tile": [1, 2, 3, 4],
        "chrom": ["chr1", "chr1", "chr2", "pooled"],
        "start": pd.array([0, 100, 0, None], "Int64"),
        "end": pd.array([100, 200, 100, None], "Int64"),
        "sites": "all",
    }
)
BEDGRAPH = "chr1\t0\t75\t1\nchr1\t75\t150\t5.0\nchr9\t0\t10\t7\n"
EQUIVALENT_FILES = {
    "bedgraph": BEDGRAPH,
    "gzip": gzip.compress(BEDGRAPH.encode(), mtime=0),
    "bom-crlf": "\ufeff" + BEDGRAPH.replace("\n", "\r\n"),
    "track-lines-spaces": "browser position chr1:1-9\ntrack type=bedGraph\n# remark\n\n"
    + BEDGRAPH.replace("\t", "  "),
    "header-no-final-newline": "chrom\tstart\tend\trate\n" + BEDGRAPH.rstrip(),
    "no-chr-prefix": BEDGRAPH.replace("chr", ""),
    "unsorted-with-na": "".join(reversed(BEDGRAPH.splitlines(keepends=True)))
    + "chr1\t150\t200\tNA\n",
    "comment-like-map-header": "# pos in bp, rate in cM/Mb\n" + BEDGRAPH,
    "hapmap": "Chromosome\tPosition(bp)\tRate(cM/Mb)\tMap(cM)\n"
    "chr1 1 1 0\nchr1 76 5 0.000075\nchr1 151 0 0.00045\n",
    "rates-only": "chr pos rate\n1 1 1\n1 76 5\n1 151 0\n",
    "map-in-morgans": "chr pos rate Map(M)\n1 1 1 0\n1 76 5 7.5e-7\n1 151 0 4.5e-6\n",
    "decode": "# A map\nChr\tBegin\tEnd\tcMperMb\tcM\n"
    "chr1\t0\t75\t1\t0.000075\nchr1\t75\t150\t5\t0.00045\n",
    "rates-with-constant-cm": "Chromosome\tPosition(bp)\tRate(cM/Mb)\tMap(cM)\n"
    "chr1 1 1 0\nchr1 76 5 0\nchr1 151 0 0\n",
    "eagle-unsorted": "chr position COMBINED_rate(cM/Mb) Genetic_Map(cM)\n"
    "1 76 1 0.000075\n1 1 0 0\n1 151 5 0.00045\n",
    "shapeit-repeated-header": "pos\tchr\tcM\n1\t1\t0\n76\t1\t0.000075\n"
    "pos\tchr\tcM\n151\t1\t0.00045\n9\t2\t0\n",
    "commented-map-header": "#chr pos cM\n1 1 0\n1 76 7.5e-05\n1 151 0.00045\n",
    "plink-map": "1 rs1 0 1\n1 . 0.000075 76\n1 rs3 0.000075 76\n1 rs4 0.00045 151\n",
}
INVALID_FILES = {
    "decimal-comma": (BEDGRAPH + "chr2\t0\t5\t0,5\n", "line 4: '0,5' is not a number"),
    "infinite-value": (BEDGRAPH + "chr2\t0\t5\tinf\n", "line 4: 'inf' is not finite"),
    "too-few-fields": (BEDGRAPH + "chr2\t0\t5\n", "line 4: it has 3 fields"),
    "too-many-fields": ("chr1\t0\t5\t17\t900\n", "line 1: it has 5 fields"),
    "empty-interval": ("chr1\t5\t5\t1\n", "line 1: the start equals the end"),
    "text-position": (BEDGRAPH + "chr2\tx\t5\t1\n", "line 4: 'x' is not a position"),
    "overlap": (BEDGRAPH + "1\t149\t160\t1\n", "overlapping intervals on chr1 at 149"),
    "unknown-chromosome": ("scaffold\t0\t5\t1\n", "matches nothing: it names scaffold"),
    "outside-tiles": ("chr1\t200\t300\t1\n", "covers no tile"),
    "empty-file": ("", "holds no values"),
    "map-without-chromosome": (
        "position COMBINED_rate(cM/Mb) Genetic_Map(cM)\n1 1 0\n",
        "names no chromosome",
    ),
    "two-maps": ("chr pos male_cM female_cM\n1 1 0 0\n", "several columns"),
    "decreasing-map": ("chr pos cM\n1 1 0.5\n1 9 0.4\n", "runs backward on 1 after position 1"),
    "constant-map": ("1 rs1 0 1\n1 rs2 0 99\n", "the same position in cM"),
    "wiggle": ("fixedStep chrom=chr1 start=1 step=1\n5\n", "wigToBigWig"),
    "bigwig-magic-only": (b"\x26\xfc\x8f\x88\x04", "truncated or damaged"),
}


def compute_means(tmp_path, content):
    path = tmp_path / "track.bedGraph"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return build_covariate_table(PLAN, {"rate": path}, "ref")


@pytest.mark.parametrize("content", EQUIVALENT_FILES.values(), ids=EQUIVALENT_FILES)
def test_equivalent_files_give_the_same_means(tmp_path, content):
    table = compute_means(tmp_path, content)
    assert table["mean"].tolist() == pytest.approx([2, 5, np.nan, np.nan], nan_ok=True)
    assert table["covered"].tolist() == [1, 0.5, 0, 0]


@pytest.mark.parametrize(("content", "message"), INVALID_FILES.values(), ids=INVALID_FILES)
def test_invalid_file_is_rejected_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        compute_means(tmp_path, content)


@pytest.mark.parametrize("seed", range(10))
def test_means_match_those_of_per_base_values(tmp_path, seed):
    rng = np.random.default_rng(seed)
    per_base_values, lines = np.full(250, np.nan), []
    for start, end in pairwise(np.unique(rng.integers(0, 250, 40))):
        if rng.random() < 0.7:
            per_base_values[start:end] = value = rng.normal()
            lines.append(f"chr1\t{start}\t{end}\t{value}\n")
    expected = np.nanmean(per_base_values[:200].reshape(2, 100), axis=1)
    assert compute_means(tmp_path, "".join(lines))["mean"][:2].to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("record_type", ["bedGraph", "variableStep", "fixedStep"])
def test_bigwig_intervals_have_their_known_coordinates(tmp_path, record_type):
    # The step (30) differs from the span (10), which a reader of fixedStep can confuse.
    expected = [(5, 15, 1.5), (35, 45, -2.0), (65, 75, 0.0), (95, 105, 8.25)]
    path = tmp_path / "track.bw"
    path.write_bytes(encode_bigwig({"chr1": 200}, {"chr1": expected}, record_type))
    actual = np.hstack(list(read_covariate(path).read("chr1")))
    assert list(map(tuple, actual.T)) == expected


@pytest.mark.parametrize("window_size", [7, 1000])
def test_bigwig_gives_the_means_of_its_bedgraph(tmp_path, monkeypatch, window_size):
    monkeypatch.setattr("stiri.annotation.covariates._BIGWIG_WINDOW_SIZE", window_size)
    intervals = {"chr1": [(0, 75, 1.0), (75, 150, 5.0)], "chr9": [(0, 10, 7.0)]}
    content = encode_bigwig({"chr1": 200, "chr9": 10}, intervals, "bedGraph")
    assert compute_means(tmp_path, content).equals(compute_means(tmp_path, BEDGRAPH))


def test_truncated_bigwig_is_rejected(tmp_path):
    content = encode_bigwig({"chr1": 200}, {"chr1": [(0, 75, 1.0)]}, "bedGraph")
    with pytest.raises(InputError, match="truncated or damaged"):
        compute_means(tmp_path, content[:-20])


def test_equal_rates_from_centimorgans_are_tied(tmp_path):
    path = tmp_path / "map"
    path.write_text("chr pos cM\n" + "".join(f"1 {n}001 100.{n:03}\n" for n in range(1, 50)))
    ((_, _, rates),) = read_covariate(path).read("1")
    assert set(rates) == {1}
