"""Keeping a table's text from being evaluated as a formula when a spreadsheet opens it."""

import re

# Text that already has apostrophes before such a character gets one more, so that it is restored.
_FORMULA_START = re.compile(r"'*\s*[=+@-]")


def escape_formula(text: str) -> str:
    """Prefix an apostrophe to text that starts with `=`, `+`, `-` or `@`."""
    return f"'{text}" if _FORMULA_START.match(text) else text


def unescape_formula(text: str) -> str:
    """Undo `escape_formula`."""
    return text.removeprefix("'") if _FORMULA_START.match(text) else text
