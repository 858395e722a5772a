"""Reading the SNPs of a VCF or BCF file, and writing its records back with ancestral alleles."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched, chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pysam
import pysam.bcftools

from stiri.errors import InputError
from stiri.files.bgzf import open_bgzf
from stiri.files.streams import open_input

INFO_HEADERS = {
    "AA": 'Number=1,Type=String,Description="Ancestral allele, inferred by stiri"',
    "AA_prob": 'Number=1,Type=Float,Description="Posterior probability of AA"',
    "AA_post": 'Number=4,Type=Float,Description="Posterior probabilities of A, C, G and T as the '
    'ancestral allele"',
}
_INFO_KEYS = "|".join(INFO_HEADERS).encode()
_OWN_HEADER = re.compile(rb"##INFO=<ID=(?:%b)[,>]|##stiri_data=" % _INFO_KEYS)
_OWN_FIELD = re.compile(rb";(?:%b)(?:=[^;]*)?(?=;|$)" % _INFO_KEYS)
_INFO_COLUMN = 7
# The first bytes of VCF, of uncompressed BCF, and of gzip or BGZF.
_FILE_SIGNATURES = (b"##", b"BC", b"\x1f\x8b")
_WRITE_BATCH_SIZE = 64


@contextmanager
def open_variants(path: Path, drop_samples: bool = True) -> Iterator[pysam.VariantFile]:
    """Open a VCF or BCF file, and turn htslib's failures into an InputError."""
    if not path.is_file():
        raise InputError(f"{path} does not exist, or is not a regular file that can be read twice.")
    # At this level htslib explains its errors, but does not warn of each undeclared name.
    verbosity = pysam.set_verbosity(1)
    try:
        with path.open("rb") as stream:
            # htslib aborts the process on some other formats, such as xz.
            if stream.read(2) not in _FILE_SIGNATURES:
                raise ValueError
        # Given a name, htslib would also look for an index, and might take the name for a URL.
        with (
            path.open("rb") as stream,
            pysam.VariantFile(stream, drop_samples=drop_samples) as file,
        ):
            yield file
    except InputError:
        raise
    except PermissionError:
        raise InputError(f"{path} cannot be opened: permission denied.") from None
    except ValueError, OSError, NotImplementedError, TypeError:
        raise InputError(
            f"{path} is not a valid VCF or BCF file, or is truncated. A VCF starts with "
            "##fileformat, and its header ends with the tab-separated line #CHROM to INFO. Only "
            "bgzip and gzip may compress it."
        ) from None
    finally:
        pysam.set_verbosity(verbosity)


def read_variants(path: Path) -> Iterator[tuple[str, int, tuple[str, ...] | None]]:
    """Yield each record's chromosome, 0-based position and alleles, with REF first."""
    with open_variants(path) as file:
        record_count = 0
        try:
            for record in file:
                yield record.chrom, record.start, record.alleles
                record_count += 1
        except ValueError, OSError:
            raise _create_record_error(path, record_count + 1) from None


def _create_record_error(path: Path, record_number: int) -> InputError:
    return InputError(
        f"{path}: record {record_number:,} cannot be read. It may be a blank line or truncated; a "
        "record needs eight tab-separated columns, and a whole number as POS."
    )


def has_ancestral_alleles(path: Path) -> bool:
    with open_variants(path) as file:
        return any(key in file.header.info for key in INFO_HEADERS)


def _read_lines(path: Path) -> Iterator[bytes]:
    """Yield the file as VCF. Text is not parsed again, since htslib would round its numbers."""
    with open_variants(path, drop_samples=False) as file:
        if file.is_bcf:
            yield from str(file.header).encode().splitlines()
            yield from (str(record).encode() for record in file)
            return
    with open_input(path) as stream:
        yield from stream


def _annotate_lines(path: Path, fields: Iterable[bytes], is_simulated: bool) -> Iterator[bytes]:
    """Yield the lines of `path` without their ends, with each record's new INFO `fields`."""
    lines = filter(None, (line.rstrip(b"\r\n") for line in _read_lines(path)))
    for line in lines:
        if not line.startswith(b"##"):
            yield from (f"##INFO=<ID={key},{text}>".encode() for key, text in INFO_HEADERS.items())
            yield from [b"##stiri_data=simulated", line] if is_simulated else [line]
            break
        if not _OWN_HEADER.match(line):
            yield line
    for record_number, (line, new_fields) in enumerate(zip(lines, fields, strict=True), 1):
        cells = line.split(b"\t", _INFO_COLUMN + 1)
        if len(cells) <= _INFO_COLUMN:
            raise _create_record_error(path, record_number)
        info = cells[_INFO_COLUMN]
        info = b"" if info == b"." else _OWN_FIELD.sub(b"", b";" + info)[1:]
        separator = b";" if info and new_fields else b""
        cells[_INFO_COLUMN] = info + separator + new_fields or b"."
        yield b"\t".join(cells)


def write_annotated_variants(
    path: Path, fields: Iterable[bytes], is_simulated: bool, output_path: Path
) -> None:
    """Copy `path` in the format that the suffix of `output_path` names: .bcf, .gz, .bgz or other.

    Args:
        fields: For each record, the INFO text that replaces any fields of `INFO_HEADERS`.
    """
    if output_path.suffix == ".bcf":
        with TemporaryDirectory(prefix="stiri-") as directory:
            text_path = Path(directory, "variants.vcf.gz")
            write_annotated_variants(path, fields, is_simulated, text_path)
            _convert_to_bcf(text_path, output_path.absolute())
        return
    is_compressed = output_path.suffix in (".gz", ".bgz")
    with open_bgzf(output_path) if is_compressed else output_path.open("wb") as stream:
        lines = _annotate_lines(path, fields, is_simulated)
        for batch in batched(lines, _WRITE_BATCH_SIZE, strict=False):
            stream.write(b"\n".join(chain(batch, [b""])))


def _convert_to_bcf(text_path: Path, output_path: Path) -> None:
    try:
        arguments = ["--no-version", "-Ob", "-o", str(output_path), str(text_path)]
        pysam.bcftools.view(*arguments, catch_stdout=False)
    except pysam.SamtoolsError:
        raise InputError(
            "BCF could not be written. It needs a header line for every contig, filter and field "
            "that the records use. Add them, or write .vcf.gz."
        ) from None
