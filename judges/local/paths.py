"""Features for `swarm.patch`, from a file's path, line counts and ties to the other files."""

import math
import re
from pathlib import PurePosixPath

from judges.core.similarity import words
from judges.points.swarm_patch import FileTies, PatchFile, PatchState

_KINDS = {
    "leftover": r"\.(bak|orig|rej|old|tmp|temp|sw[op]|log|out|pyc|pid|dump|prof|pprof|stackdump"
    r"|hprof|heapsnapshot|har|pcap|sqlite3?|db|rdb|patch|diff|save|o|so|class|zip|gz)$|~$"
    r"|\.ds_store|thumbs\.db|(^|/)(core(\.\d+)?|__pycache__|node_modules|coverage|\.coverage)(/|$)",
    "scratch": r"(^|[/_. -])(scratch|tmp|temp|debug|dbg|repro|try|probe|wip|copy|old|backup|foo"
    r"|untitled|playground|experiment|notes|todo|output|results?|quick|poke|final)\d*([/_. -]|$)",
    "editor": r"(^|/)\.(vscode|idea|vs|history)/|(^|/)\.env(\.local)?$|\.local(\.|$)",
    "style": r"prettier|eslint|editorconfig|rubocop|clang-format|rustfmt|golangci|flake8|ruff"
    r"|stylelint|pre-commit|gitignore|gitattributes",
    "pipeline": r"(^|/)\.(github|gitlab|circleci)|jenkinsfile|dockerfile|compose\.ya?ml|makefile",
    "changelog": r"change(log|s)|(^|/)(news|history|release.?notes)",
    "lock": r"\.lock(file|b)?$|[-.]lock\.|go\.sum$|\.resolved$",
    "manifest": r"(^|/)(package\.json|pyproject\.toml|cargo\.toml|go\.mod|gemfile|composer\.json"
    r"|pom\.xml|mix\.exs|pubspec\.yaml|podfile|package\.swift|requirements[^/]*|build\.gradle.*)$"
    r"|\.csproj$",
    "test": r"(^|[/_.-])(tests?|specs?|e2e)([/_.-]|$)|tests?\.\w+$",
    "fixture": r"snap|golden|fixture|testdata",
    "migration": r"migrat|schema",
    "doc": r"\.(md|mdx|rst|adoc)$|(^|/)docs?/",
    "readme": r"readme",
    "top level": r"^[^/]*$",
}
KINDS = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in _KINDS.items()}
TIED = 0.15
"""The likeness of two files' changed lines that is seldom reached by chance."""
STOP_WORDS = words("test tests spec src lib app main index the and for with")
DEPENDENCIES = re.compile(r"\b(upgrad|bump|dependenc|version|pin|librar|packag|crate|gem\b)", re.I)


def path_features(state: PatchState) -> list[float]:
    """Return the file's kind, how its name matches the task and other files, and its size."""
    file = next((f for f in state.files if f.path == state.path), PatchFile(path=state.path))
    others = [other.path for other in state.files if other is not file]
    kind = {name: bool(pattern.search(file.path)) for name, pattern in KINDS.items()}
    task, name = _keywords(state.task), _name(file.path)
    asked_for = [other for other in others if _name(other) & task]
    folder = PurePosixPath(file.path).parent
    named = bool(name & task)
    twinned = any(name & _name(other) for other in others)
    facts = [
        *kind.values(),
        named,
        bool(_keywords(str(folder)) & task),
        bool(asked_for) and not named,
        twinned,
        any(name & _name(other) for other in asked_for),
        any(PurePosixPath(other).parent == folder for other in others),
        kind["test"] and (named or twinned),
        kind["doc"] and (named or twinned),
        kind["lock"] and any(KINDS["manifest"].search(other) for other in others),
        (kind["lock"] or kind["manifest"]) and bool(DEPENDENCIES.search(state.task)),
        file.removed == 0,
        file.added == 0,
        # Reformatting rewrites about as many lines as it removes.
        file.removed > 10 and abs(file.added - file.removed) <= 0.15 * file.removed,
        file.added == file.removed,
    ]
    sizes = [math.log1p(min(lines, 5000)) / 6 for lines in (file.added, file.removed)]
    return [*(fact / 2 for fact in facts), len(name & task) / max(len(name), 1), *sizes]


def tie_features(state: PatchState) -> list[float]:
    """Return the file's ties, each relative to its usual value in real commits.

    They are all zero where they are uninformative: having no ties counts against a file only beside
    two or more other files that are not junk.
    """
    ties = state.ties or FileTies()
    measured = [
        (ties.imports > 0, 0.32),
        (math.log1p(ties.commits) / 3, 0.96),
        (ties.commits == 0, 0.07),
        (math.log1p(ties.shared_commits) / 2, 0.92),
        (min(ties.shared_commits / (ties.commits + 2), 1) * 3, 0.91),
        (ties.likeness * 3, 0.6),
        (min(ties.likeness, TIED) * 15, 1.55),
        (ties.new_names > 0, 0.34),
        (min(ties.new_names, 5) / 3, 0.29),
    ]
    others = sum(file.path != state.path and not _is_junk(file.path) for file in state.files)
    # Where two files have nothing in common, that does not say which of them is the stray.
    is_informative = state.ties is not None and (
        others > 1 or ties.likeness >= TIED or ties.new_names > 0
    )
    return [is_informative * (value - usual) / 2 for value, usual in measured]


def _is_junk(path: str) -> bool:
    return any(KINDS[kind].search(path) for kind in ("leftover", "scratch", "editor"))


def _name(path: str) -> set[str]:
    return _keywords(PurePosixPath(path).stem)


def _keywords(text: str) -> set[str]:
    # Cut to five letters, so that `validator` matches `validation`.
    return {word[:5] for word in words(text) - STOP_WORDS if len(word) > 2}
