"""Lists the calls in a command, with tree-sitter's grammar of bash.

That grammar is made for editors, and here and there reads text differently from bash. Wherever
the two are known to part, the command counts as one that cannot be parsed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from agents.permissions.call import COMPUTED, TOO_DEEP, TOO_LONG, UNPARSED, Call
from agents.permissions.words import joined, text_of, unescaped, word_of

if TYPE_CHECKING:
    from tree_sitter import Language, Node

LONGEST_COMMAND = 50_000
"""In characters."""

_DEEPEST = 150
_MOST_DOCUMENTS = 100
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f]")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_CHAINS = ("list", "pipeline", "negated_command")
_SUBSTITUTIONS = ("command_substitution", "arithmetic_expansion")
_TEXT = ("word", "regex", "extglob_pattern", "string_content")
_PLAIN_EXPANSION = re.compile(r"\$\{#?\w+(\[[\d@*]\])?(:?[-+][^$`]*|[#%][^$`]*)?\}")
_PLAIN_TEST = re.compile(r"\[\[? +(! +)?-[defrswxLnz] +[^\s\[$`]+ +\]\]?")
_SUBTLE = (
    "arithmetic_expansion", "c_style_for_statement", "function_definition", "subscript",
    "unset_command", "((",
)  # fmt: skip
"""Each can run text that a variable holds, or change what a later word means."""


class _UnreadableError(Exception):
    pass


def parse(command: str) -> list[Call]:
    from tree_sitter import Parser

    if len(command) > LONGEST_COMMAND:
        return [Call(doubt=TOO_LONG)]
    if _CONTROL.search(command) or command.count("<<") > _MOST_DOCUMENTS:
        return [Call(doubt=UNPARSED)]
    source = command.encode(errors="replace")
    root = Parser(_bash()).parse(source).root_node
    try:
        if root.has_error:
            raise _UnreadableError(UNPARSED)
        return list(_Reader(source).calls(root, (), 0))
    except _UnreadableError as error:
        return [Call(doubt=str(error))]


@cache
def _bash() -> Language:
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


class _Reader:
    def __init__(self, source: bytes) -> None:
        self._source = source

    def calls(self, node: Node, redirects: Sequence[Node], depth: int) -> Iterator[Call]:
        """`redirects` follow the node, and belong to its last command."""
        if depth > _DEEPEST:
            raise _UnreadableError(TOO_DEEP)
        if self._is_misread(node):
            raise _UnreadableError(UNPARSED)
        children, heir = node.children, None
        own = [child for child in children if child.type in _REDIRECTS]
        if node.type == "redirected_statement" and (heir := node.child_by_field_name("body")):
            redirects = [*own, *redirects]
        elif node.type in _CHAINS:
            heir = node.named_children[-1]
        elif node.type == "command":
            yield self._command(node, [*own, *redirects])
        elif node.type not in _REDIRECTS:
            yield from _effects(node)
            if own or redirects:
                yield self._redirected(Call(), [], [*own, *redirects])
        for child in children:
            yield from self.calls(child, redirects if child == heir else (), depth + 1)

    def _command(self, node: Node, redirects: Sequence[Node]) -> Call:
        parts = [each for each in node.children if each.type not in (*_REDIRECTS, "comment")]
        variables = [word_of(each) for each in parts if each.type == "variable_assignment"]
        words = [each for each in parts if each.type != "variable_assignment"]
        groups = self._adjacent(parts)
        if any(len(group) > 1 and group[0].type == "variable_assignment" for group in groups):
            raise _UnreadableError(UNPARSED)  # The rest of a value was taken for the program.
        return self._redirected(Call(variables=tuple(variables)), words, redirects)

    def _redirected(self, call: Call, parts: list[Node], redirects: Sequence[Node]) -> Call:
        reads, writes, given = [], [], None
        for redirect in _flattened(redirects):
            # The parser takes the words after a redirection for more of its targets.
            targets = redirect.children_by_field_name("destination")
            parts += redirect.children_by_field_name("argument")
            operator = next(child.type for child in redirect.children if not child.is_named)
            if redirect.type != "file_redirect":
                given = _document(redirect)
            elif operator.endswith("-"):
                parts += targets
            elif targets:
                target, *rest = self._adjacent(targets)
                parts += [part for group in rest for part in group]
                if operator == "<":
                    reads.append(joined(target))
                elif not operator.endswith("&"):
                    writes.append(joined(target))
                elif not joined(target).isdigit():  # bash expands such a name twice.
                    raise _UnreadableError(UNPARSED)
        words = tuple(map(joined, self._adjacent(sorted(parts, key=lambda part: part.start_byte))))
        given = None if reads else given
        return replace(call, words=words, reads=tuple(reads), writes=tuple(writes), given=given)

    def _adjacent(self, parts: Sequence[Node]) -> list[list[Node]]:
        """Group the nodes between which bash sees no space, as around a continued line."""
        groups = [list(parts[:1])] if parts else []
        for earlier, later in pairwise(parts):
            if self._between(earlier, later).replace(b"\\\n", b""):
                groups.append([])
            groups[-1].append(later)
        return groups

    def _between(self, earlier: Node, later: Node) -> bytes:
        return self._source[earlier.end_byte : later.start_byte]

    def _is_misread(self, node: Node) -> bool:
        match node.type:
            case "comment":
                before = self._source[max(node.start_byte - 2, 0) : node.start_byte]
                return before[:1] == b"\\" or before[-1:] not in b" \t\n;&|("
            case "``":
                return True
            case "simple_expansion":
                return len(text_of(node).split()) > 1
            case "command_substitution":
                text = text_of(node).lstrip()
                return text.startswith("`") and ("\\" in text or text.count("`") != 2)
            case "heredoc_redirect":
                return _is_document_misread(node)
            case "command" | "file_redirect" | "redirected_statement":
                gaps = (self._between(*pair) for pair in pairwise(node.children))
                return any(gap.replace(b"\\\n", b"").strip(b" \t") for gap in gaps)
            case "raw_string" | "ansi_c_string":
                return _is_quote_misread(node)
            case kind if kind in _TEXT and not node.children:
                live = unescaped(text_of(node))
                breaks = kind == "word" and re.search(r"[\n;&<>]", live)
                return bool(breaks) or "`" in live or "$(" in live
        return False


def _effects(node: Node) -> Iterator[Call]:
    """Yield a call for what the shell does by itself."""
    text = text_of(node) if node.type in ("test_command", "expansion") else ""
    if node.type == "variable_assignment":
        yield Call(variables=(word_of(node),))
    elif node.type == "for_statement" and (name := node.child_by_field_name("variable")):
        yield Call(variables=(f"{text_of(name)}={COMPUTED}",))
    elif node.type == "declaration_command":
        options = [word_of(each) for each in node.children if each.type != "variable_assignment"]
        yield Call(tuple(options))
    elif node.type == "test_command" and _PLAIN_TEST.fullmatch(text):
        yield Call(("test", *text.split()[1:-1]))
    elif node.type in _SUBTLE or (text and not _PLAIN_EXPANSION.fullmatch(text)):
        yield Call((f"<{node.type}>",))


def _flattened(redirects: Sequence[Node]) -> Iterator[Node]:
    for redirect in redirects:
        yield redirect
        yield from _flattened([each for each in redirect.children if each.type in _REDIRECTS])


def _part(node: Node, kind: str) -> str:
    return "".join(text_of(child) for child in node.children if child.type == kind)


def _is_quoted(document: Node) -> bool:
    return not set("'\"\\").isdisjoint(_part(document, "heredoc_start"))


def _document(redirect: Node) -> str:
    if redirect.type == "herestring_redirect":
        return word_of(redirect.named_children[-1])
    body = _part(redirect, "heredoc_body")
    if _is_quoted(redirect):
        return body
    pieces = r"\\([$`\\])|\\\n|(\$)(?=[\w{(@*])"
    return re.sub(pieces, lambda found: found[1] or (COMPUTED if found[2] else ""), body)


def _is_document_misread(document: Node) -> bool:
    end = re.sub(r"""['"\\]""", "", _part(document, "heredoc_start"))
    indent = "\t" if document.children[0].type == "<<-" else ""
    lines = [line.lstrip(indent) for line in text_of(document).split("\n")[1:]]
    if end not in lines or lines.index(end) != len(lines) - 1 or not re.fullmatch(r"[\w.-]+", end):
        return True
    if _is_quoted(document):
        return False
    bodies = [child for child in document.children if child.type == "heredoc_body"]
    live = "".join(map(text_of, bodies))
    seen = [each for body in bodies for each in body.children if each.type in _SUBSTITUTIONS]
    unseen = unescaped(live).count("$(") - sum(text_of(each).count("$(") for each in seen)
    return unseen > 0 or "`" in unescaped(live) or "\\\n" in live


def _is_quote_misread(quoted: Node) -> bool:
    text = text_of(quoted)
    if quoted.type == "ansi_c_string" and unescaped(text).count("'") != 2:
        return True
    # Within "${name:-...}", single quotes protect nothing.
    parent = quoted.parent
    parent = parent.parent if parent and parent.type == "concatenation" else parent
    return parent is not None and parent.type == "expansion" and ("$(" in text or "`" in text)
