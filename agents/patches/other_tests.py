"""Compares two versions of a test file in any language, line by line."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`]*+`"""
_COMMENT = re.compile(rf"({_STRING})|//(?!go:build| \+build).*|/\*(?s:.*?)(?:\*/|\Z)|(?m:^\s*# .*)")
_IMPORT = re.compile(
    r"""import\b.*|(pub )?use [\w:{].*;|using [\w.]+;|"[\w./-]+"|.*= require\(.*"""
)
_CASE = re.compile(
    r"""\b(?:it|test|describe|context|t\.Run)(?:\.\w+)*[( ]\s*["'`]([^"'`]*)"""
    r"|\b(?:func|fn|def|fun|void|function) (\w+)"
)
_ONLY = re.compile(
    r"\.only\b|\bonly: *true|^f(it|describe)\(|\bTestMain\(|\b(process|os)\.[Ee]xit\("
)
_SKIP = re.compile(
    r"\b(it|test|describe|suite|context|this|t|ctx)(\.\w+)*\.(skip\w*|todo|fails|failing|runIf)\b"
    r"|\bskip: *[^f ]|^x(it|test|describe)\b|\.Skip(f|Now)?\(|^//(go:build| \+build)"
    r"|#!?\[(ignore|should_panic|cfg\((?!test\))|cfg_attr)|@(Disabled|Ignore)|\[Ignore|\bSkip *="
    r"|^(skip|pending)\b|markTestSkipped|GTEST_SKIP|XCTSkip|\bassume[A-Z]"
)
_HOOK = re.compile(r"^((jest|vi)\.(mock|doMock)\(|(before|after)(Each|All)?\(|func init\()")
_RETURN = re.compile(r"\breturn\b|^exit\b")
_ASSERTION = re.compile(r"(?i)\b(assert|expect|should|require\.|t\.(error|fatal))")
_RUST_TEST = re.compile(r"#\[(?:cfg\(test\)|(?:\w+::)?test\b|rstest)")
_RUST_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)'|//.*|[{};]""")
_LONGEST = 20_000
"""Comparing more changed lines than this would take too long."""


def changes(old: str, new: str) -> Iterator[str]:
    before, after = _lines(old), _lines(new)
    if _count(_ONLY, after) > _count(_ONLY, before):
        yield "an `only` or an exit was added, which keeps other tests from running"
    if not before or _squeezed(before) == _squeezed(after):
        return
    if skipped := _count(_SKIP, after) > _count(_SKIP, before):
        yield "a skip or an expected failure was added"
    if _count(_HOOK, after) > _count(_HOOK, before):
        yield "a mock or a hook was added that the existing tests run under"
    if skipped:
        return
    if lost := set(_cases(before)) - set(_cases(after)):
        yield from (f"`{name}` was deleted or renamed" for name in sorted(lost))
    else:
        yield from _in_lines(before, after)


def rust_tests(source: str) -> str:
    """Return the items of a Rust file that are built only for tests, with their attributes."""
    items, end = [], 0
    while found := _RUST_TEST.search(source, end):
        above = re.search(r"(#\[.*\]\s*)*\Z", source[max(end, found.start() - 500) : found.start()])
        depth, end = 0, len(source)
        for token in _RUST_TOKEN.finditer(source, found.end()):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth <= 0 and token[0] in ("}", ";"):
                end = token.end()
                break
        items.append((above[0] if above else "") + source[found.start() : end])
    return "\n".join(items)


def only_adds_snapshots(old: str, new: str) -> bool:
    before, after = (
        {each.strip() for each in re.split(r"(?m)^(?=exports\[|# name: )", text)}
        for text in (old, new)
    )
    return before <= after


def _in_lines(before: list[str], after: list[str]) -> Iterator[str]:
    if len(before) + len(after) > _LONGEST:
        yield "the test file was changed, and is too long to compare"
        return
    # Closing brackets are everywhere, and would pair the end of one test with that of another.
    before, after = ([x for x in lines if x.strip("})];,")] for lines in (before, after))
    for how, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        added = after[new_start:new_end]
        if how == "equal" or _squeezed(before[start:end]) == _squeezed(added):
            continue
        if how != "insert":
            yield "an assertion, an expected value or a step was removed or changed"
        elif way := _in_insertion(added, after[new_end : new_end + 1]):
            yield way


def _in_insertion(added: list[str], following: list[str]) -> str | None:
    """Judge the lines that come before the first new test, and so belong to an existing one."""
    if not following or _CASE.search(following[0]) or following[0].startswith(("#[", "@")):
        return None
    for line in added:
        if _CASE.search(line) or line.startswith(("#[", "@")):
            break
        if _RETURN.search(line):
            return "an early return was added"
        if not (_ASSERTION.match(line) or line.startswith(("{", "["))):
            return "a step was added before the assertions of an existing test"
    return None


def _lines(text: str) -> list[str]:
    code = _COMMENT.sub(lambda found: found[1] or "", text)
    lines = (line.strip() for line in code.splitlines())
    return [line for line in lines if line and not _IMPORT.fullmatch(line)]


def _squeezed(lines: list[str]) -> str:
    """Leave out what a formatter may change."""
    text = re.sub(rf"({_STRING})|[\s;]+", lambda found: found[1] or "", "\n".join(lines))
    return re.sub(r",(?=[)\]}]|$)", "", text).replace("'", '"')


def _count(pattern: re.Pattern[str], lines: list[str]) -> int:
    return sum(bool(pattern.search(line)) for line in lines)


def _cases(lines: list[str]) -> list[str]:
    return ["".join(groups) for line in lines for groups in _CASE.findall(line)]
