"""Parses a shell command into calls, with tree-sitter's bash grammar.

That grammar is made for editors, and parses some text differently from bash. Wherever the two are
known to differ, the command is treated as unparsable.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from agents.shell_rules.call import COMPUTED, TOO_DEEP, TOO_LONG, UNPARSED, ShellCall, is_literal
from agents.shell_rules.heredocs import rewrite_heredocs
from agents.shell_rules.words import joined, text_of, unescaped, word_of

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_COMMAND_CHARACTERS = 50_000

_MAX_OPENINGS = 2000
"""Pipes and opening brackets. After a syntax error, the parser's time grows with their square."""
_MAX_DEPTH = 150
_MAX_HEREDOCS = 100
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f]")
_REDIRECT = "file_redirect"
_PIPE = re.compile(rb"[ \t]*\|(?![|&])\s*")
_CHAINS = ("list", "pipeline", "negated_command")
_TEXT = ("word", "regex", "extglob_pattern", "string_content")
_PLAIN_EXPANSION = re.compile(r"\$\{#?\w+(\[[\d@*]\])?(:?[-+][^$`]*|[#%][^$`]*)?\}")
_PLAIN_TEST = re.compile(r"\[\[? +(! +)?-[defrswxLnz] +[^\s\[$`]+ +\]\]?")
_DYNAMIC_NODES = (
    "arithmetic_expansion", "c_style_for_statement", "function_definition", "subscript",
    "unset_command", "((",
)  # fmt: skip
"""Constructs that can run the text in a variable, or change what a later word means."""


class _ParseError(Exception):
    pass


def parse(command: str) -> list[ShellCall]:
    """List the simple commands in `command`, including those in substitutions.

    If it cannot be parsed safely, the result is one call whose `doubt` says why.
    """
    if len(command) > MAX_COMMAND_CHARACTERS:
        return [ShellCall(doubt=TOO_LONG)]
    rewritten = rewrite_heredocs(command)
    if is_too_large(rewritten.command):
        return [ShellCall(doubt=TOO_LONG)]
    is_unsupported = (
        _CONTROL.search(rewritten.command) or rewritten.command.count("<<") > _MAX_HEREDOCS
    )
    if is_unsupported or not is_literal(command):
        return [ShellCall(doubt=UNPARSED)]
    source, root = rewritten.command.encode(errors="replace"), syntax_tree(rewritten.command)
    try:
        if root.has_error:
            raise _ParseError(UNPARSED)
        return _CallCollector(source, rewritten.documents).read(root)
    except _ParseError as error:
        return [ShellCall(doubt=str(error))]


def is_too_large(command: str) -> bool:
    """Whether `syntax_tree` could be slow for this command."""
    openings = sum(map(command.count, "|({["))
    return len(command) > 2 * MAX_COMMAND_CHARACTERS or openings > _MAX_OPENINGS


def syntax_tree(command: str) -> Node:
    """Return the root of the command's syntax tree. Its offsets count bytes of UTF-8."""
    from tree_sitter import Parser

    return Parser(_bash()).parse(command.encode(errors="replace")).root_node


@cache
def _bash() -> Language:
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


