"""Finds the ways in which a patch may weaken the tests that check it.

Anything found sends the patch to a person for approval, so a doubtful change is reported.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from posixpath import basename, dirname, splitext

from agents.patches import other_tests, python_tests, runner_config
from agents.patches.blobs import open_blobs
from agents.testing.layout import may_affect_tests, may_be_test_case
from agents.workspace.git.client import Git, printable
from agents.workspace.git.trees import Difference, TreeEntry

_CODE = re.compile(
    r"\.([cm]?[jt]sx?|go|rs|java|kt|scala|groovy|cs|php|swift|c|cc|cpp|h|dart|rb|exs|sh|bats)"
)


async def weakened_tests(
    git: Git, start: str, changes: list[Difference], commands: Sequence[str]
) -> list[str]:
    """Return one line, `path: reason`, for each way in which the changes may weaken a test."""
    recipes = await _recipes(git, start)
    entries = [entry for change in changes for entry in (change.old, change.new)]
    async with open_blobs(git, [*entries, *recipes.values()]) as read:
        command_words = runner_config.CommandWords(
            commands, {path: read(entry) for path, entry in recipes.items()}
        )
        lines = [
            f"{printable(change.old_path)}: {reason}"
            for change in changes
            for reason in _reasons(change, read, command_words)
        ]
    return list(dict.fromkeys(" ".join(line.split()) for line in lines))


async def _recipes(git: Git, start: str) -> dict[str, TreeEntry]:
    """Find the files at the root that say what `make test` or `npm test` runs."""
    listing = (each.split(maxsplit=3) for each in await git.paths("ls-tree", start))
    return {
        path: TreeEntry(mode, name)
        for mode, kind, name, path in listing
        if kind == "blob" and runner_config.is_recipe_file(path)
    }


def _reasons(
    change: Difference, read: Callable[[TreeEntry], str], command_words: runner_config.CommandWords
) -> Iterator[str]:
    old, new = (read(entry).replace("\r\n", "\n") for entry in (change.old, change.new))
    if change.old_path == change.path:
        config_reasons = list(runner_config.changes(change.path, old, new, command_words))
    else:
        config_reasons = [
            *runner_config.changes(change.old_path, old, "", command_words),
            *runner_config.changes(change.path, "", new, command_words),
        ]
    if config_reasons:
        yield from config_reasons
    elif (not change.old.exists or change.old_path != change.path) and command_words.shadows(
        change.path
    ):
        yield f"{printable(change.path)} may be run in place of what a check's command means"
    elif may_affect_tests(change.old_path):
        yield from _test_file_reasons(change, old, new, command_words)
    elif command_words.names(change.old_path) or command_words.names(change.path):
        yield "a check's command names this file, and it was changed"
    elif change.old_path.endswith(".rs"):
        yield from other_tests.changes(*map(other_tests.rust_tests, (old, new)))
    else:
        yield from python_tests.doctest_changes(old, new)


def _test_file_reasons(
    change: Difference, old: str, new: str, command_words: runner_config.CommandWords
) -> Iterator[str]:
    suffix = splitext(change.old_path)[1]
    if not change.new.exists:
        if old.strip():
            yield "the test file was deleted"
        return
    if change.path != change.old_path and not _is_still_run(change, command_words):
        yield f"the test file was renamed to {printable(change.path)}, where it may not be run"
    if change.old.exists and change.old.mode not in (change.new.mode, "100644"):
        yield "the test file's mode or kind was changed"
    if suffix == ".py":
        yield from python_tests.changes(old, new)
    elif _CODE.fullmatch(suffix):
        yield from other_tests.changes(old, new)
    elif change.old.exists and change.old.object != change.new.object:
        has_grown = suffix in (".snap", ".ambr") and other_tests.only_adds_snapshots(old, new)
        if not has_grown:
            yield "a snapshot or the data of a test was changed"


def _is_still_run(change: Difference, command_words: runner_config.CommandWords) -> bool:
    """Whether a runner will still find a renamed test file.

    Runners choose files by their folder, and by how their names begin and end.
    """

    def form(path: str) -> tuple[str, list[str]]:
        marks = r"^test_|^Test|[_.-](?:test|spec)(?=\.)|Tests?(?=\.)|\.\w+$|^[._]"
        return dirname(path), re.findall(marks, basename(path))

    return (
        may_be_test_case(change.path)
        and form(change.old_path) == form(change.path)
        and not command_words.names(change.old_path)
    )
