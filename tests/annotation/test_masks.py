"""Mapping annotations to the reference: whole-sequence features, circles and warnings."""

import re

import pytest
from annotation.gene_files import find_dropped_positions, map_annotation, to_tab_separated

from stiri.errors import InputError

GENE = to_tab_separated("chr1 x gene 11 30 . + . b")
WHOLE_REGION = to_tab_separated("chr1 x region 1 100 . + . a")
FEATURE_POSITIONS = {
    "region 41 60": range(40, 60),
    "region 1 35": range(35),
    "contig 31 100": range(30, 100),
    "region 1 100": (),
    "chromosome_arm 1 100": (),
    "chromosome 1 95": (),
}
SCAFFOLDS = [f"s{index}" for index in range(1000)]
# Only the first 20 names are those of `SCAFFOLDS`.
SCAFFOLD_BED = "".join(f"{'s' if index < 20 else 'scaffold'}{index} 3 4\n" for index in range(1000))


def test_gene_may_cross_the_origin_of_a_circular_chromosome(tmp_path):
    text = to_tab_separated(
        "chr1 x region 1 100 . + . Is_circular=true\nchr1 x CDS 98 103 . + 0 ID=a"
    )
    assert find_dropped_positions(tmp_path, text) == {97, 98, 99, 0, 1, 2}


@pytest.mark.parametrize("feature", FEATURE_POSITIONS)
def test_only_a_feature_that_denotes_its_sequence_is_ignored(tmp_path, feature):
    text = to_tab_separated(f"chr1 x {feature} . + . a\nchr1 x repeat_region 11 30 . + . b")
    expected = {*range(10, 30), *FEATURE_POSITIONS[feature]}
    assert find_dropped_positions(tmp_path, text, "exclude") == expected


def test_repeat_that_spans_its_sequence_is_kept(tmp_path):
    edges, _ = map_annotation(tmp_path, to_tab_separated("chr1 x repeat_region 1 100 . + . a"))
    assert edges == [0, 100]


def test_unknown_type_that_spans_its_sequence_is_ignored_with_a_warning(tmp_path):
    text = to_tab_separated("chr1 x plasmid 1 100 . + . a") + GENE
    edges, warnings = map_annotation(tmp_path, text)
    assert edges == [10, 30]
    assert "plasmid" in warnings[0]


def test_enclosing_region_is_ignored_if_the_sequence_length_is_unknown(tmp_path):
    edges, _ = map_annotation(tmp_path, WHOLE_REGION + GENE, length=0)
    assert edges == [10, 30]


def test_file_of_only_whole_sequences_is_rejected(tmp_path):
    with pytest.raises(InputError, match="but whole sequences"):
        map_annotation(tmp_path, WHOLE_REGION)


def test_bed_with_gff_labels_is_reported(tmp_path):
    _, (warning,) = map_annotation(tmp_path, "chr1 0 90 gene\nchr1 9 30 CDS\n", is_coding=True)
    assert "masked whole" in warning


@pytest.mark.parametrize("is_coding", [False, True], ids=["whole records", "coding bases"])
def test_unmatched_scaffolds_are_reported_together(tmp_path, is_coding):
    _, (warning,) = map_annotation(tmp_path, SCAFFOLD_BED, SCAFFOLDS, is_coding=is_coding)
    assert re.search("names scaffold.* 975 more, which the alignment lacks.* 970 more", warning)


@pytest.mark.parametrize("is_coding", [False, True], ids=["whole records", "coding bases"])
def test_extra_scaffolds_of_an_annotation_are_not_reported(tmp_path, is_coding):
    _, warnings = map_annotation(tmp_path, SCAFFOLD_BED, SCAFFOLDS[:20], is_coding=is_coding)
    assert warnings == []
