"""How far a call reaches. What no rule knows reaches beyond the workspace."""

import re
from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise

from agents.permissions.call import COMPUTED, MATCHED, Call, before_dashes, has_option, operands
from agents.permissions.development import is_development
from agents.permissions.git import GitCall


class Extent(IntEnum):
    READS = 0
    WORKSPACE = 1
    BEYOND = 2


_SYSTEM = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_STREAMS = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr")
_PRINTERS = frozenset({
    "echo", "true", "false", ":", "pwd", "basename", "dirname", "seq", "sleep", "tr", "which",
    "type", "command", "uname", "whoami", "id", "nproc", "exit", "wait",
})  # fmt: skip
"""They open no file, whatever their arguments."""
_READERS = frozenset({
    "cat", "head", "tail", "wc", "ls", "stat", "du", "cut", "nl", "tac", "rev", "paste", "comm",
    "cmp", "diff", "od", "hexdump", "strings", "column", "fold", "realpath", "readlink", "md5sum",
    "sha1sum", "sha256sum", "shasum", "jq", "grep", "egrep", "fgrep",
})  # fmt: skip
_READERS_BUT_FOR = {
    "rg": ("z", "pre", "hostname-bin", "search-zip"),
    "sort": ("oT", "output", "compress-program", "temporary-directory"),
    "tree": ("oR",),
    "file": ("C", "compile"),
}
"""The letters and the names of the options with which they write, or run something."""
_CHANGERS = frozenset({"mkdir", "rmdir", "touch", "cp", "mv", "rm", "tee", "chmod", "patch"})
_GIT_TEXTS = {"commit": ("-m", "-am", "--message"), "log": ("--grep", "-S", "-G")}
"""The options whose value is no path."""
_FIND_WRITES = ("-fprint", "-fls", "-files0-from", "-delete")
_ADDRESS = r"(?:\d+|\$|/(?:[^/\\\[\n]|\\.|\[[^\]/\\\[\n]+\])*+/)"
_PIECE = r"(?:(?!(?P=d))[^\\\[\n]|\\.|\[(?:(?!(?P=d))[^\]\\\[\n])+\])*+(?P=d)"
_PLAIN_SED = re.compile(
    rf"(?:(?:{_ADDRESS}(?:,\+?{_ADDRESS})?)?!?(?:[pdq=]|s(?P<d>[/|#,@:]){_PIECE}{_PIECE}[gIp\d]*)"
    r" *(?:; *|\Z))+"
)
"""Scripts that print, delete and substitute. Others can write a file or run a command."""
_SED_OPTIONS = re.compile(r"-[nEr]*(i(\.\w+)?|e)?|--(quiet|in-place)")
_QUIET_VARIABLE = re.compile(r"(LANG|LC_\w+|TZ|NO_COLOR|COLUMNS)=[\w.@-]*|(GIT_)?PAGER=cat")
_STEERING_VARIABLE = re.compile(
    r"(?i)(PATH|HOME|CDPATH|IFS|ENV|SHELL\w*|PS4|GLOBIGNORE|PAGER|EDITOR|VISUAL|\w*PROXY"
    r"|(LD|DYLD|GIT|BASH|XDG|NPM_CONFIG|PIP|UV|RIPGREP)\w*)\+?="
)
"""They decide which program a name means, what it loads, or where it turns."""
_LEAVES = re.compile(
    rf"(^|[=,:@]|^-[A-Za-z]+)/|(^|=)~|(^|[/=,:]|^-[A-Za-z]+)\.\.(/|$)|(^|/)\.{MATCHED}|{COMPUTED}"
)


def extent_of(call: Call, root: str | None) -> Extent:
    files = [path for path in (*call.reads, *call.writes, *_paths(call)) if path not in _STREAMS]
    variables = [each for each in call.variables if not _QUIET_VARIABLE.fullmatch(each)]
    if any(_leaves(word, root) for word in (*files, *variables)):
        return Extent.BEYOND
    if any(map(_STEERING_VARIABLE.match, variables)):
        return Extent.BEYOND
    changes = variables or any(path not in _STREAMS for path in call.writes)
    return max(
        Extent.WORKSPACE if changes else Extent.READS, _of_place(call, root), _of_program(call)
    )


