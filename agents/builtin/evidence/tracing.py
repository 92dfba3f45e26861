"""Traces a finding's quotes to what the bee's tools and checks really returned."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from agents.builtin.evidence.echoes import is_echo, is_search, only_prints, plain, words_of_command
from agents.builtin.evidence.matching import Span, locate, without_line_numbers
from agents.core.calls import Caller
from agents.shell_rules.forbidden import paths_written_by
from store.events.bee import ToolReturned
from store.events.event import strings_in
from store.events.finding import CheckRan, Quote
from store.projections.transcript import CallRecord

Fault = Literal["missing", "echo", "scrap"]

_READ_LINE = re.compile(r" *\d+\t")
_GREP_LINE = re.compile(r"^([^\n:]{1,1024}):\d+:", re.MULTILINE)
_ENDING = re.compile(r"\[exit code \d+\]")
_FOUND_NOTHING = re.compile(r"\[No (line|file) matches\.\]|\[no output\]\n\[exit code [01]\]")
_SAYS_NOTHING_FOUND = re.compile(
    r"no (line |file )?match(es)?|no (output|results?|hits?)|found nothing",
    re.IGNORECASE,
)
_KEYWORD = re.compile(
    "def|class|return|import|from|self|this|if|else|elif|for|in|while|try|except|not|and|or|is"
    "|None|null|nil|[Tt]rue|[Ff]alse|const|let|var|function|func|fn|pub|the|err"
)


@dataclass(frozen=True)
class Source:
    """A text that quotes may come from."""

    seq: int
    text: str
    own: Sequence[str]
    """The bee's words that can have gone into it."""
    earlier: Sequence[str] = ()
    """Those that it may have stored before. They cannot be in a file that nothing has touched."""
    result: ToolReturned | None = None
    command: str | None = None
    search: str | None = None
    """What was looked for, if this is the result of a search that found nothing."""
    changed: frozenset[str] = field(default_factory=frozenset)
    file_format: str | None = None
    """The `shows_files` of the tool that gave it."""


@dataclass(frozen=True)
class Traced:
    quote: Quote
    fault: Fault | None = None


def trace(quote: str, sources: Sequence[Source]) -> Traced:
    """Return the quote with the first source that bears it out, or else why none does."""
    if search := _empty_search(quote, sources):
        return Traced(Quote(text=quote, source=search.seq, search=search.search))
    fault: Fault = "missing"
    for source in sources:
        if not (spans := locate(quote, source.text)):
            continue
        path, code = _origin(source, spans)
        words = code or _matched(source, spans)
        if _is_own(words, path, source):
            fault = "echo"
        elif not _says_something(source, spans):
            fault = "scrap" if fault == "missing" else fault
        else:
            return Traced(Quote(text=quote, source=source.seq, path=path, code=code))
    return Traced(Quote(text=quote), fault)


def sources_of(caller: Caller) -> list[Source]:
    """Return the results of earlier turns, which are the ones that the actor has seen."""
    sources, earlier, changed = [], list[str](), frozenset[str]()
    for exchange, result in _results(caller):
        command, own = command_of(exchange, caller), _words_of(exchange, caller)
        if result.change and result.change.paths:
            earlier = [*earlier, plain(result.change.written)]
            changed |= set(result.change.paths)
        if result.outcome == "ok" and exchange.returned:
            search = _search_of(exchange, result, command)
            sources.append(
                Source(
                    exchange.returned,
                    result.text,
                    own,
                    earlier,
                    result,
                    command,
                    search,
                    changed,
                    caller.traits(result.tool).shows_files,
                )
            )
        # A command can store its words anywhere, for a later call to read back.
        earlier = [*earlier, *own] if own else earlier
    return sources + [source_of_check(*each, caller) for each in caller.transcript.checks.items()]


def source_of_check(seq: int, ran: CheckRan, caller: Caller | None = None) -> Source:
    """Of the bee's earlier work, a clean workspace has only its edits and what lies outside."""
    command, earlier = ran.check.command, [*_left_behind(ran, caller)] if caller else []
    is_empty = _FOUND_NOTHING.fullmatch(ran.output) and is_search(command)
    own = [words_of_command(command)]
    return Source(seq, ran.output, own, earlier, None, command, command if is_empty else None)


