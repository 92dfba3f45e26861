"""Finds the calls that other calls start: after `env` or `xargs`, in `sh -c` or `find -exec`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agents.shell_rules.call import (
    COMPUTED,
    COMPUTED_PROGRAM,
    TOO_DEEP,
    WILDCARD,
    ShellCall,
    after_options,
    has_option,
    is_literal,
    operands,
)
from agents.shell_rules.git import GitCall
from agents.shell_rules.parsing import parse

SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "csh", "tcsh"})
FIND_EXEC_OPTIONS = ("-exec", "-execdir", "-ok", "-okdir")

_MAX_DEPTH = 8
_PURE_WRAPPERS = {
    "builtin": "", "command": "", "exec": "-a", "time": "-f -o --format --output", "nohup": "",
    "nice": "-n --adjustment", "stdbuf": "-i -o -e", "timeout": "-s -k --signal --kill-after",
    "env": "-u -C -P --unset --chdir", "busybox": "", "npx": "-p --package", "bunx": "",
    "xargs": "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars",
}  # fmt: skip
"""The programs that only start another program, with their options that take a value."""
_OTHER_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group", "doas": "-u -C", "setsid": "",
    "ionice": "-c -n", "taskset": "", "chroot": "", "flock": "-w -E", "strace": "-o -e -p -s",
    "caffeinate": "-t -w", "coproc": "", "unbuffer": "", "xvfb-run": "-n -s",
    "uvx": "--from --with",
}  # fmt: skip
"""The same for programs that also have an effect of their own."""
_WITH_AN_OPERAND = ("timeout", "taskset", "chroot", "flock")
"""Wrappers that take one operand before the command, such as a duration."""
_RUNNERS = {
    ("uv", "run"), ("poetry", "run"), ("pdm", "run"), ("pipenv", "run"), ("hatch", "run"),
    ("bundle", "exec"), ("pnpm", "exec"), ("npm", "exec"), ("yarn", "exec"),
}  # fmt: skip
_RUNNER_OPTIONS = ("--with", "--python", "-p", "--extra", "--group", "--package", "--directory")
_KEYWORDS = ("{", "!", "do", "then", "else", "elif", "if", "while", "until")
"""Shell keywords that the parser reads as plain words after `time` or `coproc`."""
_HARMLESS_OPTION = re.compile(r"-[0rtpqvVnILPsku]\S*|--(null|no-run-if-empty|frozen|offline|)|-oL")
_ASSIGNMENT = re.compile(r"[^=/]+=")


def calls_in(command: str) -> list[ShellCall]:
    """List every call that a command would make, including wrapped and nested ones."""
    return [inner for call in parse(command) for inner in _unwrapped(call, 0)]


def _script_calls(text: str, depth: int) -> Iterator[ShellCall]:
    if not is_literal(text):
        yield ShellCall(doubt=COMPUTED_PROGRAM)
    for call in parse(text.replace(COMPUTED, "$_").replace(WILDCARD, "")):
        yield from _unwrapped(call, depth)


def _unwrapped(call: ShellCall, depth: int) -> Iterator[ShellCall]:
    if depth > _MAX_DEPTH:
        yield ShellCall(doubt=TOO_DEEP)
    elif call.words and not is_literal(call.words[0]):
        yield replace(call, doubt=COMPUTED_PROGRAM)
    elif call.program in SHELLS:
        yield from _shell_calls(call, depth + 1)
    elif inner := _wrapped(call):
        own = call.words[1 : len(call.words) - len(inner)]
        is_pure = _is_pure_wrapper(call, own)
        yield replace(call, words=(call.words[0], *own), is_wrapper=is_pure, wraps=inner)
        yield from _unwrapped(_started_by(call, own, inner), depth + 1)
    else:
        yield call
        for text in _scripts_in(call):
            yield from _script_calls(text, depth + 1)
        for words in _find_exec_commands(call.arguments) if call.program == "find" else ():
            yield from _unwrapped(ShellCall(words), depth + 1)


def _shell_calls(call: ShellCall, depth: int) -> Iterator[ShellCall]:
    arguments = [re.sub(r"^\+", "-", word) for word in call.arguments]
    rest = after_options(arguments, ("-o", "-O", "--rcfile", "--init-file"))
    options = arguments[: len(arguments) - len(rest)]
    has_script = bool(rest) and has_option(options, "c")
    has_file = bool(rest) and not has_option(options, "cs") and not _is_stream(rest[0])
    if has_file or options in (["--version"], ["--help"]):
        yield call
        return
    stdin_text = call.given if all(map(is_literal, rest[:1])) else None
    text = rest[0] if has_script else stdin_text
    is_plain = all(re.fullmatch(r"-[ceuxo]+|pipefail", word) for word in options)
    yield replace(call, is_wrapper=is_plain)
    yield from _script_calls(COMPUTED if text is None else text, depth)


def _is_stream(word: str) -> bool:
    return word.startswith((COMPUTED, "/dev/", "/proc/"))


def _wrapped(call: ShellCall) -> tuple[str, ...]:
    """Return the words of the command that this one starts."""
    program, arguments = call.program, call.arguments
    if program in _KEYWORDS:
        return arguments
    if (program, *arguments[:1]) in _RUNNERS:
        return after_options(arguments[1:], _RUNNER_OPTIONS)
    if (value_options := _PURE_WRAPPERS.get(program, _OTHER_WRAPPERS.get(program))) is None:
        return ()
    rest = after_options(arguments, value_options.split())
    options = arguments[: len(arguments) - len(rest)]
    if program == "command" and has_option(options, "vV"):
        return ()
    if program == "env" and has_option(options, "S", "split-string"):
        return (COMPUTED,)
    rest = rest[program in _WITH_AN_OPERAND :]
    start = next((at for at, word in enumerate(rest) if not _ASSIGNMENT.match(word)), len(rest))
    return ("sh", *rest[start:]) if rest[start : start + 1] == ("-c",) else rest[start:]


def _is_pure_wrapper(call: ShellCall, own: Sequence[str]) -> bool:
    options = [word for word in own if word.startswith("-")]
    is_known = call.program not in _OTHER_WRAPPERS and all(map(_HARMLESS_OPTION.fullmatch, options))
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
            value_options = [f"-{letter}" for letter in "bcDEeFIiJLlmOopQRSWw"]
            return [" ".join(after_options(arguments, value_options)[1:])]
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


def _find_exec_commands(arguments: Sequence[str]) -> Iterator[tuple[str, ...]]:
    words: list[str] | None = None
    for word in (*arguments, ";"):
        if words is None:
            words = [] if word in FIND_EXEC_OPTIONS else None
        elif word == ";" or (word == "+" and words and WILDCARD in words[-1]):
            yield tuple(words)
            words = None
        else:
            words.append(word.replace("{}", f"./{WILDCARD}"))
