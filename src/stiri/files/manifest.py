"""File ownership: stiri deletes or replaces a file only if a manifest lists it.

A directory's manifest maps relative paths to the SHA-256 digests of what stiri wrote there. A file
with any other content belongs to the user, including a result that was edited in place. An empty
list of digests matches any content; the manifests of version 0.2, which list paths alone, are read
that way. The entry "." marks a whole directory as stiri's own.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from stiri.errors import InputError, format_truncated_list
from stiri.files.atomic import write_atomically
from stiri.files.records import read_json, write_json
from stiri.sources import hash_file

MANIFEST_NAME = ".stiri-files.json"
_WHOLE_DIRECTORY = "."

type Manifest = dict[str, list[str]]
# Writes one file's content to the path that it is given.
type Writer = Callable[[Path], object]


def report_obstacles(paths: Iterable[Path]) -> None:
    """Raise an InputError that names `paths` and the remedy, unless there are none."""
    if names := sorted(set(map(str, paths))):
        subject, pronoun = ("is", "it") if len(names) == 1 else ("are", "them")
        raise InputError(
            f"{format_truncated_list(names, 20)} {subject} in the way, and not in stiri's manifest "
            f"or changed since stiri wrote {pronoun}. Move or delete {pronoun}, or use another "
            "directory."
        )


def _read_manifest(directory: Path) -> Manifest:
    """Return the entries that lie inside `directory`; none if it has no manifest."""
    path = directory / MANIFEST_NAME
    if not os.path.lexists(path):
        return {}
    try:
        content = read_json(path)
        entries = {name: [] for name in content} if isinstance(content, list) else content
        return {
            name: list(digests)
            for name, digests in entries.items()
            if not Path(name).is_absolute() and ".." not in Path(name).parts
        }
    except OSError, ValueError, TypeError, AttributeError:
        raise InputError(
            f"{path} is in the way: it is not a readable stiri manifest. Move or delete it, or use "
            "another directory."
        ) from None


def _is_owned(path: Path, digests: list[str] | None) -> bool:
    # Another job may be deleting the file.
    with suppress(FileNotFoundError):
        if digests is not None and path.is_file():
            return not digests or hash_file(path) in digests
    return False


def _find_blocked_parents(path: Path) -> list[Path]:
    """Return the ancestors of `path` that exist and are not directories."""
    return [parent for parent in path.parents if os.path.lexists(parent) and not parent.is_dir()]


def find_obstacles(directory: Path, names: Iterable[str]) -> list[Path]:
    """Return the foreign files that writing `names` in `directory` would replace or fail on."""
    manifest, obstacles = _read_manifest(directory), []
    for name in names:
        path = directory / name
        obstacles += _find_blocked_parents(path)
        if not _is_owned(path, manifest.get(name)) and os.path.lexists(path):
            obstacles.append(path)
    return obstacles


def check_outputs(
    directory: Path, names: Collection[str], input_paths: Iterable[str | os.PathLike[str]]
) -> None:
    """Refuse, before any long work, outputs that would replace an input or cannot be written."""
    report_obstacles(find_obstacles(directory, names))
    output_paths = {os.path.realpath(directory / name) for name in names}
    for path in input_paths:
        if os.path.realpath(path) in output_paths:
            raise InputError(f"--output would replace the input {path}. Write somewhere else.")
    existing = next(filter(Path.exists, (directory, *directory.parents)))
    if not os.access(existing, os.W_OK):
        raise InputError(f"--output {directory}: {existing} is not writable.")


def delete_files(directory: Path, keep: Collection[str] = ()) -> None:
    """Delete the files in `directory` that stiri owns, except those named in `keep`."""
    for name, digests in _read_manifest(directory).items():
        if name not in keep and _is_owned(directory / name, digests):
            (directory / name).unlink(missing_ok=True)


def replace_files(directory: Path, writers: Mapping[str, Writer]) -> None:
    """Write a set of files into `directory`, and list them in its manifest.

    Nothing is replaced until every file is complete. The manifest lists the temporary files, and
    both the previous and the new content, so a killed process leaves nothing unlisted.

    Args:
        writers: By relative path, in the order in which the files appear.
    """
    report_obstacles(find_obstacles(directory, writers))
    entries = _read_manifest(directory).items()
    manifest = {name: digests for name, digests in entries if (directory / name).exists()}
    with ExitStack() as renames:
        temporary_paths = {
            name: renames.enter_context(write_atomically(directory / name))
            for name in reversed(list(writers))
        }
        pending: Manifest = {str(p.relative_to(directory)): [] for p in temporary_paths.values()}
        write_json(manifest | pending, directory / MANIFEST_NAME)
        for name, write_content in writers.items():
            write_content(temporary_paths[name])
            versions = filter(Path.exists, (directory / name, temporary_paths[name]))
            manifest[name] = sorted(set(map(hash_file, versions)))
        write_json(manifest | pending, directory / MANIFEST_NAME)
    write_json(manifest, directory / MANIFEST_NAME)


def is_own_directory(directory: Path) -> bool:
    return _WHOLE_DIRECTORY in _read_manifest(directory)


def find_directory_obstacles(directory: Path) -> list[Path]:
    """Return what prevents stiri from owning all of `directory`."""
    if blocked_parents := _find_blocked_parents(directory / MANIFEST_NAME):
        return blocked_parents
    return [] if is_own_directory(directory) else list(directory.glob("*"))


def mark_own_directory(directory: Path) -> None:
    """Mark a new or empty directory as stiri's own."""
    report_obstacles(find_directory_obstacles(directory))
    if not is_own_directory(directory):
        write_json({_WHOLE_DIRECTORY: []}, directory / MANIFEST_NAME)
