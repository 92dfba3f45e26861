"""Works out which files belong to the system and to the user's toolchains."""

import os
import pwd
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from agents.sandbox import home
from agents.sandbox.sandbox import View, real_path

_SYSTEM = (
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/sys", "/nix/store",
    "/nix/var/nix/profiles", "/run/current-system", "/run/opengl-driver", "/gnu/store", "/snap",
    "/var/lib/dpkg", "/var/lib/rpm", "/var/lib/ca-certificates", "/var/lib/gems", "/var/lib/ghc",
    "/var/lib/texmf", "/var/cache/fontconfig",
    "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/Library/Apple",
    "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Library/Fonts", "/Library/Perl",
    "/Library/Python", "/Library/Ruby", "/Library/Preferences/com.apple.dt.Xcode.plist",
    "/Applications/Xcode.app", "/var/db/timezone", "/var/db/dyld", "/var/db/xcode_select_link",
    "/var/select",
)  # fmt: skip
_NOT_SYSTEM = ("/usr/home", "/usr/src/app", "/usr/local/var")
_FIRST_PERSON = 500
"""Accounts with a lower id, other than root, belong to the system."""

_PROGRAM_FOLDERS = ("bin", "sbin", "shims", "condabin")
_PARTS = ("bin", "sbin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg")
"""What is shown of the folder above a `bin`, which may also be somebody's project."""
_INSTALLATION_MARKS = (
    "conda-meta", "shims", "pkg/tool", "lib/jvm.cfg", "bin/m2.conf", "Cellar", "lib/rustlib",
    "bin/cache/dart-sdk", "tools/image", "bin/nvcc",
)  # fmt: skip
"""A folder that has one of these holds only a toolchain, and is shown whole."""
_NOT_OF_INSTALLATION = ("var", ".git", "conda-meta/state")
_TOOLCHAINS = {
    "RUSTUP_HOME": (".rustup", ["toolchains", "settings.toml"]),
    "PYENV_ROOT": (".pyenv", ["versions", "version"]),
    "PYTHONUSERBASE": (".local", ["lib/python*"]),
    "UV_PYTHON_INSTALL_DIR": (".local/share/uv/python", ["*"]),
    "MAMBA_ROOT_PREFIX": ("micromamba", ["envs"]),
    "NVM_DIR": (".nvm", ["versions", "alias", "nvm.sh", "nvm-exec"]),
    "FNM_DIR": (".local/share/fnm", ["node-versions", "aliases"]),
    "VOLTA_HOME": (".volta", ["tools"]),
    "ASDF_DATA_DIR": (".asdf", ["installs", "plugins"]),
    "MISE_DATA_DIR": (".local/share/mise", ["installs"]),
    "SDKMAN_DIR": (".sdkman", ["candidates"]),
    "HOME": ("", [
        ".tool-versions", ".python-version", ".nvmrc", ".conda/environments.txt", "sdk/go*",
        ".m2/toolchains.xml", ".gem/ruby", ".local/share/gem/ruby", "Library/Python",
    ]),
}  # fmt: skip
"""By variable: its default in the home folder, and the parts of it that a shim may run."""
_NAMES_FILES = re.compile(
    r"(?i)(?!GOPATH$).*(PATH|CERT|CERTS|CERT_FILE|CERT_DIR|CA_BUNDLE|CAINFO|CAFILE|FIND_LINKS"
    r"|CONSTRAINT|SDK_ROOT)|(JAVA|JDK|M2|MAVEN|GRADLE|GEM|ANDROID|CUDA|R)_HOME\w*"
    r"|GOROOT|DOTNET_ROOT|SDKROOT|DEVELOPER_DIR|PERL5LIB|RUBYLIB|TZDIR|LOCALE_ARCHIVE"
)
"""The variables whose paths a build reads."""
_ABSOLUTE_PATH = re.compile(r"""(?<![\w.$}/-])/[\w.+@/-]+|(?<=["'])/[^"'\n$]+(?=["'])""")
_PATH_IN_HOME = re.compile(r'(?:\$HOME|\$\{HOME\}|~)"?/([\w.+@/-]+)')
_SCRIPT_START = 1024


def system_view() -> View:
    """Return a view of the operating system's files."""
    view = View()
    view.allow(map(Path, _SYSTEM))
    return view


@cache
def _private_system_files() -> list[Path]:
    """Return what this user can read in /etc only as root or as a member of some group."""
    found = []
    for folder, inner, files in os.walk("/etc"):
        for name in [*inner, *files]:
            with suppress(OSError):
                if not os.lstat(f"{folder}/{name}").st_mode & stat.S_IROTH:
                    found.append(Path(folder, name))
    return [path for path in found if os.access(path, os.R_OK)]


def _homes() -> set[Path]:
    people = (each for each in pwd.getpwall() if each.pw_uid == 0 or each.pw_uid >= _FIRST_PERSON)
    named = {real_path(each.pw_dir) for each in people}
    return named - {real_path(each) for each in ("/", *_SYSTEM)}


