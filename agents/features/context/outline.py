"""Outlines a source file in any language: its first line of documentation and its names."""

import re

MAX_NAMES = 6
MAX_HEADLINE_WORDS = 16
"""Outlines are short because a small judge is slow on long ones, and finds false matches."""

_HEADLINE = re.compile(
    r"""^[ \t]{0,3}(?:r?\"\"\"|r?'''|/\*+|\*|//[/!]?|\#+[ ]|--[ ])\s*([A-Za-z][^\n]*)""",
    re.MULTILINE,
)
_BOILERPLATE = re.compile(
    r"(?i)copyright|licen[cs]e|spdx|rights reserved|released under|warrant(?:y|ies)|coding[:=]"
    r"|^(?:mypy|ruff|flake8|pylint|pyright|eslint|type)[:-]|^\S*$"
)
_CODE = re.compile(r"^[A-Za-z_@]", re.MULTILINE)
_DEFINITION = re.compile(
    r"""(?mx)
    ^(?P<indent>[ \t]{0,8})
    (?: (?: export | default | async | pub(?:\(\w+\))? | public | private | protected | static
          | abstract | final ) [ ] ){0,4}
    (?: def | class | function\*? | fn | fun | func(?:[ ]\([^)\n]{0,80}\))? | struct | enum | trait
      | interface | type | module | (?<=export[ ])const )
    [ ]+ (?P<name>[A-Za-z_]\w{0,80})
    """
)
_DOCSTRING = re.compile(r'''(?s)(?:"""|/\*).*?(?:"""|\*/)''')


def headline(text: str) -> str:
    """Return the first line of documentation that comes before any code."""
    start = text[:4000]
    code = _CODE.search(_DOCSTRING.sub(lambda found: " " * len(found[0]), start))
    for found in _HEADLINE.finditer(start, 0, code.start() if code else len(start)):
        if not _BOILERPLATE.search(line := found[1].rstrip("\"'*/ \r")):
            return line
    return ""


def names(text: str) -> list[str]:
    """Return the names that a file defines, the outer and public ones first."""
    found = [(each["indent"], each["name"]) for each in _DEFINITION.finditer(text)]
    found.sort(key=lambda each: (each[1].startswith("_"), bool(each[0])))
    return list(dict.fromkeys(name for _, name in found if not name.startswith("__")))


def outline(headline: str, names: list[str]) -> str:
    """Join a file's headline and its first few names into one line."""
    words = headline.split()[:MAX_HEADLINE_WORDS]
    sentence = " ".join(words).rstrip(".") + ". " if words else ""
    return (sentence + ", ".join(names[:MAX_NAMES])).strip()
