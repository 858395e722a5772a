"""The reader of UCSC's bigMaf, which is MAF inside a bigBed file."""

from collections.abc import Iterator
from pathlib import Path

lazy from Bio import Align

from stiri.errors import InputError
from stiri.files.streams import FilePath

BIGBED_MAGIC = b"\xeb\xf2\x89\x87"


def iter_maf_blocks(path: FilePath, file_name: str) -> Iterator[bytes]:
    """Yield the MAF text of each bigMaf record, which holds one block with `;` between lines."""
    try:
        with Path(path).open("rb") as stream:
            for record in Align.parse(stream, "bigbed"):
                yield record.annotations["mafBlock"].replace(";", "\n").encode() + b"\n"
    except Exception as error:  # the parser has no exception type of its own
        raise InputError(
            f"{file_name} cannot be read as bigMaf. It must be a complete, uncompressed bigBed "
            "file with the field mafBlock."
        ) from error
