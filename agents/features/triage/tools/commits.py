"""The `list_commits` and `describe_commit` tools, with which bisection reads the history."""

from typing import Annotated

from pydantic import Field

from agents.core.tool import Arguments, Output, WorkspaceTool
from agents.features.triage.ignored_files import named_in
from agents.features.triage.records import Commit, History
from agents.features.triage.tools.revisions import WorkspaceGit
from agents.workspace.git.client import printable
from agents.workspace.workspace import Workspace

MAX_COMMITS = 2048
Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]


class ListArguments(Arguments):
    revision: Hash
    """The newest commit to list."""


class ListCommits(WorkspaceTool[ListArguments]):
    """List a commit and its first parents, newest first."""

    name = "list_commits"
    arguments = ListArguments
    read_only = True

    async def run(self, arguments: ListArguments, workspace: Workspace) -> Output:
        await workspace.prepare()
        git = WorkspaceGit(workspace)
        output = await git("rev-list", "--first-parent", f"-{MAX_COMMITS}", arguments.revision)
        commits = tuple(output.split())
        # The raw commit lists its parents even where a shallow clone hides them.
        header = (await git("cat-file", "commit", commits[-1])).partition("\n\n")[0]
        history = History(commits=commits, whole="\nparent " not in header)
        text = f"{len(commits)} commits, back to {commits[-1]}"
        return Output(text, history.model_dump(mode="json"))


class DescribeArguments(Arguments):
    revision: Hash
    """The commit."""
    paths: tuple[str, ...] = ()
    """Files whose names to look for in the lines that the commit adds."""


class DescribeCommit(WorkspaceTool[DescribeArguments]):
    """Give a commit's subject and parents, and the files that it changes."""

    name = "describe_commit"
    arguments = DescribeArguments
    read_only = True

    async def run(self, arguments: DescribeArguments, workspace: Workspace) -> Output:
        await workspace.prepare()
        git, revision = WorkspaceGit(workspace), arguments.revision
        header = await git("log", "-1", "--format=%P%n%s", revision)
        parents, _, subject = header.partition("\n")
        sides = [*parents.split()[:1], revision]
        files = await git.paths("diff-tree", "-r", "--name-only", "--no-commit-id", *sides)
        commit = Commit(
            subject=workspace.masker.mask(printable(subject))[:100],
            parents=tuple(parents.split()),
            files=tuple(map(printable, files[:1000])),
            mentions=tuple(await _mentions(git, sides, arguments.paths)),
        )
        text = "\n".join([f"{revision} {commit.subject}", *commit.files])
        return Output(text, commit.model_dump(mode="json"))


async def _mentions(git: WorkspaceGit, sides: list[str], paths: tuple[str, ...]) -> list[str]:
    # A folder's name, such as `build` or `data`, is too common a word to mean anything here.
    files = [path for path in paths if not path.endswith("/")]
    if not files:
        return []
    prose = [f":(exclude,glob)**/{name}" for name in (".gitignore", "*.md", "*.rst", "*.txt")]
    patch = await git("diff-tree", "-p", "-U0", *sides, "--", *prose)
    return named_in("\n".join(line for line in patch.split("\n") if line.startswith("+")), files)
