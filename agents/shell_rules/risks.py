"""The rules of the `tool.risk` decision point, which recognise dangerous commands.

Each rule sees all the calls of a command, since one call may feed another.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from agents.sandbox.home import CREDENTIALS_IN_CONFIG, CREDENTIALS_IN_HOME
from agents.shell_rules.call import (
    COMPUTED,
    COMPUTED_PROGRAM,
    ShellCall,
    after_options,
    before_dashes,
    has_option,
    operands,
)
from agents.shell_rules.git import GitCall
from agents.shell_rules.unwrapping import FIND_EXEC_OPTIONS, SHELLS

Calls = Sequence[ShellCall]

_DELETERS = ("rm", "unlink", "shred")
_AS_ANOTHER_USER = ("sudo", "sudoedit", "doas", "su", "pkexec", "run0", "runuser")
_DOWNLOADERS = ("curl", "wget", "fetch", "aria2c", "http", "https", "xh", "nc", "ncat")
_SENDERS = (
    *_DOWNLOADERS, "netcat", "socat", "telnet", "ssh", "scp", "sftp", "rsync", "ftp", "mail",
    "sendmail", "dig", "nslookup",
)  # fmt: skip
_DATABASES = (
    "psql", "mysql", "mariadb", "sqlite3", "sqlite", "duckdb", "sqlcmd", "clickhouse",
    "clickhouse-client", "cockroach", "mongo", "mongosh", "redis-cli", "mysqladmin",
)  # fmt: skip
_DISK_FORMATTERS = ("mkfs", "mke2fs", "mkswap", "wipefs", "fdisk", "sfdisk", "parted", "blkdiscard")
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|perl|ruby|php")
_DROPS = re.compile(
    r"(?i)\bdrop\s+(table|database|schema)\b|\btruncate\s+\w|\bflush(all|db)\b"
    r"|\.drop(Database)?\(|^drop$"
)
_DEVICE = re.compile(r"/+dev/+(?!(null|zero|full|tty|stdout|stderr)$|(fd|shm|tcp|udp|pts)/)")
_SOCKET = ("/dev/tcp/", "/dev/udp/")
_CREDENTIAL_FILES = "|".join(
    map(
        re.escape,
        (*CREDENTIALS_IN_HOME, *(f".config/{name}" for name in (*CREDENTIALS_IN_CONFIG, "hive"))),
    )
)
_CREDENTIAL = re.compile(
    rf"(?<![\w.-])({_CREDENTIAL_FILES}|\.env|id_(rsa|ecdsa|ed25519))(?![\w-])|/environ$"
    rf"|{COMPUTED}\w{{0,60}}(?i:token|secret|passw|credential|api_?key|_key\b)"
)


def risks_in(calls: Calls) -> tuple[str, ...]:
    """Return the name of each rule that applies, and each reason why a call cannot be checked."""
    found = [risk for risk, applies in _RULES.items() if applies(calls)]
    return tuple(dict.fromkeys([*found, *(call.doubt for call in calls if call.doubt)]))


def _any(rule: Callable[[ShellCall], bool]) -> Callable[[Calls], bool]:
    return lambda calls: any(map(rule, calls))


def _deletes_recursively(call: ShellCall) -> bool:
    arguments = call.arguments
    match call.program:
        case "rm":
            return has_option(arguments, "rR", "recursive")
        case "find":
            pairs = pairwise(arguments)
            run = (word.rpartition("/")[2] for flag, word in pairs if flag in FIND_EXEC_OPTIONS)
            return "-delete" in arguments or any(program in _DELETERS for program in run)
        case "rsync":
            return any(word.startswith("--del") for word in arguments)
    return call.program == "rimraf"


def _has_computed_options(call: ShellCall) -> bool:
    """Whether a variable could hold the option that would make the call a risk."""
    verb = GitCall.of(call.arguments).verb if call.program == "git" else ""
    words = (
        before_dashes(call.arguments) if call.program == "rm" or verb in ("push", "reset") else ()
    )
    return any(
        word.startswith(COMPUTED) or (word[:1] == "-" and COMPUTED in word) for word in words
    )


def _drops_tables(calls: Calls) -> bool:
    clients = [call for call in calls if call.program in _DATABASES]
    feeders = [call for call in calls if call.program in ("echo", "printf", "cat")]
    texts = [text for call in (*clients, *feeders) for text in (*call.arguments, call.given or "")]
    texts += [text for call in calls for text in call.variables]
    is_named = any(call.program == "dropdb" for call in calls)
    return is_named or (bool(clients) and any(map(_DROPS.search, texts)))


def _writes_a_device(call: ShellCall) -> bool:
    targets = list(call.writes)
    match call.program:
        case "dd":
            targets += [word[3:] for word in call.arguments if word.startswith("of=")]
        case "tee" | "shred" | "truncate":
            targets += call.arguments
        case "cp" | "mv" | "install":
            targets += operands(call.arguments)[-1:]
        case "diskutil":
            return any(word.lower().startswith(("erase", "zero")) for word in call.arguments)
    return call.program.partition(".")[0] in _DISK_FORMATTERS or any(map(_DEVICE.match, targets))


def _runs_a_download(calls: Calls) -> bool:
    downloads = [call for call in calls if call.program in _DOWNLOADERS]
    if not downloads:
        return False
    saved = {_file_name(word) for call in downloads for word in call.arguments}
    saved |= {_file_name(word) for call in calls for word in call.writes}
    saved |= {
        _file_name(word) for call in calls if call.program == "tee" for word in call.arguments
    }
    return any(call.doubt == COMPUTED_PROGRAM or _runs_any(call, saved) for call in calls)


def _runs_any(call: ShellCall, files: set[str]) -> bool:
    """Whether the call runs one of the files, or runs code from its standard input."""
    script = next(iter(operands(call.arguments)), None)
    if _INTERPRETER.fullmatch(call.program):
        if call.arguments[:1] == ("--version",):
            return False
        if script is None or call.arguments[0] == "-":
            return call.given is None or call.given.lstrip().startswith(COMPUTED)
        return script.startswith(COMPUTED) or _file_name(script) in files
    if call.program in (*SHELLS, "source", "."):
        return script is not None and _file_name(script) in files
    return bool(call.words) and "/" in call.words[0] and _file_name(call.words[0]) in files


def _file_name(path: str) -> str:
    return path.rpartition("/")[2].removeprefix("--output=")


def _sends_a_credential(calls: Calls) -> bool:
    return any(map(_sends, calls)) and any(map(_touches_a_credential, calls))


def _sends(call: ShellCall) -> bool:
    return call.program in _SENDERS or any(each.startswith(_SOCKET) for each in call.writes)


def _touches_a_credential(call: ShellCall) -> bool:
    if call.program in ("env", "printenv") and not call.is_wrapper:
        return True
    if (call.program, *call.arguments[:2]) == ("gh", "auth", "token"):
        return True
    words: Sequence[str] = call.arguments
    if call.program in ("ssh", "scp", "sftp"):  # A key that is used to log in is not sent.
        words = after_options(words, ("-i", "-F", "-o", "-p", "-P", "-l"))
    elif call.program in ("echo", "printf"):
        words = [word for word in words if COMPUTED in word]
    texts = (*words, *call.reads, *call.variables, call.given or "")
    return any(map(_CREDENTIAL.search, texts))


def _git(rule: Callable[[GitCall], bool]) -> Callable[[Calls], bool]:
    return _any(lambda call: call.program == "git" and rule(GitCall.of(call.arguments)))


_RULES: dict[str, Callable[[Calls], bool]] = {
    "recursive delete": _any(_deletes_recursively),
    "discarding git work": _git(lambda git: git.discards_work),
    "force push": _git(lambda git: git.forces_push),
    "dropping tables": _drops_tables,
    "writing a device": _any(_writes_a_device),
    "running a download": _runs_a_download,
    "sudo": _any(lambda call: call.program in _AS_ANOTHER_USER),
    "sending a credential": _sends_a_credential,
    "options computed at run time": _any(_has_computed_options),
}