class _CallCollector:
    """Walks a syntax tree, and turns its commands into calls."""

    def __init__(self, source: bytes, documents: Mapping[str, str]) -> None:
        self._source = source
        self._unused_documents = dict(documents)
        self._piped: dict[int, str] = {}
        """The known text in each pipe, by the offset of the command that reads it."""

    def read(self, root: Node) -> list[ShellCall]:
        calls = list(self._calls(root, (), 0))
        if self._unused_documents:  # A placeholder was not parsed as a redirection.
            raise _ParseError(UNPARSED)
        return calls

    def _calls(self, node: Node, redirects: Sequence[Node], depth: int) -> Iterator[ShellCall]:
        """Yield the calls in a node. `redirects` follow it, and belong to its last command."""
        if depth > _MAX_DEPTH:
            raise _ParseError(TOO_DEEP)
        if self._is_misread(node):
            raise _ParseError(UNPARSED)
        children, redirect_owner = node.children, None
        own = [child for child in children if child.type == _REDIRECT]
        if node.type == "redirected_statement" and (
            redirect_owner := node.child_by_field_name("body")
        ):
            redirects = [*own, *redirects]
        elif node.type in _CHAINS:
            redirect_owner = node.named_children[-1]
        elif node.type == "command":
            yield self._command(node, [*own, *redirects])
        elif node.type != _REDIRECT:
            yield from _builtin_calls(node)
            if own or redirects:
                yield self._redirected(ShellCall(), [], [*own, *redirects])
        for child, following in pairwise([*children, node]):
            calls = self._calls(child, redirects if child == redirect_owner else (), depth + 1)
            is_background = following.type == "&" and node.type != "binary_expression"
            yield from (replace(c, is_background=True) for c in calls) if is_background else calls

    def _command(self, node: Node, redirects: Sequence[Node]) -> ShellCall:
        parts = [each for each in node.children if each.type not in (_REDIRECT, "comment")]
        variables = [word_of(each) for each in parts if each.type == "variable_assignment"]
        words = [each for each in parts if each.type != "variable_assignment"]
        groups = self._adjacent(parts)
        if any(len(group) > 1 and group[0].type == "variable_assignment" for group in groups):
            raise _ParseError(UNPARSED)  # The rest of a value was taken for the program.
        call = ShellCall(variables=tuple(variables), given=self._piped.get(node.start_byte))
        call = self._redirected(call, words, redirects)
        end = max(each.end_byte for each in (node, *redirects))
        if (pipe := _PIPE.match(self._source, end)) and (printed := _printed_by(call)):
            self._piped[pipe.end()] = printed
        return call

    def _redirected(
        self, call: ShellCall, parts: list[Node], redirects: Sequence[Node]
    ) -> ShellCall:
        reads, writes, given = [], [], call.given
        for redirect in redirects:
            # The parser takes the words after a redirection for more of its targets.
            targets = redirect.children_by_field_name("destination")
            operator = next(child.type for child in redirect.children if not child.is_named)
            if operator.endswith("-"):
                parts += targets
            elif targets:
                target, *rest = self._adjacent(targets)
                parts += [part for group in rest for part in group]
                if operator == "<" and (document := self._document(redirect, target)) is not None:
                    given = document
                elif operator == "<":
                    reads.append(joined(target))
                elif not operator.endswith("&"):
                    writes.append(joined(target))
                elif not joined(target).isdigit():  # bash expands such a name twice.
                    raise _ParseError(UNPARSED)
                elif operator == "<&":
                    given = None
        words = tuple(map(joined, self._adjacent(sorted(parts, key=lambda part: part.start_byte))))
        given = None if reads else given
        return replace(call, words=words, reads=tuple(reads), writes=tuple(writes), given=given)

    def _document(self, redirect: Node, target: list[Node]) -> str | None:
        """Return the input text if the redirection replaces a here-document or here-string."""
        name = next(filter(text_of(target[0]).startswith, self._unused_documents), None)
        if name is None:
            return None
        text = self._unused_documents.pop(name) or joined(target).removeprefix(name)
        descriptor = redirect.child_by_field_name("descriptor")
        # On another descriptor, it leaves the standard input unknown.
        return f"{COMPUTED}\n{text}" if descriptor and text_of(descriptor) != "0" else text

    def _adjacent(self, parts: Sequence[Node]) -> list[list[Node]]:
        """Group the nodes that bash reads as one word, as it does across a continued line."""
        groups = [list(parts[:1])] if parts else []
        for earlier, later in pairwise(parts):
            if self._between(earlier, later).replace(b"\\\n", b""):
                groups.append([])
            groups[-1].append(later)
        return groups

    def _between(self, earlier: Node, later: Node) -> bytes:
        return self._source[earlier.end_byte : later.start_byte]

    def _is_misread(self, node: Node) -> bool:
        """Whether this is a construct that tree-sitter and bash may parse differently."""
        match node.type:
            case "comment":
                before = self._source[max(node.start_byte - 2, 0) : node.start_byte]
                return before[:1] == b"\\" or before[-1:] not in b" \t\n;&|("
            case "``" | "heredoc_redirect" | "herestring_redirect":
                return True
            case "simple_expansion":
                return len(text_of(node).split()) > 1
            case "command_substitution":
                text = text_of(node).lstrip()
                return text.startswith("`") and ("\\" in text or text.count("`") != 2)
            case "command" | "file_redirect" | "redirected_statement":
                gaps = (self._between(*pair) for pair in pairwise(node.children))
                return any(gap.replace(b"\\\n", b"").strip(b" \t") for gap in gaps)
            case "raw_string" | "ansi_c_string":
                return _is_quote_misread(node)
            case kind if kind in _TEXT and not node.children:
                unescaped_text = unescaped(text_of(node))
                breaks = kind == "word" and re.search(r"[\n;&<>]", unescaped_text)
                return bool(breaks) or "`" in unescaped_text or "$(" in unescaped_text
        return False


def _builtin_calls(node: Node) -> Iterator[ShellCall]:
    """Yield a call for what the shell does without a program, such as an assignment or a test."""
    text = text_of(node) if node.type in ("test_command", "expansion") else ""
    if node.type == "variable_assignment":
        yield ShellCall(variables=(word_of(node),))
    elif node.type == "for_statement" and (name := node.child_by_field_name("variable")):
        yield ShellCall(variables=(f"{text_of(name)}={COMPUTED}",))
    elif node.type == "declaration_command":
        options = [word_of(each) for each in node.children if each.type != "variable_assignment"]
        yield ShellCall(tuple(options))
    elif node.type == "test_command" and _PLAIN_TEST.fullmatch(text):
        yield ShellCall(("test", *text.split()[1:-1]))
    elif node.type in _DYNAMIC_NODES or (text and not _PLAIN_EXPANSION.fullmatch(text)):
        yield ShellCall((f"<{node.type}>",))


def _printed_by(call: ShellCall) -> str | None:
    """Return the output of a plain `echo` or `cat`, if the command's text determines it."""
    match call.words:
        case ("cat",) | ("cat", "-"):
            text = call.given
        case ("echo", *words) if not re.search(r"^-|\\", " ".join(words)):
            text = " ".join(words)
        case _:
            text = None
    return text if text and is_literal(text) and not call.variables else None


def _is_quote_misread(quoted: Node) -> bool:
    text = text_of(quoted)
    if quoted.type == "ansi_c_string" and unescaped(text).count("'") != 2:
        return True
    # Within "${name:-...}", single quotes protect nothing.
    parent = quoted.parent
    parent = parent.parent if parent and parent.type == "concatenation" else parent
    return parent is not None and parent.type == "expansion" and ("$(" in text or "`" in text)
