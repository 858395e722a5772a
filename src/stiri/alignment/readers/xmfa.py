"""The reader of the XMFA of Mauve and Parsnp.

Each genome is one sequence, in which its contigs lie end to end.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PureWindowsPath

from stiri.alignment.readers.buffer import TextBuffer, decode_text
from stiri.alignment.readers.matrix import WHITESPACE
from stiri.alignment.readers.names import RowFilter, strip_file_suffixes
from stiri.alignment.readers.rows import TRUNCATED_BLOCK_MESSAGE, Block, RowHeader, count_bases
from stiri.errors import InputError

HEADER_PATTERN = re.compile(
    rb">(?P<space>[ \t]*)(?P<genome>\d{1,9}):(?P<first>\d{1,15})-(?P<last>\d{1,15})[ \t]+"
    rb"(?P<strand>[+-])(?P<comment>[^\r\n]*)"
)
# The comment in which Mauve (first alternative) or Parsnp (second) names a genome's file.
_GENOME_FILE_COMMENT = re.compile(
    rb"#Sequence(?:(\d{1,9})File|Index (\d{1,9})\s+##SequenceFile)[ \t]+([^\r\n]*)"
)
_PARSNP_VERSION = re.compile(rb"(?i)#FormatVersion\s+(parsnp|multisnip)")
_PARSNP_COMMENT = re.compile(rb"\s*cluster\d+\b")
# A header, the end of a block, or a comment.
_MARKUP_LINE = re.compile(rb"[>=#][^\r\n]*")


class XmfaReader:
    """Reads a buffer that holds a whole file.

    Attributes:
        genome_names: Distinct names by genome number, in increasing order of that number.
    """

    def __init__(self, buffer: TextBuffer) -> None:
        self._buffer = buffer
        first_header = HEADER_PATTERN.search(buffer.data, 0, buffer.size)
        assert first_header
        preamble, paths = buffer.data[: first_header.start()], {}
        for header in HEADER_PATTERN.finditer(buffer.data, 0, buffer.size):
            comment = b"" if _PARSNP_COMMENT.match(header["comment"]) else header["comment"]
            paths[int(header["genome"])] = decode_text(comment.partition(b"#")[0])
        for mauve_id, parsnp_id, path in _GENOME_FILE_COMMENT.findall(preamble):
            paths[int(mauve_id or parsnp_id)] = decode_text(path)
        self.genome_names = _derive_genome_names(dict(sorted(paths.items())))
        # Parsnp 1 counts from 0. Parsnp 2 may declare the same version, but counts from 1 and
        # writes a space after `>`.
        is_parsnp = (
            _PARSNP_VERSION.search(preamble)
            if b"#FormatVersion" in preamble
            else _PARSNP_COMMENT.match(first_header["comment"])
        )
        self._first_position = 0 if is_parsnp and not first_header["space"] else 1

    def iter_blocks(self, row_filter: RowFilter) -> Iterator[Block]:
        buffer, species_indices = self._buffer, self._match_genomes(row_filter)
        rows: list[tuple[int, RowHeader, bytes]] = []
        header = None
        for line in _MARKUP_LINE.finditer(buffer.data, 0, buffer.size):
            if header and (genome_id := int(header["genome"])) in species_indices:
                sequence = buffer.data[header.end() : line.start()].translate(None, WHITESPACE)
                # A genome that is absent from the block has the coordinates 0-0 and no base.
                if int(header["last"]) or count_bases(sequence):
                    row_header = self._parse_header(header, species_indices[genome_id])
                    rows.append((genome_id, row_header, sequence))
            header = HEADER_PATTERN.match(buffer.data, *line.span())
            if line[0].startswith(b"="):
                yield [row[1:] for row in sorted(rows, key=lambda row: row[0])]
                rows = []
            elif line[0].startswith(b">") and not header:
                raise buffer.create_error_at(
                    line.start(), "this XMFA header is not like `> 1:51-150 +`, or is truncated."
                )
        if header or rows:
            raise InputError(f"{buffer.name}: {TRUNCATED_BLOCK_MESSAGE}")

    def _match_genomes(self, row_filter: RowFilter) -> dict[int, int]:
        """Return the species index of each requested genome, by its number."""
        names, indices = set(self.genome_names.values()), {}
        for genome_id, name in self.genome_names.items():
            index = row_filter.match_species(name, is_whole_name=True)
            # A chosen `A` takes the genome `A.1` only if there is no genome `A`.
            is_match = index >= 0 and row_filter.species[index] not in names - {name}
            if is_match or not row_filter.species:
                indices[genome_id] = index
        return indices

    def _parse_header(self, header: re.Match[bytes], species_index: int) -> RowHeader:
        start = int(header["first"]) - self._first_position
        end = int(header["last"]) - self._first_position + 1
        if not 0 <= start < end:
            raise self._buffer.create_error_at(
                header.start(),
                f"{int(header['first'])}-{int(header['last'])} is not an increasing range of "
                f"positions that count from {self._first_position}, as those of this XMFA do.",
            )
        name, strand = (
            self.genome_names[int(header["genome"])],
            -1 if header["strand"] == b"-" else 1,
        )
        return RowHeader(name, species_index, 0, start if strand > 0 else -end, end - start, strand)


def _derive_genome_names(paths: dict[int, str]) -> dict[int, str]:
    """Name each genome after its file. Shared names get the directory, or else the number."""
    files = {genome_id: PureWindowsPath(path.strip()) for genome_id, path in paths.items()}
    stems = {
        genome_id: _replace_separators(strip_file_suffixes(file.name)) or str(genome_id)
        for genome_id, file in files.items()
    }
    stem_counts = Counter(stems.values())
    names = {
        genome_id: stem
        if stem_counts[stem] == 1
        else _replace_separators(f"{files[genome_id].parent.name} {stem}")
        for genome_id, stem in stems.items()
    }
    while len(name_counts := Counter(names.values())) < len(names):
        names = {
            genome_id: name if name_counts[name] == 1 else f"{name}_{genome_id}"
            for genome_id, name in names.items()
        }
    return names


def _replace_separators(name: str) -> str:
    """Replace by `_` what would split a name in a list of species."""
    return "_".join(re.findall(r"[^\s,;]+", name))
