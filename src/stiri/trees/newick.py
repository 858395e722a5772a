"""A Newick parser that also reads the tree in a NEXUS, phyloFit or PAML file.

Biopython's parser is not used because it is recursive, and silently accepts a missing comma or
misreads a branch length such as `1.`.
"""

import re
from dataclasses import dataclass, field
from itertools import groupby

from stiri.errors import InputError

_COMMENT = r"\[[^]]*]"
_QUOTED_LABEL = r"""'(?:[^']|'')*'|"[^"]*\""""
_TOKEN = re.compile(rf"""{_COMMENT}|{_QUOTED_LABEL}|[^\s(),:;'"[][^(),:;'"[\n\t]*|\S""")
_BRANCH_LENGTH = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan?|inf(inity)?)", re.IGNORECASE)
# PAML tags a branch with #1 and a clade with $1. Without the space, #1 may be part of a name.
_PAML_TAG = re.compile(r"(^|\s+)[#$]\s?[\d.]+$")
# Support values such as 98.5/100, 100/NA or ASTRAL's [pp1=0.9] take the position of a label.
_SUPPORT_VALUE = re.compile(r"(\d|[./%*-]|e-\d|nan?)+|\[.*]", re.IGNORECASE)
# Text that precedes the tree: phyloFit's model, or PAML's species count and tree count.
_HEADER = re.compile(r"(?s:.*?)^TREE:|\d+([ \t]+\d+)?\s+(?=\()", re.MULTILINE)
_FORMAT_HINT = "Write it like ((A,B),C), with the outgroup last."

# Parser states. The parts of a node must appear in this order, each at most once.
_NODE_START, _AFTER_CHILDREN, _AFTER_LABEL, _AFTER_COLON, _AFTER_LENGTH = range(5)


@dataclass(eq=False, repr=False)
class Node:
    label: str = ""
    children: list[Node] = field(default_factory=list)

    def list_postorder(self) -> list[Node]:
        """Return the nodes of this subtree in postorder, with leaves in the order of the text."""
        nodes, stack = [], [self]
        while stack:
            nodes.append(stack.pop())
            stack += nodes[-1].children
        return nodes[::-1]


def quote_label(name: str) -> str:
    """Return `name` as a Newick label, in quotes if it contains special characters."""
    return name if re.fullmatch(r"[\w.+|-]+", name) else "'" + name.replace("'", "''") + "'"


def _strip_quotes(token: str) -> str:
    if token.startswith("'"):
        return token[1:-1].replace("''", "'")
    return token[1:-1].strip() if token.startswith('"') else token


def parse_nodes(text: str, source: str) -> Node:
    """Return the root of the single tree in `text`, without branch lengths or support values.

    Args:
        source: The description of the tree with which error messages begin.
    """
    text = text.strip().replace("\r", "\n")
    if text[:6].upper() == "#NEXUS":
        return _parse_nexus(_split_tokens(text), source)
    if header := _HEADER.match(text):
        text = text[header.end() :]
    # A PAML file may continue with comments after //.
    tokens = _split_tokens(re.split(r"(?<=;)\s*//", text, maxsplit=1)[0])
    if tokens[:1] != ["("]:
        raise InputError(f"{source} is not Newick, NEXUS or a phyloFit model. {_FORMAT_HINT}")
    return _parse_newick(_get_single_tree(_split_statements(tokens), source), source, {})


def _split_tokens(text: str) -> list[str]:
    return [token.rstrip() for token in _TOKEN.findall(text) if not re.fullmatch(_COMMENT, token)]


def _split_statements(tokens: list[str]) -> list[list[str]]:
    groups = groupby(tokens, key=lambda token: token == ";")
    return [list(statement) for is_separator, statement in groups if not is_separator]


def _get_single_tree(statements: list[list[str]], source: str) -> list[str]:
    if len(statements) == 1:
        return statements[0]
    tree_count = sum("(" in statement for statement in statements)
    problem = "has text after its semicolon" if tree_count == 1 else f"holds {tree_count:,} trees"
    raise InputError(f"{source} {problem}. Give one Newick tree.")


def _parse_nexus(tokens: list[str], source: str) -> Node:
    trees, translations = [], {}
    for statement in _split_statements(tokens):
        command = statement[0].split()[0].lower()
        if command in ("tree", "utree") and "(" in statement:
            trees.append(statement[statement.index("(") :])
        elif command == "translate":
            fields = re.findall(rf"{_QUOTED_LABEL}|[^\s,]+", " ".join(statement))[1:]
            if len(fields) % 2:
                raise InputError(
                    f"{source} has a Translate list with an odd number of fields "
                    f"({len(fields):,}). Give a key and a name for each species."
                )
            translations = dict(zip(fields[::2], map(_strip_quotes, fields[1::2]), strict=True))
    return _parse_newick(_get_single_tree(trees, source), source, translations)


def _parse_newick(tokens: list[str], source: str, translations: dict[str, str]) -> Node:
    def build_error(problem: str) -> InputError:
        return InputError(f"{source} is not one Newick tree: {problem}. {_FORMAT_HINT}")

    # `stack` is the path from the root to the current node. Errors quote `context`.
    stack, state, context = [Node()], _NODE_START, ""
    for token in tokens:
        node = stack[-1]
        is_tag_like_name = state == _NODE_START and token[0] in "#$"
        value = token if is_tag_like_name else _PAML_TAG.sub("", token)
        if token in ("'", '"', "["):
            raise build_error(f"a {token} after {context[:40]!r} is never closed")
        if token == "(" and state == _NODE_START:
            node.children.append(Node())
            stack.append(node.children[-1])
        elif token in ",)" and len(stack) == 1:
            raise build_error(f"a ( is missing for the {token} after {context[:40]!r}")
        elif token == ",":
            stack[-1], state = Node(), _NODE_START
            stack[-2].children.append(stack[-1])
        elif token == ")":
            stack.pop()
            state = _AFTER_CHILDREN
        elif token == ":" and state < _AFTER_COLON:
            state = _AFTER_COLON
        elif state == _AFTER_COLON and token != "(":
            if value and not _BRANCH_LENGTH.fullmatch(value):
                raise build_error(
                    f"{value[:40]!r} is not a branch length, or a comma is missing in it"
                )
            state = _AFTER_LENGTH
        elif token not in "(:" and state < _AFTER_LABEL:
            label = _strip_quotes(value)
            is_support_value = node.children and _SUPPORT_VALUE.fullmatch(label)
            node.label = "" if is_support_value else translations.get(label, label)
            state = _AFTER_LABEL
        elif value:
            raise build_error(f"a comma is missing after {context[:40]!r}")
        context = context[-39:] + token if token in "(),:" or state == _AFTER_LENGTH else token
    if len(stack) > 1:
        raise build_error("a ( is never closed")
    if not all(node.label or node.children for node in stack[0].list_postorder()):
        raise InputError(f"{source} has a leaf without a name. {_FORMAT_HINT}")
    return stack[0]
