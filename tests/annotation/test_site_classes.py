"""Site classes, compared with per-position sets and with Biopython's translation."""

import numpy as np
import pytest
from alignment.blocks import write_file
from annotation.random_genes import (
    CHROMOSOME_LENGTH,
    CHROMOSOMES,
    classify_positions,
    create_random_transcripts,
    format_transcripts,
)

from stiri.alignment.store.store import create_temporary_store
from stiri.annotation.site_classes import ClassInputs, build_classes
from stiri.config.classes import parse_classes
from stiri.config.selection import SiteSelection
from stiri.errors import InputError
from stiri.numeric.arrays import expand_intervals
from stiri.numeric.intervals import POSITION_BITS, POSITION_MASK

GENE_CLASSES = {"intergenic": "intergenic", "intron": "intron", "fourfold": "fourfold"}
PLAIN_INTERVALS = "1 85 88\n1 100 1499\n2 5 9\n"
STRANDED_REGIONS = "1 0 4 a 0 +\n1 2 6 b 0 -\n1 5 7 c 0 .\n2 1499 1600 d 0 +\n"
THREE_LEVEL_TRACK = "1 0 5 0\n1 5 7 1\n1 7 9 2\n1 9 99 0\n"


def format_block(species, chrom, start, sequence):
    return "a\n" + "".join(
        f"s {name}.{chrom} {start} {len(sequence)} + {CHROMOSOME_LENGTH} {sequence}\n"
        for name in species
    )


def format_gff(*lines):
    return "".join("\t".join(["chr1", "x", *line.split()]) + "\n" for line in lines)


def to_strand_by_site(class_sites):
    """Return the strand of each (chrom, position) of a class."""
    assert (np.diff(class_sites.edges) > 0).all()
    assert (np.diff(class_sites.reverse_edges) > 0).all()
    keys, reverse_keys = (
        expand_intervals(edges[::2], np.diff(edges)[::2])
        for edges in (class_sites.edges, class_sites.reverse_edges)
    )
    sites = [(CHROMOSOMES[key >> POSITION_BITS], key & POSITION_MASK) for key in keys.tolist()]
    return dict(zip(sites, np.where(np.isin(keys, reverse_keys), -1, 1), strict=True))


@pytest.fixture
def build(tmp_path, monkeypatch):
    """A function from a `classes` mapping, and file contents by name, to `build_classes`' result.

    The files whose names start with `mask` are the gene annotations, and `rate` is a covariate.
    """
    monkeypatch.chdir(tmp_path)

    def build_from_files(classes, genome=None, **files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        selection = SiteSelection("ref", mask=[name for name in files if name.startswith("mask")])
        covariates = {"rate": "rate"} if "rate" in files else {}
        inputs = ClassInputs(parse_classes(classes, covariates), covariates, selection)
        text = "\n".join(
            format_block(
                ["ref"], chrom, 0, (genome or {}).get(chrom, "").ljust(CHROMOSOME_LENGTH, "A")
            )
            for chrom in CHROMOSOMES
        )
        store = create_temporary_store(write_file(tmp_path, text), SiteSelection("ref"))
        return build_classes(inputs, store)

    return build_from_files


@pytest.fixture(scope="module")
def masked_dataset(tmp_path_factory):
    """The genome, transcripts and classes of a masked store that lists its reference second."""
    directory, rng = tmp_path_factory.mktemp("masked"), np.random.default_rng(0)
    genome = {chrom: "N" * 500 + "".join(rng.choice(list("ACGTN"), 1000)) for chrom in CHROMOSOMES}
    transcripts = create_random_transcripts(rng, allow_partial_codons=True)
    mask = write_file(directory, format_transcripts(transcripts, "gtf"), "gtf")
    selection = SiteSelection(("two", "one"), mask=mask)
    text = "\n".join(
        format_block(["one", "two"], chrom, 500, genome[chrom][500:]) for chrom in genome
    )
    store = create_temporary_store(write_file(directory, text), selection)
    track = "".join(f"2 {start} {start + 1} {start}\n" for start in range(CHROMOSOME_LENGTH))
    classes = parse_classes(GENE_CLASSES | {"r": {"covariate": "r", "bins": 2}}, ["r"])
    inputs = ClassInputs(classes, {"r": str(write_file(directory, track, "rate"))}, selection)
    built, _ = build_classes(inputs, store)
    return genome, transcripts, {item.name: to_strand_by_site(item) for item in built}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("dialect", ["gff3", "gtf", "jgi", "zero phases", "bed12", "genePredExt"])
def test_gene_classes_match_naive_classification(build, dialect, seed):
    rng = np.random.default_rng(seed)
    genome = {
        chrom: "".join(rng.choice(list("ACGT" * 9 + "N"), CHROMOSOME_LENGTH))
        for chrom in CHROMOSOMES
    }
    transcripts = create_random_transcripts(rng, dialect not in ("bed12", "zero phases"))
    copy_count = 1 + seed % 2
    classes, _ = build(
        GENE_CLASSES, genome, mask=format_transcripts(transcripts, dialect) * copy_count
    )
    actual = {item.name: to_strand_by_site(item) for item in classes}
    assert actual == classify_positions(transcripts, genome)
    assert [item.is_coding for item in classes] == [False, False, True]
    assert all(len(item.edges) for item in classes)


def test_gene_classes_use_the_reference_bases_of_a_masked_store(masked_dataset):
    genome, transcripts, sites_by_class = masked_dataset
    expected = classify_positions(transcripts, genome)
    assert expected["fourfold"]
    assert {name: sites_by_class[name] for name in GENE_CLASSES} == expected


def test_bins_divide_the_usable_sites_of_a_masked_store(masked_dataset):
    genome, transcripts, sites_by_class = masked_dataset
    masked = {key for item in transcripts if item.chrom == "chr2" for key in item.coding_positions}
    usable = [key for key, base in enumerate(genome["chr2"]) if base != "N" and key not in masked]
    low, high = sites_by_class["r_1"], sites_by_class["r_2"]
    assert [position for _, position in (*low, *high)] == usable
    assert abs(len(low) - len(high)) <= 1


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        (format_gff("CDS 1 8 . + 0 ID=a", "CDS 11 19 . + 0 ID=a"), [5, 12, 15, 18]),
        ("chr1 0 10 a 0 + 0 10 0 1 10, 0,\n", [5, 8]),
        ("chr1 1 11 a 0 + 1 11 0 1 10, 0,\n", []),
    ],
    ids=["declared frameshift", "partial CDS with start codon", "unknown frame"],
)
def test_fourfold_sites_follow_the_reading_frame(build, mask, expected):
    (fourfold,), _ = build({"s": "fourfold"}, {"chr1": "ATGGCAGCAAGCAGCAGCA"}, mask=mask)
    assert sorted(position for _, position in to_strand_by_site(fourfold)) == expected


