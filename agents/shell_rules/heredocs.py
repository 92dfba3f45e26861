"""Rewrites here-documents and here-strings as redirections from a file with a made-up name.

tree-sitter misreads many commands that hold one, and reads a plain redirection well. So the bodies
are cut out here, as bash would find them, and the parser then confirms that each name stands where
a redirection can. What bash expands in a body follows the name, so the rules still see it.
"""

import re
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from agents.shell_rules.call import COMPUTED

_DEEPEST = 50
_OPERATOR = re.compile(
    r"""<<(-?)[ \t]*((?:[\w.:@%+=/!-]|'[^'\n]*'|"[^"\n$`\\]*"|\\[^\n])++)(?=[\s;&|<>)]|\Z)"""
)
_QUOTING = re.compile(r"""'([^']*)'|"([^"]*)"|\\(.)""")
_HERE_STRING = re.compile(r"<<<[ \t]*+(?![\s#;&|<>()]|\\\n|\Z)")
_DASH = re.compile(r"-(?=[ \t]+(?:<<|\d+[<>]))")
"""The parser loses the `-` of `python - <<EOF` and of `python - 2>&1`, unless it is quoted."""
_COMMENT = re.compile(r"#.*")
_CASE = re.compile(r"case\s")
_SINGLE_QUOTED = re.compile(r"'[^']*'|\$'(?:[^'\\]|\\.)*+'", re.DOTALL)
_ESCAPE_OR_BACKTICKS = re.compile(r"\\.|`(?:[^`\\]|\\.)*+`|\$\$", re.DOTALL)
_VARIABLE = re.compile(r"\$(\w+|[@*#?$!-])")
_BODY_ESCAPE = re.compile(r"\\([$`\\])")


@dataclass(frozen=True)
class Rewritten:
    command: str
    documents: dict[str, str] = field(default_factory=dict)
    """The text behind each name. That of a here-string is the word that follows the name."""


class _Pending(NamedTuple):
    """A here-document whose body starts on the next line."""

    piece: int
    end: str
    is_quoted: bool
    strips_tabs: bool


class _UnsureError(Exception):
    pass


def without_documents(command: str) -> Rewritten:
    """Return the command as it is if shells differ on where a body starts or ends."""
    if "<<" not in command and not _DASH.search(command):
        return Rewritten(command)
    stem = next(each for number in count() if (each := f"document{number}_") not in command)
    documents: dict[str, str] = {}
    try:
        return Rewritten(_Scanner(command, stem, documents).commands(0), documents)
    except _UnsureError:
        return Rewritten(command)


