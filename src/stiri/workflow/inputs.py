"""Resolving the paths, globs and URLs of a config into files that rules can name."""

import glob
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from stiri.errors import InputError, format_suggestion
from stiri.workflow.locations import WORK_DIRECTORY, is_url

# Snakemake interprets braces and angle brackets in a path, and its cluster plugins pass the other
# characters to a shell.
_UNSAFE_IN_RULE_PATH = re.compile(r"""[{}<>'"$`\\\x00-\x1f]|^[-\s]|\s$""")


@dataclass
class InputFiles:
    """The input files of one run.

    Attributes:
        mirror: A URL or a directory that replaces the scheme and host of every URL.
        must_exist: False in a module, whose input another rule may have yet to make.
        sources: The URL or path behind each file that rules name. A download, and a file whose
            name Snakemake cannot take, is named by a symbolic link in the work directory.
    """

    mirror: str | None = None
    must_exist: bool = True
    sources: dict[str, str] = field(default_factory=dict)

    def register(self, locations: Iterable[str]) -> list[str]:
        """Return the paths by which rules name `locations`, without duplicates."""
        sources = [source for location in locations for source in self._expand(location)]
        distinct: dict[object, str] = {}
        for source in sources:
            distinct.setdefault(source if is_url(source) else Path(source).resolve(), source)
        paths = []
        for source in distinct.values():
            link = f"{WORK_DIRECTORY}/inputs/{hash_source(source)}/{to_safe_file_name(source)}"
            paths.append(link if is_url(source) or _UNSAFE_IN_RULE_PATH.search(source) else source)
            self.sources[paths[-1]] = source
        return paths

    def _expand(self, location: str) -> list[str]:
        if is_url(location) and self.mirror:
            url_path = urlsplit(location).path
            suffix = url_path if is_url(self.mirror) else unquote(url_path)
            location = self.mirror.rstrip("/") + suffix
        if is_url(location):
            return [location]
        if location.startswith("file://"):
            location = unquote(urlsplit(location).path)
        elif re.match(r"\w+://", location):
            raise InputError(f"Cannot download {location}: only http and https are supported.")
        path = Path(location).expanduser()
        if path.is_dir():
            raise InputError(f"{location} is a directory. Name its files, like {path}/*.maf.gz.")
        if path.is_file():
            return [str(path)]
        if matches := glob.glob(str(path), recursive=True):  # noqa: PTH207 (may be absolute)
            return sorted(match for match in matches if not Path(match).is_dir())
        if not self.must_exist:
            return [str(path)]
        raise InputError(f"No file matches {location!r}. {_format_remedy(path)}")


def _format_remedy(missing_path: Path) -> str:
    if "\\" in str(missing_path):
        return "Write / between directories."
    if re.search(r"\.\w+[,; ]+\S+\.\w+", missing_path.name):
        return "Write several files as a list, like [a.maf, b.maf]."
    siblings = [path.name for path in missing_path.parent.glob("[!.]*")]
    suggestion = format_suggestion(missing_path.name, siblings, "Its directory holds")
    return suggestion or f"{missing_path.parent.absolute()} is empty or does not exist."


def hash_source(source: str) -> str:
    """Return a short key that identifies a path or URL."""
    return hashlib.sha256(source.encode(errors="surrogateescape")).hexdigest()[:12]


def to_safe_file_name(source: str) -> str:
    """Return the file name of a path or URL, in characters that are safe for Snakemake."""
    name = Path(unquote(urlsplit(source).path) if is_url(source) else source).name
    return re.sub(r"[^A-Za-z0-9.+-]", "_", name)[-80:] or "file"