def test_terminal_stop_codon_is_not_reported(build):
    mask = format_gff("CDS 1 900 . + 0 ID=a")
    _, warnings = build({"s": "fourfold"}, {"chr1": "GCA" * 299 + "TAA"}, mask=mask)
    assert warnings == []


def test_internal_stop_codons_are_reported(build):
    mask = format_gff("CDS 1 900 . + 0 ID=a")
    _, (warning,) = build({"s": "fourfold"}, {"chr1": ("GCA" * 9 + "TGA") * 30}, mask=mask)
    assert warning.startswith("9.7% of the codons")


def test_plain_intervals_are_excluded_from_gene_classes(build):
    genes = format_gff(
        "exon 1 10 . - . Parent=a", "exon 91 99 . - . Parent=a", "tRNA 21 80 . + . ID=t"
    )
    (intergenic, introns), _ = build(
        {"a": "intergenic", "b": "intron"}, mask=PLAIN_INTERVALS, mask2=genes
    )
    assert to_strand_by_site(intergenic) == {("chr1", 99): 1, ("chr1", 1499): 1}
    assert to_strand_by_site(introns) == {
        ("chr1", position): -1 for position in [*range(10, 20), *range(80, 85), 88, 89]
    }


def test_gene_class_from_only_plain_intervals_is_rejected(build):
    with pytest.raises(InputError, match="class 'b'.* only plain intervals"):
        build({"b": "intron"}, mask=PLAIN_INTERVALS)


@pytest.mark.parametrize(
    ("site_class", "expected"),
    [
        ("r", {("chr1", position): 1 for position in range(7)} | {("chr2", 1499): 1}),
        (
            {"regions": "r", "stranded": True},
            {("chr1", 0): 1, ("chr1", 1): 1, ("chr1", 4): -1, ("chr2", 1499): 1},
        ),
        ({"chromosomes": 2}, {("chr2", position): 1 for position in range(CHROMOSOME_LENGTH)}),
    ],
    ids=["regions", "stranded regions", "chromosomes"],
)
def test_class_contains_its_declared_positions(build, site_class, expected):
    (class_sites,), _ = build({"a": site_class}, r=STRANDED_REGIONS)
    assert to_strand_by_site(class_sites) == expected


