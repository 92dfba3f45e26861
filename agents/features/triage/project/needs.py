"""Finds what a failing test may have lacked: a variable, a file, a program or a server."""

import os
import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PurePosixPath

import psutil

from agents.features.triage.project.revision import Revision
from agents.features.triage.records.facts import Address, MissingFile
from agents.features.triage.wording import code
from agents.sandbox.bubblewrap import Bubblewrap
from agents.testing.errors import Failure
from agents.workspace.access import how_to_allow

MAX_VARIABLES = 6
_RECENT_COMMITS = 200
READ_ONLY = re.compile("(?i)Read-only file system|EROFS")

_READS_VARIABLE = re.compile(
    r"""(?:environ(?:\[|\.get\(|\.pop\()|[Gg]etenv\(|LookupEnv\(|env::var(?:_os)?\(|\benv(?:\.\w+)?\("""
    r"""|process\.env\[)\s*["'](\w+)|process\.env\.(\w+)|["'](\w+)["'] (?:not )?in os\.environ"""
)
_SPEAKS_OF_VARIABLE = re.compile(r"(?i)\benv|variable|parameter (null|not set)|must be set|not set")
_UPPER_CASE = re.compile(r"\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b")
_WEAKENS_TESTS = re.compile(r"UPDATE|SKIP|REGEN|RECORD|DISABLE|IGNORE|BLESS|WRITE|ACCEPT|^NO_|^CI$")
"""Variables that can make a test pass by no longer testing."""
_SETS_VARIABLES = re.compile(
    r"(^|/)(\.?env[.\w-]*\.(example|sample|template|dist)|tox\.ini|\.travis\.yml|\.gitlab-ci\.yml)$"
    r"|^\.(github/workflows|circleci)/"
)
_ASSIGNMENT = re.compile(
    r"""^[ \t-]*(?:export )?([A-Z][A-Z\d_]+) ?[=:] ?["']?([^\s"'$]+)["']?$""", re.M
)

_NO_FILE = re.compile(
    r"""[Nn]o such file or directory(?::|, \w+) '([^'\n]+)'|(?:open|stat) (\S+): no such file"""
    r"""|([^\s:'"]+)'?: No such file|FileNotFoundException: (\S+)"""
    r"""|File b?'?([^\s']+)'? does not exist"""
)
_NO_PROGRAM = re.compile(
    r"""([\w.+-]+): (?:command )?not found|spawn(?:Sync)? ([\w.+-]+) ENOENT"""
    r"""|exec: "([\w.+-]+)": executable file not found"""
    r"""|(?i:["'`]([\w.+-]+)["'`](?: \w+){0,4} not (?:be )?(?:found )?[io]n (?:\w+ )?\$?PATH\b)"""
)
_SAMPLE_WORDS = re.compile(r"[._-](example|sample|template|dist|default)")

_REFUSED = re.compile(
    r"(?i)connection refused|ECONNREFUSED|Connect call failed|Can't connect to|Errno 111"
    r"|Error (111|99|61) connecting|EADDRNOTAVAIL|Is the server running"
)
_NO_ROUTE = re.compile(
    r"failure in name resolution|Name or service not known|[Nn]etwork is unreachable|no such host"
    r"|EAI_AGAIN|ENOTFOUND|ENETUNREACH|Could not resolve host|UnknownHostException|dial udp"
)
_LOCAL_PORT = re.compile(
    r"""(?:localhost|127\.0\.0\.1|::1\]?|0\.0\.0\.0)["')]*(?::|, ?(?:port[= ])?)(\d{2,5})\b"""
    r"""|(?i:port)["']? ?[=:]? ?["']?(\d{2,5})\b"""
)
_HOST = re.compile(
    r"""host='([\w.-]+)'|(?:EAI_AGAIN|ENOTFOUND|lookup|resolve host:|://) ?([\w.-]+)"""
)
_SOCKET = re.compile(r"""(/[\w./-]+(?:\.sock|\.s\.PGSQL\.\d+))""")
_USUAL_PORTS = frozenset({3306, 5432, 5672, 6379, 9092, 9200, 11211, 27017})
"""The ports of common servers, which a client may use without naming them."""


@dataclass(frozen=True)
class Sight:
    """A failure with the code that it ran through."""

    today: Revision
    folder: str
    """The runner's folder, from the root."""
    failure: Failure
    source: str
    """The test's lines, and those around each frame."""
    files: str
    """The whole text of those files."""

    @property
    def text(self) -> str:
        return f"{self.failure.error}\n{self.failure.detail}"