class Toolchains:
    """Builds the `view` of the system and of the programs that a command may run. Blocks."""

    def __init__(self, environ: Mapping[str, str], checkout: Path) -> None:
        self._environ = environ
        self._home = home.folder(environ)
        self._checkout = checkout
        homes = {*_homes(), real_path(self._home)} - {Path("/")}
        inside = (".local/share", ".local/state", ".config", ".cache", "Library/Caches")
        shared: list[Path | str] = [
            *(each / name for each in homes for name in inside),
            *(environ[name] for name in environ if re.fullmatch(r"XDG_\w+_HOME", name)),
            *("/tmp", "/var/tmp", "/opt", "/home", "/run", "/proc", "/dev", checkout),
        ]
        self._shared = {each for path in map(real_path, shared) for each in (path, *path.parents)}
        self._seen: set[Path] = set()
        self.projects: list[Path] = []
        """The folders that `add_sources` has shown."""
        self.view = system_view()
        self.view.follow(self._home)
        self._system = self.view.copy()
        for view in (self.view, self._system):
            view.hide([*homes, checkout, *map(Path, _NOT_SYSTEM)])
        self.view.hide(_private_system_files())

    def is_shared(self, path: Path) -> bool:
        """Whether a folder holds unrelated things, as a home does, and so is never shown whole."""
        return real_path(path) in self._shared

    def add_users(self) -> None:
        """Add what is on the PATH, what version managers have installed, and their downloads."""
        for name, (usual, parts) in _TOOLCHAINS.items():
            top = Path(self._environ.get(name) or self._home / usual).absolute()
            self.add(path for part in parts for path in top.glob(part))
        self.add(home.download_caches(self._environ))
        # Java takes the home folder from the user's account.
        with suppress(KeyError):
            self.add([Path(pwd.getpwuid(os.getuid()).pw_dir, ".m2/repository")])
        for folder in home.paths_in(self._environ.get("PATH", os.defpath)):
            self.add_programs_in(folder)
        for name, value in self._environ.items():
            if name != "PATH" and _NAMES_FILES.fullmatch(name):
                paths = home.paths_in(value.replace("file://", "").replace(" /", ":/"))
                self.add_sources(paths)

    def add(self, paths: Iterable[Path]) -> None:
        self.view.allow(each for each in paths if each.is_absolute() and not self.is_shared(each))

    def add_sources(self, paths: Iterable[Path]) -> None:
        """Add files, or folders that may be other projects, without those folders' dot files."""
        for path in paths:
            real = real_path(path)
            if self.view.access_to(real) != "none":
                self.view.allow([path])
            elif not (self.is_shared(real) or real.is_relative_to(self._checkout)):
                self.add([path])
                self.projects += [real] * real.is_dir()
                private = (each for each in _entries(real) if re.search(r"^\.|\.env$", each.name))
                self.view.hide(each for each in private if not each.is_symlink())

    def add_programs_in(self, folder: Path) -> None:
        """Add a folder of programs, with whatever its links and scripts lead to."""
        if not os.access(folder, os.F_OK):
            return
        self.add([folder])
        if (real := real_path(folder)) in self._seen:
            return
        self._seen.add(real)
        self._add_installation(real)
        is_systems, is_shared = self._system.access_to(real) != "none", self.is_shared(real)
        for entry in _entries(real):
            if is_shared or entry.is_symlink():
                if not (is_systems and _stays_in_system(entry)):
                    self.add_program(entry)
            elif not is_systems:
                self._follow_script(entry)

    def add_program(self, program: Path) -> None:
        """Add an executable file and the installation that it is part of."""
        if not (os.access(program, os.X_OK) and program.is_file()):
            return
        real = self.view.follow(program)
        if self.view.access_to(real) == "none":
            self.view.allow([real])
        for folder in {real_path(program.parent), real.parent}:
            self._add_installation(folder)
        if self._system.access_to(real) != "none":
            return
        # A Node program loads the packages beside it. A folder in /opt is one program's.
        modules = [each for each in real.parents if each.name == "node_modules"]
        self.add(modules[-1:])
        in_opt = [each for each in real.parents if each.parent == Path("/opt")]
        self.add_sources(in_opt)
        self._follow_script(real)

    def _add_installation(self, programs: Path) -> None:
        prefix = programs.parent
        if programs.name not in _PROGRAM_FOLDERS or prefix in self._seen:
            return
        if self.is_shared(prefix) or self._system.access_to(prefix) != "none":
            return
        self._seen.add(prefix)
        if any(os.access(prefix / mark, os.F_OK) for mark in _INSTALLATION_MARKS):
            self.add([prefix])
            self.view.hide(prefix / name for name in _NOT_OF_INSTALLATION)
        else:
            self.add(prefix / part for part in _PARTS)
        # The interpreter of a virtual environment is installed elsewhere, even if it was copied.
        for base in re.findall(r"(?m)^home = (/.*)", _start_of(prefix / "pyvenv.cfg")):
            self.add_program(Path(base, "python3"))
            self.add_program(Path(base, "python"))
        self.add_program(prefix / "bin/python")

    def _follow_script(self, script: Path) -> None:
        """Add the programs that a script names at its start, as a shim or a shebang does."""
        if script in self._seen:
            return
        self._seen.add(script)
        if (text := _start_of(script)).startswith("#!"):
            named = {*_ABSOLUTE_PATH.findall(text), text[2:].partition("\n")[0].strip()}
            named |= {f"{self._home}/{each}" for each in _PATH_IN_HOME.findall(text)}
            for program in {Path(name) for name in named if name.startswith("/")} - self._seen:
                self.add_program(program)
                self._seen.add(program)


def _stays_in_system(link: Path) -> bool:
    """A quick test for most of the system's own links, which is all that start-up has time for."""
    target = os.path.normpath(link.parent / link.readlink())
    return target.startswith(("/usr/", "/bin/", "/lib/", "/nix/store/"))


def _entries(folder: Path) -> Iterator[Path]:
    with suppress(OSError):
        yield from folder.iterdir()


def _start_of(file: Path) -> str:
    if not (os.access(file, os.R_OK) and file.is_file()):
        return ""
    with file.open("rb") as opened:
        return os.fsdecode(opened.read(_SCRIPT_START)).partition("\0")[0]
