"""Parsing the names of rows, and matching them to the requested species.

A row's name is its *source*, as in MAF: the species, a separator and the chromosome.
"""

import re
from dataclasses import dataclass, field

_MAX_OTHER_SPECIES = 1000
_FILE_SUFFIXES = re.compile(
    r"(\.(fa|fas|fasta|fna|mfa|afa|aln|phy|phylip|nex|nexus|sto|gbk|ref|txt|gz|bgz|bz2|xz|zst))+$",
    re.IGNORECASE,
)
# Stockholm and Jalview append a row's range to its name, as in `A/1-300`.
RANGE_SUFFIX = re.compile(r"/\d+-\d+$")
_NAME_END = re.compile(r"[.#|\s]|/(?=\d+-\d)|$")
_CHROMOSOME_NAME = re.compile(
    r"(?i:chr|scaffold|contig)[\w-]*|\d+|[XYZW]|MT|(N[CTWZ]_|C[MP])[A-Z]*\d{6,}(\.\d+)?"
)
MISSING_SPECIES_PREFIX_MESSAGE = (
    "The rows name a chromosome and no species, as in the MAF of AnchorWave, LAST or minimap2. "
    "They need a species prefix, like `A.chr1`. For two genomes A and B, add it with: "
    """awk '$1 == "s" {$2 = (n++ % 2 ? "B." : "A.") $2} 1' in.maf > ab.maf"""
)
_SPECIES_PREFIX = re.compile(
    r"""GC[AF]_\d+\.\d+[^.#|\s]*  # an NCBI assembly accession
    | [^.#|\s]+\#\d+(?=\#)  # PanSN's sample#haplotype
    | [A-Z]\.(?!chr|scaf|contig|super|ctg)[a-z]{3,}(?=[.#|])  # an abbreviated binomial: L.alba
    | [^.#|\s]+""",
    re.VERBOSE,
)


def infer_species(source: str) -> str:
    """Return the likely species of a source that matches no name given by the user."""
    return match[0] if (match := _SPECIES_PREFIX.match(source)) else source


def is_chromosome_name(name: str) -> bool:
    """Return whether `name` is typical of a chromosome, such as `chr1`, `2` or `NC_000913.3`."""
    return bool(_CHROMOSOME_NAME.fullmatch(name))


def extract_chromosome(source: str, species: str) -> str:
    """Return the part of `source` after the species, or all of it if nothing follows."""
    return source[len(species) + 1 :] or source


def strip_file_suffixes(file_name: str) -> str:
    return _FILE_SUFFIXES.sub("", file_name)


@dataclass
class RowFilter:
    """Specifies the rows that a reader returns.

    Attributes:
        species: The requested species. If it is empty, all rows are returned, with index -1.
        leading_species_index: The species required in the first row of every block, or -1.
        keep_first: Whether to use the first row of a species that has several.
        skip_malformed: Whether the caller skips malformed blocks instead of raising an error.
        other_species: Collects species that were seen but not requested, as suggestions for a
            mistyped name.
    """

    species: tuple[str, ...] = ()
    leading_species_index: int = -1
    keep_first: bool = False
    skip_malformed: bool = False
    other_species: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._indices = {name.replace(" ", "_"): index for index, name in enumerate(self.species)}

    def match_species(self, source: str, is_whole_name: bool = False) -> int:
        """Return the index of the longest species name that is a prefix of `source`, or -1.

        The prefix must be followed by `.`, `#`, `|`, whitespace, a range or nothing. As in Newick,
        a space and `_` are equivalent within a name. An unmatched source is added to
        `other_species`: all of it if `is_whole_name`, and otherwise its likely species.
        """
        for end in reversed([match.start() for match in _NAME_END.finditer(source)]):
            if (index := self._indices.get(source[:end].replace(" ", "_"))) is not None:
                return index
        if len(self.other_species) < _MAX_OTHER_SPECIES:
            self.other_species.add(source if is_whole_name else infer_species(source))
        return -1