async def unset_variables(sight: Sight) -> tuple[dict[str, tuple[str, ...]], bool]:
    """Return the variables that may be needed, with values, and whether the error names one."""
    documented: dict[str, str] = {}
    for path in filter(_SETS_VARIABLES.search, await sight.today.files()):
        documented |= dict(_ASSIGNMENT.findall(await sight.today.text(path)))
    named = _named_variables(sight)
    nearby = [*_read_in(sight.source), *(name for name in documented if name in sight.files)]
    if not (named or nearby) and documented:
        used = "\n".join(await sight.today.matches(r"(environ|[Gg]etenv|\.env|env::var).{3,60}"))
        nearby = [name for name in _read_in(used) if name in documented]
    present = {*sight.today.workspace.variables, *sight.today.workspace.access.variables()}
    names = [*named, *(name for name in nearby if not _WEAKENS_TESTS.search(name))]
    literals = re.findall(r"None (?:==|!=) '([^'\n]+)'", sight.failure.error)
    found = {
        name: tuple(dict.fromkeys(filter(None, [documented.get(name), *literals, "1"])))
        for name in list(dict.fromkeys(names))[:MAX_VARIABLES]
        if name not in present and not name[0].isdigit() and name.isascii()
    }
    if "PYTHONPATH" not in present and (folder := await _folder_of_missing_module(sight)):
        found["PYTHONPATH"] = (folder,)
    return found, any(name in found for name in named)


async def _folder_of_missing_module(sight: Sight) -> str:
    """Return the folder that has the module which Python cannot find, if it is the project's."""
    if not (module := re.search(r"No module named '?(\w+)'?$", sight.failure.error)):
        return ""
    files = await sight.today.files()
    for folder in (".", "src"):
        start = os.path.normpath(PurePosixPath(sight.folder, folder, module[1]))
        if f"{start}.py" in files or f"{start}/__init__.py" in files:
            return folder
    return ""


def _read_in(source: str) -> list[str]:
    return ["".join(groups) for groups in _READS_VARIABLE.findall(source)]


def _named_variables(sight: Sight) -> list[str]:
    error = sight.failure.error
    read = [name for name in _read_in(sight.text + sight.files) if re.search(rf"\b{name}\b", error)]
    is_lookup = error.startswith("KeyError") and "environ" in sight.text + sight.source
    return read + (
        _UPPER_CASE.findall(error) if is_lookup or _SPEAKS_OF_VARIABLE.search(error) else []
    )


async def missing_file(sight: Sight) -> MissingFile | None:
    """Return the file or program that the error says is not there."""
    error, files = sight.failure.error, await sight.today.files()
    if program := _NO_PROGRAM.search(error):
        return MissingFile(path="".join(filter(None, program.groups())), is_program=True)
    if not (found := _NO_FILE.search(error)) or _SOCKET.search(error):
        return None
    name = "".join(filter(None, found.groups()))
    if "/" not in name and "_execute_child" in sight.failure.detail:
        return MissingFile(path=name, is_program=True)
    if name.startswith("/"):
        return MissingFile(path=name, was_moved=name.startswith(("/tmp", "/var/", "/private")))
    places = [os.path.normpath(PurePosixPath(folder, name)) for folder in (sight.folder, ".")]
    # hive shortens the paths in an error to start at the root, and a test gives its own from there.
    path = places[name.startswith(f"{sight.folder}/")]
    sample = next((each for each in files if _SAMPLE_WORDS.sub("", each) == path != each), "")
    git = sight.today.workspace.checkpoint_git
    log = ("--literal-pathspecs", "log", "-1", "--format=%h", sight.today.commit, "--", path)
    base = PurePosixPath(path).name
    similar = get_close_matches(base, {PurePosixPath(each).name for each in files}, 1, 0.85)
    was_moved = not sample and bool(similar or await git(*log, check=False))
    folder = f"{PurePosixPath(path).parent}/"
    lacks_folder = folder != "./" and not any(each.startswith(folder) for each in files)
    return MissingFile(path=path, sample=sample, lacks_folder=lacks_folder, was_moved=was_moved)


