"""Checks out a revision in a workspace, and removes whatever earlier test runs left there.

Tests can rewrite anything in a workspace, including its git configuration. So git runs with the
same rights as the tests, in the sandbox if there is one.
"""

import os
import shlex
import shutil
import stat
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio

from agents.features.triage.tools.shared_files import shared_file
from agents.workspace.errors import WorkspaceError
from agents.workspace.git.client import Git
from agents.workspace.workspace import Workspace

BASE = "refs/hive/base"
"""The ref in a workspace for the user's files as the session found them."""
_TIMEOUT_SECONDS = 600
_BUILD_FOLDERS = ("target", "node_modules")
"""Folders that are kept: their tools detect what is out of date, and a rebuild is slow."""

# Checks out a revision. Then prints the paths to keep, a "/", and all untracked paths. It is one
# script because starting the sandbox costs more than a call to git.
_CHECK_OUT = r"""
set -e
# Only this bee's calls come here, one at a time, so a lock is from a git that was killed.
rm -f .git/*.lock
# What the workspace was given beside its commit: dependencies, copied files and submodules.
provided=.git/hive-furniture
if [ ! -f $provided ]; then
    {git} checkout --quiet --force --detach {base} --
    # A workspace that was rebuilt after a crash may hold the files of another revision.
    {git} clean --quiet --force -d
    {git} ls-files -z --others --directory >$provided.new
    {git} ls-files -z --stage | (
        export LC_ALL=C; tr '\0\n' '\n\0' | grep -a ^160000 | cut -f 2- | tr '\0\n' '\n\0'
    ) >>$provided.new
    mv -f $provided.new $provided
fi
{git} checkout --quiet --force --detach {revision} --
cat $provided
printf '/\0'
{git} ls-files -z --others --directory
"""


@dataclass(frozen=True)
class WorkspaceGit:
    """Git in a workspace's own repository, with no more rights than its tests have."""

    workspace: Workspace

    def __str__(self) -> str:
        """Return the shell command that starts this git."""
        root = self.workspace.root
        git = Git.isolated(root, os.environ).using(GIT_DIR=root / ".git", GIT_WORK_TREE=root)
        variables = [f"{name}={value}" for name, value in git.environ.items()]
        options = [word for setting in git.settings for word in ("-c", setting)]
        return shlex.join(["env", "-i", *variables, "git", *options])

    async def __call__(self, *arguments: str, feed: str = "", check: bool = True) -> str:
        command = f"{self} {shlex.join(arguments)}"
        return (await _output(self.workspace, command, feed, check)).removesuffix("\n")

    async def paths(self, command: str, *arguments: str) -> list[str]:
        return (await self(command, "-z", *arguments)).split("\0")[:-1]


async def restore(workspace: Workspace, revision: str) -> None:
    """Check out `revision`, and delete the files that earlier runs created.

    Ignored files are deleted too, since one test can pollute another through them.
    """
    git = WorkspaceGit(workspace)
    script = _CHECK_OUT.format(git=git, base=BASE, revision=shlex.quote(revision))
    names = (await _output(workspace, script)).split("\0")[:-1]
    separator = names.index("/")
    provided = set(map(Path, names[:separator]))
    kept_paths = {parent for path in provided for parent in path.parents} | provided
    for path in map(Path, names[separator + 1 :]):
        is_kept = path in kept_paths or not provided.isdisjoint(path.parents)
        if not is_kept and path.name not in _BUILD_FOLDERS:
            await anyio.to_thread.run_sync(_remove, workspace.root, path)


def _remove(root: Path, path: Path) -> None:
    """Delete `path` under `root`.

    It opens one folder at a time, so that no symlink or forged listing can lead outside `root`.
    """
    if path.is_absolute() or ".." in path.parts:
        return
    with suppress(OSError), ExitStack() as opened:
        folder = None
        for name in (str(root), *path.parent.parts):
            folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            opened.callback(os.close, folder)
        if stat.S_ISDIR(os.lstat(path.name, dir_fd=folder).st_mode):
            shutil.rmtree(path.name, ignore_errors=True, dir_fd=folder)
        else:
            os.unlink(path.name, dir_fd=folder)


async def _output(workspace: Workspace, script: str, feed: str = "", check: bool = True) -> str:
    """Return what the script prints, whole and unmasked."""
    with (
        shared_file(workspace, "input", os.fsencode(feed)) as stdin,
        shared_file(workspace, "output") as output,
    ):
        ran = await workspace.run(f"exec <{stdin.word} >{output.word}\n{script}", _TIMEOUT_SECONDS)
        if ran.timed_out or (check and ran.exit_code != 0):
            cause = "it ran out of time" if ran.timed_out else " ".join(ran.output.split())
            raise WorkspaceError(f"git failed in {workspace.root}: {cause[-400:]}")
        return os.fsdecode(output.data())
