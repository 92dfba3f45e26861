"""Checks out a revision in a workspace, and removes whatever earlier test runs left there.

Tests can rewrite anything in a workspace, including its git configuration. So git runs with the
same rights as the tests, in the sandbox if there is one.
"""

import os
import shlex
import shutil
import stat
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import anyio

from agents.core.tool import ToolError
from agents.features.triage.project.revision import Revision
from agents.features.triage.records.runs import Conditions
from agents.testing.layout import is_prose, is_test_case, is_test_side
from agents.testing.shared_files import shared_file
from agents.workspace.errors import WorkspaceError
from agents.workspace.git.client import Git, terminated
from agents.workspace.git.fetching import NOT_FETCHED
from agents.workspace.history import LACKS_FILES
from agents.workspace.workspace import Workspace

STATE = ".git/hive-triage"
"""The folder in a workspace for what outlasts a run, such as installed packages."""
_TIMEOUT_SECONDS = 600
_BUILD_FOLDERS = ("target", "node_modules")
"""Folders that are kept: their tools detect what is out of date, and a rebuild is slow."""

# Checks out a revision. Then prints the paths to keep, a "/", and all untracked paths. It is one
# script because starting the sandbox costs more than a call to git.
_CHECK_OUT = r"""
set -e
# Only one call comes here at a time, so a lock is from a git that was killed.
rm -f .git/*.lock
mkdir -p {state}
if [ -f {state}/undo ]; then sh {state}/undo || true; rm -f {state}/undo; fi
# What the workspace was given beside its commit: dependencies, copied files and submodules.
given={state}/given
if [ ! -f $given ]; then
    {git} symbolic-ref --quiet --short HEAD >{state}/branch || true
    {git} checkout --quiet --force --detach refs/hive/base --
    {git} ls-files -z --others --directory >$given.new
    {git} ls-files -z --stage | (
        export LC_ALL=C; tr '\0\n' '\n\0' | grep -a ^160000 | cut -f 2- | tr '\0\n' '\n\0'
    ) >>$given.new
    mv -f $given.new $given
fi
# A test may ask for the name of the user's branch.
if read -r branch <{state}/branch; then set -- -B "$branch"; else set -- --detach; fi
{git} checkout --quiet --force "$@" {revision} --
{submodules}
{carry}
cat $given
printf '/\0'
{git} ls-files -z --others --directory
"""
# Adds to the old file the lines that it has gained since a later commit.
_GRAFT = """
if [ -f {file} ] && {git} show {since}:{file} >{state}/before 2>/dev/null; then
    {git} show {today}:{file} >{state}/after
    {git} merge-file --quiet --union {file} {state}/before {state}/after
else
    {git} --literal-pathspecs checkout --quiet {today} -- {file}
fi
"""


async def restore(
    workspace: Workspace, today: str, conditions: Conditions, kept: Sequence[str] = ()
) -> None:
    """Check out the files for a run, and delete those that earlier runs created, except `kept`.

    Ignored files are deleted too, since one test can pollute another through them.
    """
    git, revision = git_command(workspace), conditions.revision or today
    carried, carry = await _carried(workspace, today, conditions), ""
    submodules = await _submodules_at(workspace, revision, today)
    if carried:
        carry = f"xargs -0 {git} --literal-pathspecs checkout --quiet {today} --"
    if conditions.carry and conditions.graft_since:
        file, since = shlex.quote(conditions.carry), conditions.graft_since
        carry += _GRAFT.format(git=git, file=file, since=since, today=today, state=STATE)
    if conditions.revert:
        carried, sides = (
            await _code_of(workspace, conditions.revert),
            f"{conditions.revert} {conditions.revert}^",
        )
        diff = f"xargs -0 {git} --literal-pathspecs diff --binary {sides} --"
        carry = f"{diff} | {git} apply --3way >&2"
    script = _CHECK_OUT.format(
        git=git, revision=revision, submodules=submodules, carry=carry, state=STATE
    )
    try:
        names = (await script_output(workspace, script, terminated(carried, "\0"))).split("\0")[:-1]
    except ToolError as error:
        if conditions.revision or conditions.revert:
            raise
        raise WorkspaceError(f"git failed in {workspace.root}: {error}") from None
    separator = names.index("/")
    given = set(map(Path, [*names[:separator], *kept]))
    kept_paths = {parent for path in given for parent in path.parents} | given
    for path in map(Path, names[separator + 1 :]):
        is_kept = path in kept_paths or not given.isdisjoint(path.parents)
        if not is_kept and path.name not in _BUILD_FOLDERS:
            await anyio.to_thread.run_sync(_remove, workspace.root, path)


async def _submodules_at(workspace: Workspace, revision: str, today: str) -> str:
    """Return the script that gives the submodules a revision's files until the next checkout."""
    if today.startswith(revision):
        return ""
    try:
        script, undo = await workspace.history.submodule_scripts(revision)
    except WorkspaceError as error:
        raise ToolError(LACKS_FILES if NOT_FETCHED in str(error) else str(error)) from None
    return script and f"echo {shlex.quote(undo)} >>{STATE}/undo\n{script} || exit"


async def _carried(workspace: Workspace, today: str, conditions: Conditions) -> list[str]:
    """Return the files to take from today. Other test cases stay, as they may not compile there."""
    if not (file := conditions.carry):
        return []
    support = (path for path in await Revision(workspace, today).files() if is_test_side(path))
    if conditions.graft_since:
        return [path for path in support if Path(path).suffix != Path(file).suffix]
    return [file, *(path for path in support if not is_test_case(path))]


async def _code_of(workspace: Workspace, commit: str) -> list[str]:
    """Return the files that a commit changes, without prose, and without tests if it has code."""
    changed = await workspace.history.git.paths(
        "diff-tree", "-r", "--name-only", f"{commit}^", commit
    )
    changed = [path for path in changed if not is_prose(path)] or changed
    return [path for path in changed if not is_test_side(path)] or changed


def git_command(workspace: Workspace) -> str:
    """Return the shell command for git in a workspace, which ignores the user's configuration."""
    root = workspace.root
    git = Git.isolated(root, os.environ).using(GIT_DIR=root / ".git", GIT_WORK_TREE=root)
    variables = [f"{name}={value}" for name, value in git.environ.items()]
    # The workspace's repository has a filter of its own for LFS.
    settings = tuple(each for each in git.settings if not each.startswith("filter."))
    return shlex.join(["env", "-i", *variables, *replace(git, settings=settings).command()])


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


async def script_output(
    workspace: Workspace, script: str, feed: str = "", *, network: bool = False
) -> str:
    """Return what the script prints, whole and unmasked. Raise `ToolError` if it fails."""
    with (
        shared_file(workspace, "input", os.fsencode(feed)) as stdin,
        shared_file(workspace, "output") as output,
    ):
        script = f"exec <{stdin.word} >{output.word}\n{script}"
        ran = await workspace.run(script, _TIMEOUT_SECONDS, network=network)
        if ran.exit_code != 0:
            cause = "it ran out of time" if ran.timed_out else " ".join(ran.output.split())
            raise ToolError(LACKS_FILES if NOT_FETCHED in cause else cause[-400:])
        return os.fsdecode(output.data())
