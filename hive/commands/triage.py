"""`hive triage`: checks what the user says about the failing tests, and writes the summary."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from agents.features.triage.project.discovery import in_folder, project_folder
from agents.features.triage.survey import MAX_TESTS, UNKNOWN_TEST
from agents.testing.errors import shortened
from agents.testing.runners.junit import read_junit
from agents.testing.runners.runner import Results
from agents.workspace.git.client import Git
from hive.sessions.project import Project
from hive.sessions.results import Report
from store.errors import InputError
from store.events.session import TriageScope

MAX_REPORT_BYTES = 100 << 20


async def scope(
    project: Project,
    tests: Sequence[str],
    good: str | None,
    junit: Path | str | None,
    *,
    install: bool,
) -> TriageScope:
    """Return what to explain, or raise `InputError` for a bad revision or report."""
    if not all(test.strip() for test in tests):
        raise InputError("A test's name cannot be empty.")
    return TriageScope(
        tests=tuple(_from_root(test.strip(), project) for test in tests),
        reported=None if junit is None else _failures_in(project.folder / junit),
        good=None if good is None else await _ancestor(project, good),
        install=install,
    )


def _from_root(test: str, project: Project) -> str:
    """If a test's name starts with a path, make that start at the repository's root."""
    path, colons, rest = test.partition("::")
    file, root = Path(os.path.normpath(project.folder / path)), project.checkout.root
    if len(path.encode()) < 250 and file.exists() and file.is_relative_to(root) and file != root:
        return f"{file.relative_to(root)}{colons}{rest}"
    return test


def _failures_in(file: Path) -> dict[str, str]:
    results = Results()
    try:
        if file.stat().st_size > MAX_REPORT_BYTES:
            raise ValueError(f"it has more than {MAX_REPORT_BYTES >> 20} MB")
        read_junit(file.read_bytes(), results)
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{file} is not a JUnit report: {error}.") from None
    failed = [(test, shortened(each.error)) for test, each in results.ran.items() if each]
    return dict(failed[:MAX_TESTS])


async def _ancestor(project: Project, revision: str) -> str:
    git = Git.as_user(project.checkout.root, os.environ)
    name = f"{revision}^{{commit}}"
    commit = await git("rev-parse", "--quiet", "--verify", "--end-of-options", name, check=False)
    is_shallow = await git("rev-parse", "--is-shallow-repository") == "true"
    remedy = " This clone is shallow, so try `git fetch --unshallow`." * is_shallow
    if not re.fullmatch("[0-9a-f]+", commit):
        raise InputError(f"--good {revision!r} names no commit here.{remedy}")
    # For a branch that has moved on, the good commit is the one at which it parted from HEAD.
    if not (common := await git("merge-base", commit, "HEAD", check=False)):
        raise InputError(f"--good {revision!r} shares no history with HEAD.{remedy}")
    return common


def from_users_folder(command: str, project: Project) -> str:
    """Return a typed test command so that it runs in the project that the user is in.

    It stays at the root if it changes folder itself, or names a path that only the root has.
    """
    root = project.checkout.root
    folder = project_folder(root, project.start_folder)
    words = [word.strip("'\"").partition("::")[0] for word in command.split() if len(word) < 250]
    is_for_root = any((root / x).exists() and not (root / folder / x).exists() for x in words)
    return command if is_for_root or "cd" in words or not words else in_folder(folder, command)


def check_tests_exist(report: Report) -> None:
    """Raise `InputError` if a triage ended because the user named a test that there is not."""
    if report["status"] == "failed" and report["reason"].startswith(UNKNOWN_TEST):
        raise InputError(report["reason"])


def check_writable(file: Path) -> None:
    if file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
        raise InputError(f"The summary cannot be written to {shlex.quote(str(file))}.")


def write_summary(file: Path, report: Report) -> None:
    """Write a report. GitHub's summary file is added to, since the step may have written to it."""
    mode = "a" if str(file) == os.environ.get("GITHUB_STEP_SUMMARY") else "w"
    with file.open(mode, encoding="utf-8") as summary:
        summary.write(f"{report['report']}\n")
