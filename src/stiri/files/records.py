"""Small JSON files: manifests, provenance, and the records that jobs pass to each other."""

import json
from pathlib import Path
from typing import Any

from stiri.files.atomic import write_atomically


def write_json(value: Any, path: str | Path) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps(value, indent=1) + "\n")


def read_json(path: str | Path) -> Any:
    return json.loads(Path(path).read_text())