def _leaves(word: str, root: str | None) -> bool:
    if root:
        word = re.sub(rf"(^|(?<==)){re.escape(root)}(?=/|$)", ".", word)
    return _LEAVES.search(word) is not None


def _paths(call: Call) -> Sequence[str]:
    """Return the arguments that may name a file."""
    arguments = list(call.arguments)
    if call.is_wrapper or call.program in _PRINTERS or call.program == "printf":
        return []
    if call.program == "git":
        texts = _GIT_TEXTS.get(GitCall.of(arguments).verb, ())
        pairs = pairwise(["", *arguments])
        return [word for flag, word in pairs if flag not in texts or COMPUTED in word]
    takes_a_pattern = call.program in ("grep", "egrep", "fgrep", "rg", "sed")
    is_first = not has_option(arguments, "ef", "regexp", "files", "expression", "ignore-file")
    if takes_a_pattern and is_first and (found := operands(arguments)) and COMPUTED not in found[0]:
        arguments.remove(found[0])
    return arguments


def _of_place(call: Call, root: str | None) -> Extent:
    """A program in the workspace may be anything that a bee wrote, whatever its name."""
    path = call.words[0] if call.words else ""
    if path.rpartition("/")[0] in _SYSTEM and path.rfind("/") != 0:
        return Extent.READS
    return Extent.BEYOND if _leaves(path, root) else Extent.WORKSPACE


def _of_program(call: Call) -> Extent:
    program, arguments = call.program, call.arguments
    if not program or program in _PRINTERS or program in _READERS:
        return Extent.READS
    if call.is_wrapper:
        # A project's runner may build its environment first.
        is_runner = program in ("npx", "bunx") or arguments[:1] in (("run",), ("exec",))
        return Extent.WORKSPACE if is_runner else Extent.READS
    if program in _CHANGERS or is_development(program, arguments):
        return Extent.WORKSPACE
    reach = _by_arguments(program, arguments)
    # A pattern could find a file whose name is an option.
    may_be_option = any(word.lstrip("-").startswith(MATCHED) for word in before_dashes(arguments))
    return max(reach, Extent.WORKSPACE) if may_be_option else reach


def _by_arguments(program: str, arguments: Sequence[str]) -> Extent:
    match program:
        case "git":
            return _of_git(GitCall.of(arguments))
        case "sed":
            return _of_sed(arguments)
        case "find":
            reads = not any(word.startswith(_FIND_WRITES) for word in arguments)
        case "cd":
            reads = len(arguments) == 1 and arguments[0][:1] not in ("", "-")
        case "printf":
            reads = bool(arguments) and not arguments[0].startswith(("-", COMPUTED))
        case "test":
            reads = "-v" not in arguments
        case "set":
            reads = all(re.fullmatch(r"[-+][euxo]+|pipefail", word) for word in arguments)
        case "export":
            reads = not arguments
        case "uniq":
            reads = len([word for word in arguments if not re.fullmatch(r"-\w+", word)]) < 2
            reads = reads and MATCHED not in "".join(arguments)
        case "date":
            reads = all(word == "-u" or word.startswith("+") for word in arguments)
        case _:
            options = _READERS_BUT_FOR.get(program)
            reads = options is not None and not has_option(arguments, *options)
    return Extent.READS if reads else Extent.BEYOND


def _of_git(git: GitCall) -> Extent:
    if git.is_plain and git.only_reads:
        return Extent.READS
    return Extent.WORKSPACE if git.is_plain and git.is_local else Extent.BEYOND


def _of_sed(arguments: Sequence[str]) -> Extent:
    options = [word for word in arguments if word.startswith("-")]
    scripts = [word for flag, word in pairwise(arguments) if re.fullmatch(r"-[nEr]*e", flag)]
    scripts = scripts or operands(arguments)[:1]
    is_plain = all(map(_SED_OPTIONS.fullmatch, options)) and all(map(_PLAIN_SED.fullmatch, scripts))
    if not is_plain or MATCHED in "".join(scripts):
        return Extent.BEYOND
    return Extent.WORKSPACE if has_option(options, "i", "in-place") else Extent.READS