class _Scanner:
    """Each method reads one construct, and returns it rewritten."""

    def __init__(self, text: str, stem: str, documents: dict[str, str]) -> None:
        self._text = text
        self._stem = stem
        self._documents = documents
        self._at = 0

    def commands(self, depth: int) -> str:
        """Read to the end of the text, or of the substitution if `depth` is not 0."""
        pieces: list[str] = []
        pending: list[_Pending] = []
        subshells, starts_word = 0, True
        while self._at < len(self._text):
            if self._take(_HERE_STRING):
                piece = f"<{self._name('')}"
            elif operator := self._take(_OPERATOR):
                end = _QUOTING.sub(lambda found: "".join(found.groups("")), operator[2])
                pending.append(_Pending(len(pieces), end, end != operator[2], bool(operator[1])))
                piece = operator[0]
            elif starts_word and self._take(_DASH):
                piece = "'-'"
            elif starts_word and (comment := self._take(_COMMENT)):
                piece = comment[0]
            elif starts_word and depth and _CASE.match(self._text, self._at):
                raise _UnsureError  # A pattern's bracket would seem to end the substitution.
            elif self._skip("(("):
                piece = "((" + self._until(")", depth) + self._until(")", depth)
            elif self._sees("<(", ">(", "=("):
                piece = self._next(2) + self.commands(depth + 1)
            else:
                piece = self._quoted(depth) or self._expansion(depth) or self._next()
            if piece == "\n":
                for each in pending:
                    pieces[each.piece] = self._document(each, depth)
                pending.clear()
            elif pending and "\n" in piece and piece != "\\\n" and re.search(r"[(`]", piece):
                raise _UnsureError
            pieces.append(piece)
            subshells += (piece == "(") - (piece == ")")
            if depth and subshells < 0:
                break
            if piece != "\\\n":
                starts_word = piece in (" ", "\t", "\n", ";", "&", "|", "(", ")")
        if pending or (depth and subshells >= 0):
            raise _UnsureError
        return "".join(pieces)

    def _document(self, pending: _Pending, depth: int) -> str:
        body = self._body(pending, is_nested=depth > 0)
        if pending.is_quoted:
            return f"<{self._name(body)}"
        text, expansions = _Scanner(body, self._stem, self._documents).expanded(depth)
        return f"<{self._name(text)}" + "".join(f'"{each}"' for each in expansions)

    def _body(self, pending: _Pending, *, is_nested: bool) -> str:
        lines, start = [], ""
        while self._at < len(self._text):
            stop = self._text.find("\n", self._at)
            stop = len(self._text) if stop < 0 else stop
            last, self._at = self._text[self._at : stop], stop + 1
            if not pending.is_quoted and (len(last) - len(last.rstrip("\\"))) % 2:
                start += last[:-1]
                continue
            line = (start + last).lstrip("\t" * pending.strips_tabs)
            if start and pending.end in (line, last.lstrip("\t")):
                raise _UnsureError
            if line == pending.end:
                break
            if is_nested and line.startswith(pending.end) and ")" in line:
                raise _UnsureError  # bash takes `EOF)` for the end.
            lines.append(f"{line}\n")
            start = ""
        return "".join(lines) + start

    def expanded(self, depth: int) -> tuple[str, list[str]]:
        """Read an unquoted body. Return its text, and the source of what is run to make it."""
        text, expansions = [], []
        while self._at < len(self._text):
            if escape := self._take(_BODY_ESCAPE):
                text.append(escape[1])
            elif variable := self._take(_VARIABLE):
                text.append(COMPUTED + variable[1])
            elif self._sees("$", "`") and (expansion := self._expansion(depth)):
                expansions.append(expansion)
                text.append(COMPUTED + (expansion[2:-1] if expansion[:2] == "${" else ""))
            else:
                text.append(self._next())
        return "".join(text), expansions

    def _quoted(self, depth: int) -> str:
        if quoted := self._take(_SINGLE_QUOTED):
            return quoted[0]
        return '"' + self._until('"', depth) if self._skip('"') else ""

    def _expansion(self, depth: int) -> str:
        if depth > _DEEPEST or self._sees("$[", "$\\\n"):
            raise _UnsureError
        if whole := self._take(_ESCAPE_OR_BACKTICKS):
            return whole[0]
        if self._sees("`"):
            raise _UnsureError
        if self._skip("$(("):
            return "$((" + self._until(")", depth + 1) + self._until(")", depth + 1)
        if self._skip("$("):
            return "$(" + self.commands(depth + 1)
        return "${" + self._until("}", depth + 1) if self._skip("${") else ""

    def _until(self, end: str, depth: int) -> str:
        """Read the rest of a string, of `${...}` or of a bracket in arithmetic."""
        pieces = []
        while not self._skip(end):
            if self._at >= len(self._text) or depth > _DEEPEST:
                raise _UnsureError
            if end == ")" and self._skip("("):
                pieces.append("(" + self._until(")", depth + 1))
            elif end != '"' and self._sees("'", '"'):
                # Whether these quote depends on the shell, and on the quotes around them.
                pieces.append(quoted := self._quoted(depth + 1))
                if not quoted or re.search(r"""['"})]""", quoted[1:-1]):
                    raise _UnsureError
            else:
                pieces.append(self._expansion(depth) or self._next())
        return "".join(pieces) + end

    def _name(self, text: str) -> str:
        name = f"{self._stem}{len(self._documents)}_"
        self._documents[name] = text
        return name

    def _sees(self, *starts: str) -> bool:
        return self._text.startswith(starts, self._at)

    def _skip(self, start: str) -> bool:
        return self._sees(start) and bool(self._next(len(start)))

    def _next(self, length: int = 1) -> str:
        self._at += length
        return self._text[self._at - length : self._at]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found
