"""Turns tree-sitter's nodes into the words that a program would receive as arguments."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from agents.shell_rules.call import COMPUTED, WILDCARD

if TYPE_CHECKING:
    from tree_sitter import Node

_ESCAPED = re.compile(r"\\(.)", re.DOTALL)
_ESCAPED_OR_WILD = re.compile(r"\\(.)|([*?\[])", re.DOTALL)
_ESCAPED_IN_QUOTES = re.compile(r'\\([$`"\\])|\\\n')
_BRACES = re.compile(r"\{(?=[^{]*(?:,|\.\.))")
QUOTED_NODES = ("string", "raw_string", "ansi_c_string")
_EXPANSION_NODES = (
    "simple_expansion", "expansion", "command_substitution", "process_substitution",
    "arithmetic_expansion", "brace_expression", "array",
)  # fmt: skip


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def source_words(node: Node) -> list[str]:
    """Return the words of a simple command as they are written, with their quotes."""
    words: list[str] = []
    end = None
    for child in node.children:
        # The parser may split one word into nodes that have no space between them.
        words.append((words.pop() if child.start_byte == end else "") + text_of(child))
        end = child.end_byte
    return words


def unescaped(text: str) -> str:
    """Replace each backslash escape with `_`, so that only active special characters remain."""
    return _ESCAPED.sub("_", text)


def word_of(node: Node) -> str:
    """Return a node's text without quoting, with its expansions and wildcards marked."""
    text = text_of(node)
    match node.type:
        case "raw_string":
            return text[1:-1]
        case "ansi_c_string":
            return _ansi(text[2:-1])
        case "string":
            return _double_quoted(node)
        case "simple_expansion" | "expansion":
            return COMPUTED + text.strip("${}")
        case kind if kind in _EXPANSION_NODES:
            return COMPUTED
        case _ if node.children:
            return joined(node.children)
    return _ESCAPED_OR_WILD.sub(lambda found: found[1] or WILDCARD + found[2], text)


def joined(parts: list[Node]) -> str:
    """Return the one word that adjacent nodes make."""
    word = "".join(map(word_of, parts))
    bare = "".join(
        text_of(part) for part in parts if part.type not in (*QUOTED_NODES, *_EXPANSION_NODES)
    )
    has_braces = len(parts) > 1 and _BRACES.search(unescaped(bare))
    if has_braces or (len(parts) > 1 and "$" in unescaped(bare)[:-1]) or bare == "$":
        # Braces or a stray `$` may expand to several words, so treat the word as unknown.
        return COMPUTED + word if word.startswith(("{", "-", "$")) else word + COMPUTED
    return word


def _double_quoted(node: Node) -> str:
    # The parser's text nodes omit line breaks, so take the text from the source.
    source, pieces, position = node.text or b"", [], 1
    for child in node.children:
        if child.type in _EXPANSION_NODES:
            start = source.index((child.text or b"").lstrip(), child.start_byte - node.start_byte)
            pieces += [_unquoted(source[position:start]), word_of(child)]
            position = child.end_byte - node.start_byte
    return "".join([*pieces, _unquoted(source[position:-1])])


def _unquoted(source: bytes) -> str:
    return _ESCAPED_IN_QUOTES.sub(lambda found: found[1] or "", source.decode(errors="replace"))


def _ansi(text: str) -> str:
    """Decode a `$'...'` string. An uncommon escape can produce anything, so it is `COMPUTED`."""
    known = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
    return _ESCAPED.sub(lambda found: known.get(found[1], COMPUTED), text)
