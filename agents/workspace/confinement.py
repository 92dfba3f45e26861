"""Works out what a bee's commands may read and write. Everything else is hidden."""

import os
import re
import shlex
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from agents.sandbox import detection, home
from agents.sandbox.configs import GitConfig, package_manager_configs, users_git_configs
from agents.sandbox.sandbox import Policy, Sandbox, View, real_path
from agents.sandbox.toolchains import Toolchains
from agents.workspace.access import Allowances
from agents.workspace.dependencies.environments import conda_environments
from agents.workspace.git.checkout import Checkout, without_git_location
from agents.workspace.ignored import MAX_HIDDEN, private_in
from agents.workspace.settings import WorkspaceSettings
from agents.workspace.variables import build_variables
from store.masking import Masker

_SQLITE_SUFFIXES = ("", "-wal", "-shm", "-journal")
_REPOSITORY_CONFIGS = ("config", "config.worktree", "worktrees/*/config.worktree")
_QUOTED_PATH = re.compile(r"""["'](/[^"'\n]+)["']""")


class Confinement:
    """Builds the views of one session's commands. Its methods block."""

    def __init__(
        self,
        checkout: Checkout,
        settings: WorkspaceSettings,
        access: Allowances,
        masker: Masker,
        environ: Mapping[str, str],
        protected: Sequence[Path],
    ) -> None:
        self._checkout = checkout
        self._settings = settings
        self._access = access
        self._masker = masker
        self._users_environ = without_git_location(environ)
        self._credentials = home.credentials(environ)
        self._environ = build_variables(environ, with_credentials=True)
        own = map(real_path, [*home.hives_own(), *protected])
        self.hives_own = [Path(f"{path}{end}") for path in own for end in _SQLITE_SUFFIXES]
        """The files and folders that no setting or approval opens."""
        self._lock = threading.RLock()
        self._toolchains: Toolchains | None = None
        self._added: set[object] = set()
        self._git_configs: dict[tuple[Path, int], GitConfig] = {}

    def is_shared(self, path: Path) -> bool:
        """Whether a folder is the home folder, or another that holds unrelated things."""
        with self._lock:
            return self._base().is_shared(path)

    def view(self, dependencies: Sequence[Path], programs: Sequence[Path] = ()) -> View:
        """Return the system, the toolchains, and the user's folders of installed packages."""
        with self._lock:
            toolchains = self._base()
            for folder in set(dependencies) - self._added:
                _add_dependencies(toolchains, folder)
            commands = {self._settings.setup, self._access.test_command}
            for path in {*programs, *_paths_named_in(commands, self._environ)} - self._added:
                if not any(map(path.is_relative_to, self._credentials)):
                    toolchains.add_program(path)
                    toolchains.add_sources([path])
                self._added.add(path)
            self._added.update(dependencies)
            while toolchains.projects:
                private = private_in(toolchains.projects.pop(), self._users_environ)
                shown = toolchains.view.access_by_path
                toolchains.view.hide([each for each in private if each not in shown][:MAX_HIDDEN])
            return toolchains.view.copy()

    def open_repository(self, view: View, sandbox: Sandbox, *, whole: bool) -> None:
        """Show the objects of the user's repository, or with `whole`, all but its credentials."""
        checkout = self._checkout
        objects = checkout.common_dir / "objects"
        view.allow([objects, *_alternates(objects), checkout.common_dir / "lfs/objects"])
        if not whole:
            return
        view.allow([checkout.root / ".git", checkout.common_dir])
        # A bare repository may have its working trees inside it.
        view.hide(
            each for each in checkout.other_worktrees() if checkout.common_dir in each.parents
        )
        files = [file for name in _REPOSITORY_CONFIGS for file in checkout.common_dir.glob(name)]
        for file in [*files, *_submodule_configs(checkout.common_dir / "modules")]:
            config = self._git_config(file)
            # git stops if it may not read this file. The credentials in it are masked.
            if sandbox.replaces_any_file:
                view.replace(file, config.content)

    def open_chosen(self, view: View, *, setup: bool) -> None:
        """Add what the user has named or approved, and hide hive's own files."""
        own = self.hives_own

        def outside(paths: Iterable[Path], guarded: Sequence[Path]) -> list[Path]:
            return [path for path in paths if not any(map(real_path(path).is_relative_to, guarded))]

        def is_plain(path: Path) -> bool:
            # A command could have made a link in a workspace, to lead an approval elsewhere.
            (trial := View()).allow([path])
            return len(
                outside((link.parent for link in trial.links), [self._checkout.root, *own])
            ) == len(trial.links)

        readable = list(filter(is_plain, outside(self._access.paths(), own)))
        view.allow([each for each in readable if view.access_to(real_path(each)) != "write"])
        wanted = [Path(each).expanduser() for each in self._settings.writable]
        wanted += home.download_caches(self._environ) if setup else []
        if wanted:
            guarded = [self._checkout.root, self._checkout.common_dir, *self._credentials]
            view.allow(outside(wanted, [*own, *map(real_path, guarded)]), "write")
        view.access_by_path |= {path: "none" for path in own if os.path.lexists(path)}

    def learn_git_secrets(self) -> None:
        """Have git's credentials masked. Without a sandbox, any command can print them."""
        for file in (*users_git_configs(self._environ), self._checkout.common_dir / "config"):
            if os.access(file, os.R_OK) and file.is_file():
                self._git_config(file)

    def git_problem(self, sandbox: Sandbox) -> str | None:
        """Run git on the user's repository in the sandbox, and return why it fails, if it does."""
        view, root = self.view([]), self._checkout.root
        view.allow([root])
        self.open_repository(view, sandbox, whole=True)
        command = ["/bin/sh", "-c", "git rev-list --max-count=1 --all"]
        return detection.failure_of(sandbox, view, command, root, self._environ)

    def _base(self) -> Toolchains:
        if self._toolchains:
            return self._toolchains
        environ = self._environ
        toolchains = Toolchains(environ, self._checkout.root)
        toolchains.view.hide(self._credentials)
        toolchains.add_users()
        toolchains.add_program(Path(sys.executable))  # Triage and the debugger run it.
        for prefix in conda_environments(environ):
            toolchains.add_program(prefix / "bin/python")
        config = Path(environ.get("XDG_CONFIG_HOME") or home.folder(environ) / ".config")
        toolchains.add([config / "git/ignore", config / "git/attributes"])
        for file, content in package_manager_configs(environ):
            toolchains.view.replace(file, content)
        for file in users_git_configs(environ):
            if os.access(file, os.R_OK) and file.is_file():
                toolchains.view.replace(file, self._git_config(file).content)
                toolchains.add(self._git_config(file).files)
        self._toolchains = toolchains
        return toolchains

    def _git_config(self, file: Path) -> GitConfig:
        key = (file, file.stat().st_mtime_ns)
        if key not in self._git_configs:
            self._git_configs[key] = GitConfig(file, self._checkout.root, self._users_environ)
            self._masker.learn(self._git_configs[key].secrets)
        return self._git_configs[key]