def _left_behind(ran: CheckRan, caller: Caller) -> Iterator[str]:
    """Yield the bee's own words that a check could read back from its edits or from outside."""
    for exchange, result in _results(caller):
        if ran.check.edits and result.change and result.change.written:
            yield plain(result.change.written)
        written = paths_written_by(before) if (before := command_of(exchange, caller)) else ()
        if any(path.startswith(("/", "~")) and path != "/dev/null" for path in written):
            yield from _words_of(exchange, caller)


def command_of(exchange: CallRecord, caller: Caller) -> str | None:
    match exchange.call.arguments:
        case {"command": str(command)} if caller.traits(exchange.call.tool).is_shell:
            return command
    return None


def _results(caller: Caller) -> Iterator[tuple[CallRecord, ToolReturned]]:
    for calls in caller.transcript.rounds:
        for exchange in calls:
            if exchange.result and not caller.traits(exchange.result.tool).repeats_bees_words:
                yield exchange, exchange.result


def _words_of(exchange: CallRecord, caller: Caller) -> list[str]:
    if caller.traits(exchange.call.tool).shows_files:
        return []
    if command := command_of(exchange, caller):
        return [words_of_command(command)]
    return [plain("".join(strings_in(exchange.call.arguments)))]


def _search_of(exchange: CallRecord, result: ToolReturned, command: str | None) -> str | None:
    if not _FOUND_NOTHING.fullmatch(result.text):
        return None
    if command:
        return command if is_search(command) else None
    return " ".join([result.tool, *strings_in(exchange.call.arguments)])


def _empty_search(quote: str, sources: Sequence[Source]) -> Source | None:
    """Return the latest search whose result is quoted, or that `grep retry: no matches` names."""
    if not _SAYS_NOTHING_FOUND.search(quote):
        return None
    named = set(re.findall(r"\w+", _SAYS_NOTHING_FOUND.sub("", quote)))
    named -= {"for", "in", "of", "found", "returned", "grep", "glob", "search", "pattern"}
    for source in reversed(sources):
        is_named = named and named <= set(re.findall(r"\w+", source.search or ""))
        if source.search and (is_named or quote.strip() in source.text):
            return source
    return None


def _matched(source: Source, spans: list[Span]) -> str:
    return without_line_numbers("\n".join(source.text[start:end] for start, end in spans))


def _is_own(words: str, path: str | None, source: Source) -> bool:
    if path in source.changed or (source.command and only_prints(source.command)):
        return True
    # A file that no command has named or changed holds the repository's own words.
    is_pristine = path and not any(plain(path) in each for each in source.earlier)
    return is_echo(words, source.own if is_pristine else [*source.own, *source.earlier])


def _says_something(source: Source, spans: list[Span]) -> bool:
    """A scrap such as `def` is found in any code. A whole line of output may be as short."""
    text, start = source.text, spans[0][0]
    words = _ENDING.sub("", _matched(source, spans)).replace("[no output]", "")
    keywords = list(filter(_KEYWORD.fullmatch, names := re.findall(r"\w+", words)))
    telling = [name for name in names if name not in keywords]
    size = len("".join(words.split())) - sum(map(len, keywords))
    shortest = 3 if any(char.isdigit() for char in words) else 5 if len(names) > 1 else 8
    if telling and size >= shortest:
        return True
    line = text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0]
    is_whole = words.split() == without_line_numbers(line).split()
    return is_whole and bool(telling or (source.command and re.search(r"\w|\[\]|\{\}", words)))


def _origin(source: Source, spans: list[Span]) -> tuple[str | None, str | None]:
    """Return the file that a match in `read`'s or `grep`'s result is from, and the code in it."""
    match source.file_format, source.result:
        case "lines", ToolReturned(data={"path": str(path)}):
            prefix = _READ_LINE
        case "matches", _ if found := _grep_file(source.text, spans[0][0]):
            path, prefix = found, re.compile(rf"{re.escape(found)}[:-]\d+[:-]")
        case _:
            return None, None
    code = []
    for start, end in spans:
        position = source.text.rfind("\n", 0, start) + 1
        for line in source.text[position:end].split("\n"):
            if number := prefix.match(line):
                code.append(line[max(number.end(), start - position) :])
            position += len(line) + 1
    return (path, "\n".join(code)) if code else (None, None)


def _grep_file(text: str, place: int) -> str | None:
    """A line of context has no colons to end its path, but a matching line has the same path."""
    start = text.rfind("\n", 0, place) + 1
    paths = (each for each in _GREP_LINE.findall(text) if text.startswith(each, start))
    return max(paths, key=len, default=None)
