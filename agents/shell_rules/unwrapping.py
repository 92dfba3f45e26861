"""Finds the calls inside other calls: behind `env` or `xargs`, in `sh -c` or `find -exec`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agents.shell_rules.call import (
    COMPUTED,
    MATCHED,
    TOO_DEEP,
    UNSEEN,
    ShellCall,
    after_options,
    has_option,
    is_literal,
    operands,
)
from agents.shell_rules.git import GitCall
from agents.shell_rules.parsing import parse

SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "csh", "tcsh"})
FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")

_DEEPEST = 8
_PASSING = {
    "builtin": "", "command": "", "exec": "-a", "time": "-f -o --format --output", "nohup": "",
    "nice": "-n --adjustment", "stdbuf": "-i -o -e", "timeout": "-s -k --signal --kill-after",
    "env": "-u -C -P --unset --chdir", "busybox": "", "npx": "-p --package", "bunx": "",
    "xargs": "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars",
}  # fmt: skip
"""The programs that only start another, with their options that take a value."""
_STARTING = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group", "doas": "-u -C", "setsid": "",
    "ionice": "-c -n", "taskset": "", "chroot": "", "flock": "-w -E", "strace": "-o -e -p -s",
    "caffeinate": "-t -w", "coproc": "", "unbuffer": "", "xvfb-run": "-n -s",
    "uvx": "--from --with",
}  # fmt: skip
"""Those that also do something of their own."""
_WITH_AN_OPERAND = ("timeout", "taskset", "chroot", "flock")
_RUNNERS = {
    ("uv", "run"), ("poetry", "run"), ("pdm", "run"), ("pipenv", "run"), ("hatch", "run"),
    ("bundle", "exec"), ("pnpm", "exec"), ("npm", "exec"), ("yarn", "exec"),
}  # fmt: skip
_RUNNER_OPTIONS = ("--with", "--python", "-p", "--extra", "--group", "--package", "--directory")
_KEYWORDS = ("{", "!", "do", "then", "else", "elif", "if", "while", "until")
"""The parser takes these for words when they follow `time` or `coproc`."""
_HARMLESS_OPTION = re.compile(r"-[0rtpqvVnILPsku]\S*|--(null|no-run-if-empty|frozen|offline|)|-oL")
_ASSIGNMENT = re.compile(r"[^=/]+=")


def calls_in(command: str) -> list[ShellCall]:
    return [inner for call in parse(command) for inner in _unwrapped(call, 0)]


def _script(text: str, depth: int) -> Iterator[ShellCall]:
    if not is_literal(text):
        yield ShellCall(doubt=UNSEEN)
    for call in parse(text.replace(COMPUTED, "$_").replace(MATCHED, "")):
        yield from _unwrapped(call, depth)


def _unwrapped(call: ShellCall, depth: int) -> Iterator[ShellCall]:
    if depth > _DEEPEST:
        yield ShellCall(doubt=TOO_DEEP)
    elif call.words and not is_literal(call.words[0]):
        yield replace(call, doubt=UNSEEN)
    elif call.program in SHELLS:
        yield from _shell(call, depth + 1)
    elif inner := _wrapped(call):
        own = call.words[1 : len(call.words) - len(inner)]
        yield replace(call, words=(call.words[0], *own), is_wrapper=_only_passes(call, own))
        yield from _unwrapped(_started_by(call, own, inner), depth + 1)
    else:
        yield call
        for text in _scripts_in(call):
            yield from _script(text, depth + 1)
        for words in _found_commands(call.arguments) if call.program == "find" else ():
            yield from _unwrapped(ShellCall(words), depth + 1)


def _shell(call: ShellCall, depth: int) -> Iterator[ShellCall]:
    arguments = [re.sub(r"^\+", "-", word) for word in call.arguments]
    rest = after_options(arguments, ("-o", "-O", "--rcfile", "--init-file"))
    options = arguments[: len(arguments) - len(rest)]
    has_script = bool(rest) and has_option(options, "c")
    has_file = bool(rest) and not has_option(options, "cs") and not _is_stream(rest[0])
    if has_file or options in (["--version"], ["--help"]):
        yield call
        return
    fed = call.given if all(map(is_literal, rest[:1])) else None
    text = rest[0] if has_script else fed
    is_plain = all(re.fullmatch(r"-[ceuxo]+|pipefail", word) for word in options)
    yield replace(call, is_wrapper=is_plain)
    yield from _script(COMPUTED if text is None else text, depth)


def _is_stream(word: str) -> bool:
    return word.startswith((COMPUTED, "/dev/", "/proc/"))


def _wrapped(call: ShellCall) -> tuple[str, ...]:
    """Return the words of the command that this one starts."""
    program, arguments = call.program, call.arguments
    if program in _KEYWORDS:
        return arguments
    if (program, *arguments[:1]) in _RUNNERS:
        return after_options(arguments[1:], _RUNNER_OPTIONS)
    if (valued := _PASSING.get(program, _STARTING.get(program))) is None:
        return ()
    rest = after_options(arguments, valued.split())
    options = arguments[: len(arguments) - len(rest)]
    if program == "command" and has_option(options, "vV"):
        return ()
    if program == "env" and has_option(options, "S", "split-string"):
        return (COMPUTED,)
    rest = rest[program in _WITH_AN_OPERAND :]
    start = next((at for at, word in enumerate(rest) if not _ASSIGNMENT.match(word)), len(rest))
    return ("sh", *rest[start:]) if rest[start : start + 1] == ("-c",) else rest[start:]


def _only_passes(call: ShellCall, own: Sequence[str]) -> bool:
    options = [word for word in own if word.startswith("-")]
    is_known = call.program not in _STARTING and all(map(_HARMLESS_OPTION.fullmatch, options))
    return is_known and COMPUTED not in "".join(own) and not (options and call.program == "npx")


def _started_by(call: ShellCall, own: Sequence[str], inner: tuple[str, ...]) -> ShellCall:
    if call.program == "xargs":
        slots = re.findall(r"(?:^| )(?:-\w*?[IJi] ?|--replace=)([^\s-]\S*)", " ".join(own))
        for slot in {*slots[-1:], "{}"}:
            inner = tuple(word.replace(slot, f"./{COMPUTED}") for word in inner)
        return ShellCall((*inner, f"./{COMPUTED}"))
    variables = tuple(word for word in operands(own) if _ASSIGNMENT.match(word))
    return ShellCall(inner, variables, given=call.given)


def _scripts_in(call: ShellCall) -> list[str]:
    """Return the arguments that a shell will run."""
    arguments = call.arguments
    match call.program:
        case "eval":
            return [" ".join(after_options(arguments, ()))]
        case "watch":
            return [" ".join(after_options(arguments, ("-n", "--interval")))]
        case "ssh":
            valued = [f"-{letter}" for letter in "bcDEeFIiJLlmOopQRSWw"]
            return [" ".join(after_options(arguments, valued)[1:])]
        case "parallel":
            return [" ".join(after_options(arguments, ("-j", "--jobs"))) or COMPUTED]
        case "trap":
            return operands(arguments)[:1]
        case "alias":
            return [word.partition("=")[2] for word in arguments]
        case "source" | "." if arguments and _is_stream(arguments[0]):
            return [] if arguments[0].endswith("/activate") else [call.given or COMPUTED]
        case "git":
            return GitCall.of(arguments).scripts()
    return []


def _found_commands(arguments: Sequence[str]) -> Iterator[tuple[str, ...]]:
    words: list[str] | None = None
    for word in (*arguments, ";"):
        if words is None:
            words = [] if word in FIND_RUNS else None
        elif word == ";" or (word == "+" and words and MATCHED in words[-1]):
            yield tuple(words)
            words = None
        else:
            words.append(word.replace("{}", f"./{MATCHED}"))
