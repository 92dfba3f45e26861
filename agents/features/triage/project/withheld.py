"""Finds the user's variables and files that a failing test may use, and that hive keeps from it.

A test can fail without a word about them, as when it falls back on a default. So the code that the
test imports is searched too.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from agents.features.triage.project.needs import Sight, kept_variables
from agents.features.triage.project.revision import Revision
from agents.workspace.access import MAX_NEEDS, paths_in_text, reads_variable

_MAX_IMPORTED = 300
_WITH_IMPORTS = (".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_SCRIPTS = (".sh", ".bash", ".mk", "")
_OTHER_CODE = (".go", ".rs", ".java", ".kt", ".rb", ".php", ".c", ".cc", ".cpp", ".cs", ".ex")
_IMPORT = re.compile(
    r"(?m)^.*\b(?:import|require|from)\b(?:[^(\n]*\([^)]*|.*)|\w\S{0,100}\.(?:py|js|sh)\b"
)
_LOADED_BY_RUNNER = re.compile(r"conftest|settings|(jest|vitest|vite)\.(config|setup)|setupTests")
_HOME = r"""expanduser|[Hh]ome_?([Dd]ir)?\(|user\.home|HOME|~/|XDG_|user_(config|data)|ConfigDir"""
_LITERAL = re.compile(r"""["'`]([^"'`\n]{1,200})["'`]""")
_IN_HOME = ("~", "~/.config", "~/.local/share", "~/.cache", "~/Library/Application Support")


async def withheld_from(sight: Sight, test_file: str) -> tuple[str, ...]:
    """Return the needs of a failure: variables, and paths outside the checkout."""
    workspace = sight.today.workspace
    access = workspace.access
    variables = await access.read_by_project(workspace.checkpoint_git, sight.today.commit)
    code = f"{sight.files}\n{await _other_code(sight.today, test_file, variables)}"
    names = [
        *access.withheld_in("", sight.failure.error),
        *(name for name in kept_variables(sight) if name in access.withheld()),
        *(name for name in access.withheld() if reads_variable(name, sight.source)),
        *(name for name in variables if reads_variable(name, code)),
    ]
    paths = [
        *paths_in_text("", sight.failure.error, failed=True, home=access.home),
        *paths_in_text("", sight.text, failed=False, home=access.home),
        *_named_in(code),
        *(value for name, value in access.variables().items() if name in code),
    ]
    outside = (each for each in paths if each.startswith(("/", "~/")))
    hidden = await workspace.surroundings.hidden_among(outside)
    needs = dict.fromkeys([*names, *(each for each in hidden if not each.startswith("./"))])
    return tuple(needs)[:MAX_NEEDS]


def _named_in(code: str) -> Iterator[str]:
    """Yield the paths that code spells out, or joins to the home folder."""
    yield from (each for each in _LITERAL.findall(code) if each.count("/") > 1)
    for found in re.finditer(rf"(?:{_HOME}).*(?:\n.*)?", code):
        for text in (found[0], found[0].partition("\n")[0]):
            rest = re.findall(r"(?:~|HOME\}?\"?|\})/([\w./-]+)", text)
            parts = [each.lstrip("~/") for each in _LITERAL.findall(text) if "HOME" not in each]
            names = filter(None, [*rest, "/".join(parts)])
            yield from (f"{top}/{name}" for name in names for top in _IN_HOME)


async def _other_code(today: Revision, test_file: str, variables: list[str]) -> str:
    """Return the text of the files that use a variable or the home folder, and that a test runs."""
    users = await today.files_matching("|".join([_HOME, *variables]))
    suffix = PurePosixPath(test_file).suffix
    kinds = (*_WITH_IMPORTS, *_OTHER_CODE, *_SCRIPTS) if suffix in _SCRIPTS else (suffix,)
    if suffix in _WITH_IMPORTS:
        imported = await _imported_by(today, test_file) if users else set()
        users = [each for each in users if each in imported]
    else:
        users = [each for each in users if PurePosixPath(each).suffix in kinds]
    return "\n".join([await today.text(path) for path in users[:_MAX_IMPORTED]])


async def _imported_by(today: Revision, test_file: str) -> set[str]:
    """Return the files that a test may load, going by the names in import statements."""
    by_name: dict[str, list[str]] = {}
    for file in map(PurePosixPath, await today.files()):
        if file.suffix in (*_WITH_IMPORTS, ".sh"):
            name = file.parent.name if file.stem in ("__init__", "index") else file.stem
            by_name.setdefault(name, []).append(str(file))
    first = (path for name in by_name if _LOADED_BY_RUNNER.match(name) for path in by_name[name])
    waiting = [test_file, *first, *by_name.get("", ())]
    reached = set(waiting)
    while waiting:
        if len(reached) > _MAX_IMPORTED:
            return {path for paths in by_name.values() for path in paths}
        statements = " ".join(_IMPORT.findall(await today.text(waiting.pop())))
        names = {*re.findall(r"[\w-]+", statements), *re.findall(r"[\w.-]+", statements)}
        new = {path for name in names for path in by_name.get(name, ())} - reached
        waiting += new
        reached |= new
    return reached
