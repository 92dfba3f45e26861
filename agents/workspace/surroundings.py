"""The files and variables that the commands of one workspace get, and those that they lack."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from itertools import filterfalse
from pathlib import Path

import anyio

from agents.sandbox.home import paths_in
from agents.sandbox.sandbox import Policy, Sandbox, View, make_temporary_folder, real_path
from agents.workspace.access import MAX_NEEDS, paths_in_text
from agents.workspace.confinement import wrap
from agents.workspace.dependencies.linking import copy_translating_links, is_vacant
from agents.workspace.dependencies.path_mapping import PathMapping
from agents.workspace.errors import WorkspaceError
from agents.workspace.folder import WorkspaceFolder
from agents.workspace.ignored import MAX_HIDDEN, IgnoredFiles, ignored_in, is_built
from agents.workspace.shared import SharedState
from agents.workspace.source import files_to_copy, secrets_in_file
from agents.workspace.variables import build_variables, is_provider_key, translated

_REFUSED_LOGIN = re.compile(r"(?i)\b(E|error:? |status:? |code:? |HTTP )40[137]\b|Unauthorized")
_LOGIN = re.compile(r"://|-D[\w.-]+=")
_GIT_LOGIN = (
    "SSH_AUTH_SOCK", "SSH_ASKPASS", "GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS", "GNUPGHOME",
    "GH_CONFIG_DIR", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "DISPLAY",
)  # fmt: skip
"""Where git finds the user's agents, to sign or push for a chat's queen outside the sandbox."""
_SANDBOXES_OWN = ("/dev", "/proc", "/run", "/var/run")


class Surroundings:
    """Applies the session's policy to one workspace."""

    def __init__(self, shared: SharedState, folder: WorkspaceFolder) -> None:
        self._shared = shared
        self._folder = folder
        self._checkout = shared.checkout.root
        self._ignored = IgnoredFiles(shared.user) if folder.root == self._checkout else None
        """Only where the workspace is the checkout itself."""
        self._copied: list[Path] = []
        self._lent: list[Path] = []
        self._lent_variables: dict[str, str] | None = None
        self._given: set[Path] = set()
        self.translate = PathMapping({self._checkout: folder.root})
        self.dependencies: Sequence[Path] = ()
        """The user's folders that the workspace's mirrored packages point to."""

    async def launch(
        self,
        sandbox: Sandbox | None,
        variables: Mapping[str, str],
        *,
        network: bool = False,
        setup: bool = False,
        programs: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
        agents_own: Callable[[View], None] | None = None,
    ) -> tuple[list[str], dict[str, str]]:
        """Return the arguments to put before a command, and all its variables.

        With `setup`, it is the workspace's set-up command, which gets the network and may write to
        the package managers' download caches. `programs` are files that it runs. With
        `agents_own`, it is an outside agent, and that function adds the agent's files to the view.
        """
        shared = self._shared
        network = network or setup or shared.settings.network
        more = shared.access.variables()
        if self._lent_variables is not None:
            network, more = False, more | self._lent_variables
        if network:
            logins = build_variables(shared.environ, with_credentials=True).items()
            more |= dict(logins - build_variables(shared.environ, with_credentials=False).items())
        if self._ignored and not sandbox:
            more |= {name: shared.environ[name] for name in _GIT_LOGIN if name in shared.environ}
        # The workspace's own values stand, except those that may lack their credentials.
        more = {n: each for n, each in more.items() if n not in variables or _LOGIN.search(each)}
        variables = {**variables, **translated(more, self.translate)}

        def confine(sandbox: Sandbox) -> tuple[list[str], dict[str, str]]:
            view = self._view(setup, programs)
            view.hide(hidden)
            if agents_own:
                agents_own(view)
            cache = next(iter(paths_in(variables.get("XDG_CACHE_HOME", ""))), None)
            home = shared.access.home
            policy = Policy(self._folder.private, view, home, network, cache, bool(agents_own))
            return wrap(sandbox, policy, variables)

        try:
            await self._receive_approved_files()
            await self._refresh()
            if not sandbox:
                temporary = make_temporary_folder(self._folder.private)
                return [], {**variables, "TMPDIR": str(temporary)}
            return await anyio.to_thread.run_sync(confine, sandbox)
        except OSError as error:
            raise WorkspaceError(f"The command's surroundings are not ready: {error}") from error

    def during_command(self) -> AbstractAsyncContextManager[None]:
        is_tracked = self._ignored and not self._shared.access.is_full
        return self._ignored.during_command() if self._ignored and is_tracked else nullcontext()

    @contextmanager
    def showing_ignored(self, names: Sequence[str]) -> Iterator[None]:
        """Let commands read these files of the checkout for a while, but not what they link to."""
        paths, git = [self._checkout / name for name in names], self._checkout / ".git"
        self._lent = [
            path
            for path in paths
            if real_path(path) == path
            and self._checkout in path.parents
            and not path.is_relative_to(git)
        ]
        try:
            yield
        finally:
            self._lent = []

    def lendable(self) -> list[str]:
        """Return the withheld variables that a run may have unasked, if nothing of it is kept."""
        access = self._shared.access
        if self._shared.sandbox:
            return access.withheld()
        return list(filterfalse(is_provider_key, access.withheld())) if access.is_full else []

    @contextmanager
    def lending(self, names: Sequence[str]) -> Iterator[None]:
        """Give commands these withheld variables for a while, and no network."""
        self._lent_variables = self._shared.access.values_of(names)
        try:
            yield
        finally:
            self._lent_variables = None
            self._given.clear()  # Their copies may be deleted now.

    def newly_approved(self) -> set[Path]:
        """Return the paths that the user has allowed since the last launch."""
        return set(self._shared.access.paths()) - self._given

    def will_write(self, files: Iterable[Path]) -> None:
        if self._ignored:
            self._ignored.add_own(files)

    async def wholly_hidden(self) -> set[Path]:
        """Return the checkout's files and folders of which the sandbox shows nothing."""
        await self._refresh()
        shown = self._shown()
        return {
            path
            for path in self._hidden()
            if not any(path.is_relative_to(each) or each.is_relative_to(path) for each in shown)
        }

    async def hides(self, real: Path) -> str | None:
        """Return the need for a path that is among the checkout's hidden ignored files."""
        await self._refresh()
        return self._shared.access.need_for(real) if self.hidden_test()(real) else None

    def hidden_test(self) -> Callable[[Path], bool]:
        """Return a quick test of which real paths are hidden, as `hides` last found them."""
        hidden, shown = self._hidden(), set(self._shown())

        def is_hidden(real: Path) -> bool:
            places = (real, *real.parents) if hidden else ()
            return not hidden.isdisjoint(places) and shown.isdisjoint(places)

        return is_hidden

    async def lacks(self, command: str, output: str, *, failed: bool) -> list[str]:
        """Return the withheld variables and hidden paths that a command or its output names."""
        access = self._shared.access
        words = paths_in_text(command, output, failed=failed, home=access.home)
        paths = await self.hidden_among(words, failed=failed)
        if failed and self._shared.sandbox and _REFUSED_LOGIN.search(output):
            view = await anyio.to_thread.run_sync(self._view)
            paths += [access.need_for(file) for file in view.replaced if "git" not in str(file)]
        return [*access.withheld_in(command, output * failed), *paths][:MAX_NEEDS]

    async def hidden_among(self, names: Iterable[str], *, failed: bool = True) -> list[str]:
        """Return a need for each of these paths that the user has and commands cannot see."""
        access, root = self._shared.access, self._folder.root
        inside, outside = [], []
        for name in filter(None, names):
            path = access.path_of(name.replace(f"{root}/", "./"))
            if failed and name.startswith("~/") and not os.access(path, os.F_OK):
                path = path.parent  # A command may have tried to make a file there.
            if not os.access(path, os.F_OK):
                continue
            if not path.is_relative_to(self._checkout):
                if name.startswith(("/", "~/")) and (failed or path.is_relative_to(access.home)):
                    outside.append(path)
            elif not self._ignored:
                inside += [path] * is_vacant(root / path.relative_to(self._checkout), root)
            elif self._shared.sandbox:
                outside.append(path)
        found = []
        if inside:
            ignored = set(filterfalse(is_built, await ignored_in(self._shared.user)))
            found += [each for each in inside if not ignored.isdisjoint((each, *each.parents))]
        if outside and self._shared.sandbox:
            found += await anyio.to_thread.run_sync(self._out_of_view, outside)
        return list(dict.fromkeys(map(access.need_for, found)))

    def _out_of_view(self, paths: list[Path]) -> list[Path]:
        confinement, view = self._shared.confinement, self._view()
        closed = [*confinement.hives_own, *map(Path, _SANDBOXES_OWN)]
        shown = [path for path, access in view.access_by_path.items() if access != "none"]
        return [
            real
            for real in map(real_path, paths)
            if view.access_to(real) == "none"
            and not any(map(real.is_relative_to, closed))
            and not any(each.is_relative_to(real) for each in shown)
            and not confinement.is_shared(real)
        ]

    def _view(self, setup: bool = False, programs: Sequence[Path] = ()) -> View:
        confinement, folder = self._shared.confinement, self._folder
        dependencies = self._ignored.dependencies if self._ignored else self.dependencies
        view = confinement.view(dependencies, programs)
        if self._ignored:
            self._open_checkout(view)
        assert self._shared.sandbox
        confinement.open_repository(view, self._shared.sandbox, whole=bool(self._ignored))
        confinement.open_chosen(view, setup=setup)
        view.allow(self._lent)
        view.allow([folder.path, *([] if self._ignored else [self._shared.archive.objects])])
        # The set-up command may write next to the root, to link a sibling folder of the checkout.
        own = [folder.root, folder.external_venv, *([folder.root.parent] if setup else [])]
        if folder.is_for_reading:
            own = [folder.root / ".git"]
        own.append(folder.requests.folder)
        view.access_by_path |= {path: "write" for path in own if path.exists()}
        return view

    def _open_checkout(self, view: View) -> None:
        """Make the checkout writable, apart from its hidden files."""
        inside = [path for path in view.access_by_path if path.is_relative_to(self._checkout)]
        programs = [path for path in inside if view.access_by_path[path] == "read"]
        for path in programs:
            del view.access_by_path[path]
        view.access_by_path[self._checkout] = "write"
        shown = [*programs, *self._shown()]
        hidden = [
            path
            for path in self._hidden()
            if not (path.is_symlink() or any(map(path.is_relative_to, shown)))
        ]
        if len(hidden) > MAX_HIDDEN:
            raise WorkspaceError(
                f"The checkout has {len(hidden):,} separate ignored files, and the sandbox can "
                f"hide {MAX_HIDDEN:,}. Name those that hold no secret in `workspace.copy`."
            )
        view.hide(hidden)
        is_plain = (path for path in shown if real_path(path) == path and path.exists())
        view.allow([each for each in is_plain if each.is_relative_to(self._checkout)], "write")

    def _hidden(self) -> set[Path]:
        return self._ignored.hidden - {*self._copied} if self._ignored else set()

    def _shown(self) -> list[Path]:
        hidden, git = self._hidden(), self._checkout / ".git"
        named = [*self._shared.access.paths(), *self._copied]
        return [
            path
            for path in named
            if not path.is_relative_to(git)
            and (not hidden.isdisjoint(path.parents) or any(h.is_relative_to(path) for h in hidden))
            and path.is_relative_to(self._checkout)
        ]

    async def _refresh(self) -> None:
        if self._ignored and not self._shared.access.is_full:
            await self._ignored.refresh()
            copied = await files_to_copy(self._shared.user, self._shared.settings.copied)
            self._copied = [self._checkout / path for path in copied]

    async def _receive_approved_files(self) -> None:
        """Mask the secrets of newly allowed files, and copy in those that the checkout ignores."""
        root = self._folder.root
        for path in self.newly_approved():
            self._given.add(path)
            self._shared.masker.learn(secrets_in_file(path))
            if self._ignored or self._checkout not in path.parents:
                continue
            target = root / path.relative_to(self._checkout)
            is_ignored = not (await ignored_in(self._shared.user)).isdisjoint((path, *path.parents))
            if is_ignored and real_path(path.parent) == path.parent and is_vacant(target, root):
                self._folder.exclude_copy_of(path)
                await anyio.to_thread.run_sync(copy_translating_links, path, target, self.translate)
