"""The `list_commits` and `describe_commit` tools, with which bisection reads the history."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from agents.core.tool import Arguments, Output
from agents.features.triage.records.facts import Commit, History
from agents.features.triage.records.runs import Hash
from agents.features.triage.tools.scratch import ScratchTool
from agents.testing.layout import is_prose, is_test_side
from agents.workspace.git.client import Git, printable
from agents.workspace.git.snapshot import UNCOMMITTED
from agents.workspace.workspace import Workspace

MAX_COMMITS = 20_000
MAX_WEIGHED = 500
"""How many of the newest commits are weighed by the files that they change."""
MAX_EXCERPT_LINES = 16
_MAX_DIFF_CHARACTERS = 2_000_000


class CommitArguments(Arguments):
    revision: Hash
    test: str = ""
    """A word of the test's name."""
    test_file: str = ""
    files: tuple[str, ...] = ()
    """The files in the failure's traceback."""


class ListArguments(CommitArguments):
    good: Hash | None = None
    """A commit at which the test passed."""


class ListCommits(ScratchTool[ListArguments]):
    """List a commit and its first parents, newest first, with how much each may matter."""

    name = "list_commits"
    arguments = ListArguments
    comes_with = "run_tests"

    async def run(self, arguments: ListArguments, workspace: Workspace) -> Output:
        git, walk = workspace.checkpoint_git, ("--first-parent", arguments.revision)
        short = ("--abbrev-commit", "--abbrev=12", f"-{MAX_COMMITS}")
        commits = (await git("rev-list", *short, *walk)).split()
        # The raw commit lists its parents even where a shallow clone hides them.
        header = (await git("cat-file", "commit", commits[-1])).partition("\n\n")[0]
        is_cut = "\nparent " in header
        newer = arguments.good and await git("rev-list", "--count", *walk, f"^{arguments.good}")
        await workspace.history.fetch_trees(f"-{MAX_WEIGHED + 1}", *walk)
        history = History(
            commits=tuple(commits),
            weights=tuple(await _weights(git, arguments)),
            good=int(newer) if newer and int(newer) < len(commits) else None,
            end="root" if not is_cut else "limit" if len(commits) == MAX_COMMITS else "shallow",
        )
        text = f"{len(commits)} commits, back to {commits[-1]}"
        return Output(text, history.model_dump(mode="json"))


async def _weights(git: Git, arguments: CommitArguments) -> list[int]:
    log = ("log", "--first-parent", "-m", "--no-renames", "--format=%x01%H", arguments.revision)
    listing = await git(*log, f"-{MAX_WEIGHED}", "--name-only", "-z", check=False)
    entries = [re.split("[\0\n]+", entry.strip("\0\n")) for entry in listing.split("\x01")[1:]]
    naming = ""
    if arguments.test and arguments.test_file:
        oldest = [f"^{entries[-1][0]}"] if len(entries) == MAX_WEIGHED else []
        search = (f"-S{arguments.test}", "-s", *oldest, "--", f":(literal){arguments.test_file}")
        naming = await git(*log, *search, check=False)
    subject = re.sub(r"^test_?|[._-]?(test|spec)$", "", PurePosixPath(arguments.test_file).stem)
    if entries and arguments.test_file in entries[0]:
        naming += entries[0][0]  # A test that has only just changed is the likeliest reason.
    return [
        150
        if commit in naming
        else max((_weight(path, arguments, subject) for path in paths), default=1)
        for commit, *paths in entries
    ]


def _weight(path: str, arguments: CommitArguments, subject: str) -> int:
    if is_test_side(path):
        return 40 if path == arguments.test_file else 3
    if path in arguments.files or PurePosixPath(path).stem.lstrip("_") == subject:
        return 40
    return 1 if is_prose(path) else 10


class DescribeArguments(CommitArguments):
    words: str = ""
    """The failure's text, by which to choose the lines to show."""


class DescribeCommit(ScratchTool[DescribeArguments]):
    """Give a commit's author, date, subject and files, and the lines closest to a failure."""

    name = "describe_commit"
    arguments = DescribeArguments
    comes_with = "run_tests"

    async def run(self, arguments: DescribeArguments, workspace: Workspace) -> Output:
        git = workspace.history.git
        header = await git("log", "-1", "--format=%H%n%P%n%as%n%cs%n%an%n%s", arguments.revision)
        name, parents, date, landed, author, subject = printable(header).split("\n", 5)
        sides = ("--root", "-r", "--no-commit-id", *parents.split()[:1], name)
        files = (await git("diff-tree", "-z", "--name-only", *sides, check=False)).split("\0")[:-1]
        if subject == UNCOMMITTED:
            files += await workspace.history.edited_in_submodules(name)
        diff = await git("diff-tree", "-p", "-M", "-U2", *sides, check=False)
        masked = workspace.masker.mask(printable(diff[:_MAX_DIFF_CHARACTERS]))
        commit = Commit(
            hash=name,
            subject=workspace.masker.mask(subject)[:100],
            author=author[:100],
            date=date,
            landed=landed,
            parents=tuple(parents.split()),
            files=tuple(map(printable, files[:100])),
            changes_tests=any(is_test_side(each) or each == arguments.test_file for each in files),
            changes_code=any(not (is_test_side(each) or is_prose(each)) for each in files),
            excerpt=_closest_hunk(masked, arguments),
        )
        text = "\n".join([f"{name} {commit.subject}", *commit.files])
        return Output(text, commit.model_dump(mode="json"))


def _closest_hunk(diff: str, arguments: DescribeArguments) -> str:
    """Return the hunk that shares the most words with the failure, preferring code to tests."""
    wanted = _words(f"{arguments.test} {arguments.words}")
    best: tuple[tuple[bool, bool, float], str, list[str]] | None = None
    for section in re.split(r"^diff --git .* b/", diff, flags=re.M)[1:]:
        path = section.partition("\n")[0]
        for hunk in re.split(r"^(?=@@ )", section, flags=re.M)[1:]:
            lines = hunk.rstrip("\n").split("\n")
            changed = "\n".join(line for line in lines if line.startswith(("+", "-")))
            score = 2 * len(wanted & _words(changed)) + len(wanted & _words(f"{path} {hunk}"))
            score += 6 * (path in arguments.files and not is_test_side(path))
            is_wanted = not is_test_side(path) if arguments.words else path == arguments.test_file
            rank = (not is_prose(path), is_wanted, score / (1 + len(lines) / 200))
            if best is None or rank > best[0]:
                best = rank, path, lines
    return _excerpt(best[1], best[2], wanted) if best else ""


def _excerpt(path: str, lines: Sequence[str], wanted: set[str]) -> str:
    heading, *body = (line.rstrip()[:160] for line in lines)
    scores = [line.startswith(("+", "-")) * (1 + 2 * len(wanted & _words(line))) for line in body]
    centre = scores.index(max(scores))
    start = max(0, min(centre - MAX_EXCERPT_LINES // 3, len(body) - MAX_EXCERPT_LINES))
    return "\n".join([f"--- {path}", heading, *body[start : start + MAX_EXCERPT_LINES]])


def _words(text: str) -> set[str]:
    common = {"test", "self", "assert", "error", "file", "line", "return", "import", "from", "none"}
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]{4,}|\w{4,}", text)} - common