async def address(sight: Sight, *, has_network: bool) -> Address | None:
    """Return the server that the error says could not be reached."""
    workspace, text = sight.today.workspace, sight.text
    is_cut_off = isinstance(workspace.sandbox, Bubblewrap) and not has_network
    if (socket := _SOCKET.search(sight.failure.error)) and re.search("(?i)connect", text):
        return Address(name=socket[1], is_listening=is_cut_off and Path(socket[1]).is_socket())
    if _NO_ROUTE.search(text):
        host = _HOST.search(f"{text}\n{sight.source}")
        name = "".join(filter(None, host.groups())) if host else ""
        return Address(
            name=name, is_local=False, is_listening=bool(workspace.sandbox) and not has_network
        )
    if not _REFUSED.search(text):
        return None
    ports = next(filter(None, map(_ports_in, (text, sight.source, sight.files))), [])
    listening = _listening_ports() if is_cut_off else set()
    if not ports and listening:
        given = " ".join({**workspace.variables, **workspace.access.variables()}.values())
        ports = [
            port
            for port in sorted(listening)
            if port in _USUAL_PORTS
            or re.search(rf"\b{port}\b", given)
            or (port > 1023 and await sight.today.files_with([str(port)]))
        ]
    port = next((each for each in ports if each in listening), next(iter(ports), None))
    return Address(
        name=f"localhost:{port}" if port else "", port=port, is_listening=port in listening
    )


def _ports_in(text: str) -> list[int]:
    return [port for each in _LOCAL_PORT.findall(text) if 0 < (port := int("".join(each))) < 65536]


def _listening_ports() -> set[int]:
    """Return this machine's open TCP ports, from the kernel's table. Nothing is connected to."""
    connections = psutil.net_connections("tcp")
    return {each.laddr.port for each in connections if each.status == "LISTEN" and each.laddr}


async def replaced_another(today: Revision, name: str) -> bool:
    """Whether a recent commit put this name or port in place of another, and changed no more.

    What is lacking is then likelier a slip than a new need.
    """
    git, walk = today.workspace.checkpoint_git, ("--first-parent", today.commit)
    older = await git("rev-list", "-1", f"--skip={_RECENT_COMMITS}", *walk)
    search = (
        "-1",
        "-m",
        "-p",
        "-U0",
        "--format=",
        f"-S{name}",
        *walk,
        *[f"^{older}"] * bool(older),
    )
    lines = (await git("log", *search, check=False)).split("\n")
    removed = [line[1:] for line in lines if line.startswith("-") and name not in line]
    for line in [line[1:] for line in lines if line.startswith("+") and name in line][:20]:
        start, _, end = line.partition(name)
        pattern = re.compile(rf"""{re.escape(start)}[^\s'"]+{re.escape(end)}""")
        if start.strip() and any(map(pattern.fullmatch, removed)):
            return True
    return False


def kept_variables(sight: Sight) -> list[str]:
    """Return the user's variables that the failure names or reads, and that commands do not get."""
    workspace = sight.today.workspace
    given = workspace.variables.keys() | workspace.access.variables()
    named = (*_named_variables(sight), *_read_in(sight.source))
    return [name for name in named if name in os.environ and name not in given]


async def blocked(sight: Sight, missing: MissingFile | None) -> str:
    """Return a sentence on what hive itself keeps from the test, or an empty string."""
    workspace = sight.today.workspace
    for name in kept_variables(sight):
        # A withheld one is a need, which a run with it may show not to matter.
        if name not in workspace.access.withheld():
            return f"hive keeps {code(name)} from commands. {how_to_allow([name])}"
    if missing and not missing.is_program:
        real = workspace.checkout.root / missing.path
        if os.access(real, os.F_OK) and missing.path not in await sight.today.files():
            if real.is_relative_to(workspace.checkout.root) and ".." not in missing.path:
                return f"Workspaces lack {code(missing.path)}. Name it in `workspace.copy`."
            if not missing.path.startswith("/"):
                return f"{code(missing.path)} is out of reach. Link it in `workspace.setup`."
            return f"{code(missing.path)} is out of reach. {how_to_allow([missing.path])}"
    for name in re.findall(r"""["'](\.\./[\w./ -]{1,200})["']""", sight.source):
        beside = Path(os.path.normpath(workspace.checkout.root / sight.folder / name))
        if not beside.is_relative_to(workspace.checkout.root) and os.access(beside, os.F_OK):
            return f"{code(name)} is out of reach. Link it in `workspace.setup`."
    if "No such remote" in sight.text:
        return "A workspace's git repository has no remotes."
    if workspace.sandbox and READ_ONLY.search(sight.text):
        return "The sandbox lets tests write only in the workspace. See `workspace.writable`."
    return ""