def wrap(
    sandbox: Sandbox, policy: Policy, variables: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Return the arguments that run a command in the sandbox, and its variables. Blocks."""
    variables = sandbox.variables(policy, variables)
    # Give each bee its own build caches. Through a shared cache, one bee could change the code
    # that another's tests run.
    moved = [*home.BUILD_CACHE_VARIABLES, *variables.keys() & {"CARGO_TARGET_DIR"}]
    caches = {name: f"{variables['TMPDIR']}/caches/{name.lower()}" for name in moved}
    return sandbox.prefix(policy), variables | caches


def _add_dependencies(toolchains: Toolchains, folder: Path) -> None:
    """Add a folder of installed packages, its interpreter, and the projects that it links to."""
    toolchains.add([folder])
    if folder.name in ("site-packages", "dist-packages"):
        toolchains.add_program(folder.parents[2] / "bin/python")
    toolchains.add_program(folder / "bin/python")
    linked = [each for glob in ("*", "@*/*") for each in folder.glob(glob) if each.is_symlink()]
    sites = [folder, *folder.glob("lib/*/site-packages")]
    for file in (
        f for site in sites for glob in ("*.pth", "__editable__*.py") for f in site.glob(glob)
    ):
        with suppress(OSError):
            text = os.fsdecode(file.read_bytes())
            linked += map(Path, [*re.findall(r"(?m)^/.*\S", text), *_QUOTED_PATH.findall(text)])
    toolchains.add_sources(filter(_holds_code, linked))


def _holds_code(path: Path) -> bool:
    marks = ("package.json", "*.py", "*/__init__.py")
    return os.access(path, os.R_OK) and any(any(path.glob(mark)) for mark in marks)


def _paths_named_in(commands: Iterable[str | None], environ: Mapping[str, str]) -> Iterator[Path]:
    """Yield the paths outside the workspace that the user's own commands spell out."""
    for command in filter(None, commands):
        with suppress(ValueError):
            for word in shlex.split(command):
                word = word.rpartition("=")[2].rstrip(";")
                word = re.sub(r"^(~|\$HOME|\$\{HOME\})", lambda _: str(home.folder(environ)), word)
                if word.startswith("/") and not word.startswith(("/dev/", "/proc/")):
                    yield Path(word)


def _alternates(objects: Path) -> list[Path]:
    file = objects / "info/alternates"
    lines = os.fsdecode(file.read_bytes()).splitlines() if file.is_file() else []
    return [objects / line for line in lines if (objects / line).name == "objects"]


def _submodule_configs(modules: Path) -> Iterator[Path]:
    for folder, inner, files in os.walk(modules):
        if "HEAD" in files and "config" in files:
            yield Path(folder, "config")
            inner[:] = {"modules"} & set(inner)