def test_warnings_of_a_file_in_two_classes_are_not_repeated(build):
    classes = {"r": "r", "s": {"regions": "r", "stranded": True}, "c": {"chromosomes": 2}}
    _, (overrun_warning, strand_warning) = build(classes, r=STRANDED_REGIONS)
    assert "past the end of 2" in overrun_warning
    assert "1 of its 4 regions" in strand_warning


@pytest.mark.parametrize("seed", range(5))
def test_bins_have_equal_numbers_of_usable_sites(build, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=500)
    is_usable = rng.random(CHROMOSOME_LENGTH) < np.where(values > 0, 0.9, 0.3).repeat(3)
    track = "".join(
        f"1 {3 * index} {3 * index + 3} {value}\n" for index, value in enumerate(values)
    )
    genome = {"chr1": "".join(np.where(is_usable, "A", "N"))}
    bins, warnings = build({"r": {"covariate": "rate", "bins": 4}}, genome, rate=track)
    assert [item.name for item in bins] == ["r_1", "r_2", "r_3", "r_4"]
    values_by_bin = [
        sorted(
            values[position // 3] for _, position in to_strand_by_site(item) if is_usable[position]
        )
        for item in bins
    ]
    assert np.concatenate(values_by_bin).tolist() == sorted(values.repeat(3)[is_usable])
    assert np.ptp(list(map(len, values_by_bin))) <= 4
    for item, bin_values in zip(bins, values_by_bin, strict=True):
        assert item.covariate == pytest.approx((bin_values[0], np.mean(bin_values), bin_values[-1]))
    assert warnings == []


def test_equal_values_stay_in_one_bin(build):
    bins, (warning,) = build({"r": {"covariate": "rate", "bins": 3}}, rate=THREE_LEVEL_TRACK)
    assert [item.covariate[1] for item in bins] == [0, 1, 2]
    assert "from 2 to 95 sites" in warning


def test_more_bins_than_distinct_values_are_rejected(build):
    with pytest.raises(InputError, match="only 3 values"):
        build({"r": {"covariate": "rate", "bins": 4}}, rate=THREE_LEVEL_TRACK)


@pytest.mark.parametrize(
    ("site_class", "track", "message"),
    [
        ("plain", "1 0 5 high\n", "line 1: 'high' is not a number"),
        ("plain", "1 0 5 NA\n", "holds no values"),
        ("absent", "1 0 5 1\n", "absent cannot be opened"),
        ("fourfold", "1 0 5 1\n", "only plain intervals"),
        ({"regions": "plain", "stranded": True}, "1 0 5 1\n", "has a strand"),
    ],
    ids=["non-numeric value", "no value", "missing file", "no gene structure", "no strand"],
)
def test_files_are_validated_without_an_alignment(
    tmp_path, monkeypatch, site_class, track, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plain").write_text("1 0 5\n")
    (tmp_path / "track").write_text(track)
    with pytest.raises(InputError, match=message):
        ClassInputs(
            parse_classes({"a": site_class}), {"t": "track"}, SiteSelection("A", mask="plain")
        )


@pytest.mark.parametrize(
    ("site_class", "message"),
    [
        ({"covariate": "rate"}, "rate matches nothing"),
        ("regions", "regions matches nothing"),
        ({"chromosomes": "X"}, "no chromosome 'X'"),
    ],
    ids=["covariate", "regions", "chromosomes"],
)
def test_class_on_unaligned_chromosomes_is_rejected(build, site_class, message):
    with pytest.raises(InputError, match=message):
        build({"a": site_class}, rate="chr7 0 5 1\n", regions="chr7 0 5\n")


def test_covariate_that_misses_a_chromosome_is_reported(build):
    track = "1 0 5 1\n1 5 10 2\n23 0 5 1\n"
    _, (warning,) = build({"r": {"covariate": "rate", "bins": 2}}, rate=track)
    assert warning.startswith("rate names 23, which the alignment lacks, and nothing on chr2")


def format_features(*lines):
    """Return GFF or GTF from lines of a type, a start, an end and attributes."""
    template = "chr1\tx\t{}\t{}\t{}\t.\t+\t0\t{}\n"
    return "".join(template.format(*line.split(" ", 3)) for line in lines)


def list_spans(edges):
    """Return the 1-based, inclusive spans of a class on chr1."""
    return [(start + 1, end) for start, end in edges.reshape(-1, 2).tolist() if end < POSITION_MASK]


CIRCULAR = "region 1 1500 Is_circular=true"
TRANS = "exception=trans-splicing"
SPLIT_GENES = {
    "placeholder transcript": (
        [f'CDS {n}01 {n}90 gene_id "g{n}"; transcript_id "unknown_transcript_1";' for n in (1, 5)],
        [(1, 100), (191, 500), (591, 1500)],
        [],
    ),
    "placeholder without gene_id": (
        [
            f'CDS {start} {start + 9} gene_id ""; transcript_id "unknown_transcript_1"; '
            f'locus_tag "g{start // 100}";'
            for start in (101, 121, 501)
        ],
        [(1, 100), (131, 500), (511, 1500)],
        [(111, 120)],
    ),
    "one transcript_id in two genes": (
        [f'CDS {n}01 {n}90 gene_id "g{n}"; transcript_id "t1";' for n in (1, 5)],
        [(1, 100), (191, 500), (591, 1500)],
        [],
    ),
    "trans-spliced with a cis intron": (
        [
            *(f"gene {span} ID=g;{TRANS}" for span in ("101 190", "501 700")),
            "mRNA 101 700 ID=t;Parent=g",
            *(f"CDS {span} ID=c;Parent=t" for span in ("101 190", "501 550", "601 700")),
        ],
        [(1, 100), (191, 500), (701, 1500)],
        [(551, 600)],
    ),
    "trans-spliced without gene lines": (
        [f'CDS {n}01 {n}90 gene_id "g"; exception "trans-splicing";' for n in (1, 5)],
        [(1, 100), (191, 500), (591, 1500)],
        [],
    ),
    "trans-spliced in one gene line": (
        [f"gene 101 590 ID=g;{TRANS}", "CDS 101 190 Parent=g", "CDS 501 590 Parent=g"],
        [(1, 100), (591, 1500)],
        [],
    ),
    "product named after trans-splicing": (
        [f"CDS {n}01 {n}90 ID=c;product=trans-splicing factor" for n in (1, 5)],
        [(1, 100), (591, 1500)],
        [(191, 500)],
    ),
    "two gene lines across the origin": (
        [
            f"{line} {span} {ids}"
            for line, ids in (("gene", "ID=g"), ("CDS", "Parent=g"))
            for span in ("1401 1500", "1 50")
        ],
        [(51, 1400)],
        [],
    ),
    "two CDS lines across the origin": (["CDS 1401 1500 ID=c", "CDS 1 50 ID=c"], [(51, 1400)], []),
    "one gene line around a circle": (
        [CIRCULAR, "gene 1 1500 ID=g", "CDS 1401 1500 Parent=g", "CDS 1 50 Parent=g"],
        [(51, 1400)],
        [],
    ),
    "end beyond a circle": ([CIRCULAR, "CDS 1401 1550 ID=c"], [(51, 1400)], []),
    "gene that fills a scaffold": (
        ["gene 1 1500 ID=g", "CDS 1 50 Parent=g", "CDS 1401 1500 Parent=g"],
        [],
        [(51, 1400)],
    ),
}


@pytest.mark.parametrize(("lines", "intergenic", "introns"), SPLIT_GENES.values(), ids=SPLIT_GENES)
def test_introns_lie_only_within_a_piece_of_one_gene(build, lines, intergenic, introns):
    classes, _ = build({"a": "intergenic", "b": "intron"}, mask=format_features(*lines))
    assert [list_spans(item.edges) for item in classes] == [intergenic, introns]


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ("ID=a", ["CTA", "TCC", "GCA"]),
        ("ID=a;transl_table=12", ["TCC", "GCA"]),
        ("ID=a;transl_table=22", ["CTA", "GCA"]),
        ('gene_id "a"; transl_table "5";', ["CTA", "TCC", "AGA", "GCA"]),
    ],
    ids=["standard", "alternative yeast", "scenedesmus", "invertebrate mitochondria in gtf"],
)
def test_fourfold_sites_follow_the_genetic_code(build, attributes, expected):
    sequence = "ATGCTATCCAGAGCA"
    mask = format_features(f"CDS 1 15 {attributes}")
    (fourfold,), _ = build({"s": "fourfold"}, {"chr1": sequence}, mask=mask)
    assert [sequence[end - 3 : end] for _, end in list_spans(fourfold.edges)] == expected


def test_stop_codons_follow_the_genetic_code(build):
    mask = format_features("CDS 1 900 ID=a;transl_table=4")
    _, warnings = build({"s": "fourfold"}, {"chr1": ("GCA" * 9 + "TGA") * 30}, mask=mask)
    assert warnings == []


def test_unknown_genetic_code_is_rejected(build):
    with pytest.raises(InputError, match="mask: transl_table '7' is not"):
        build({"s": "fourfold"}, mask=format_features("CDS 1 9 ID=a;transl_table=7"))
