"""Reads a failure, with the code around it, for signs of a cause outside the code."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import takewhile
from pathlib import PurePosixPath

from agents.features.triage.project import needs
from agents.features.triage.project.interpreters import STANDARD_MODULES
from agents.features.triage.project.revision import Revision
from agents.features.triage.project.withheld import withheld_from
from agents.features.triage.records.facts import Clues
from agents.testing.errors import Failure
from agents.testing.layout import is_test_side
from agents.testing.runners.opaque import name_in_source
from agents.testing.runners.runner import Runner
from store.events.patch import WHOLE_COMMAND

MAX_FILES = 8
MAX_DATES = 6
_MAX_TEST_LINES = 60
_MAX_SOURCE_LENGTH = 3000

_FRAME = re.compile(r"""(?<![\w./@-])([\w./@+-]+\.\w{1,6})(?:", line |:)(\d+)""")
_MODULE_IN_ERROR = re.compile(r"(?:No module named|module|name '\w+' from) '(\w+)")
_SIGNS = {
    "interpreter": r"[Ii]n Python \d\.\d+|utcnow|utcfromtimestamp|for \|: 'type'"
    r"|attribute 'assert(Equals|_|\w+Regexp|RegexpMatches|DictContainsSubset)'"
    r"|'type' object is not subscriptable|ERR_OSSL|\[DEP\d+\]",
    "dependency": r"ImportError|ModuleNotFoundError|AttributeError|Deprecat|RemovedIn|FutureWarning"
    r"|unexpected keyword|positional argument|Cannot find (module|package)|ERR_REQUIRE_ESM"
    r"|is not a (function|constructor)|ERR_PACKAGE_PATH|does not provide an export",
    "settings": r"\b\d\d?:\d\d\b|\bUTC\b|\bGMT\b|tzinfo|[Tt]ime ?zone"
    r"|Unicode(En|De)codeError|locale",
    "repeat": r"(?i)timed? ?out|\brandom|flaky|data race|deadlock",
}
_READS_THE_CLOCK = re.compile(
    r"\.(today|now|utcnow|Now)\(|time\.time\(|new Date\(\)|\bdate \+|(?i:expir|not yet valid)"
)
_DATE = re.compile(r"\b((?:19|20)\d\d)(?:(?:-|, ?)(\d\d?)(?:-|, ?)(\d\d?))?(?!\d)")


@dataclass(frozen=True)
class ClueFinder:
    """Finds the clues to the failures of one suite."""

    today: Revision
    runner: Runner
    has_network: bool

    async def clues(self, test: str, failure: Failure) -> Clues:
        text = f"{failure.detail}\n{failure.error}"
        frames = await self._frames(text)
        test_file = await self._test_file(test, failure, frames)
        source = await self._source(test, test_file, frames)
        files = tuple(dict.fromkeys(path for path, _ in reversed(frames)))[:MAX_FILES]
        around = "\n".join([await self.today.text(path) for path in {test_file, *files}])
        sight = needs.Sight(self.today, self._folder, failure, source, around)
        variables, is_named = await needs.unset_variables(sight)
        missing = await needs.missing_file(sight)
        address = await needs.address(sight, has_network=self.has_network)
        slips = [name for name in variables if await needs.replaced_another(self.today, name)]
        wanted = {
            "service": address and not await self._is_a_slip(address.port),
            "variable": is_named and not slips,
            "file": missing and not (missing.was_moved or await self._is_a_slip(missing.path)),
        }
        return Clues(
            test_file=test_file,
            source=source[:_MAX_SOURCE_LENGTH],
            files=files,
            variables={name: variables[name] for name in variables if name not in slips},
            missing=missing,
            address=address,
            withheld=await withheld_from(sight, test_file),
            blocked=await needs.blocked(sight, missing),
            dates=tuple(dict.fromkeys(_dates(f"{failure.error}\n{source}")))[:MAX_DATES],
            points_to=(*(name for name in wanted if wanted[name]), *_signs(failure.error, source)),
        )

    async def _is_a_slip(self, name: str | int | None) -> bool:
        return bool(name) and await needs.replaced_another(self.today, str(name))

    @property
    def _folder(self) -> str:
        return os.path.relpath(self.runner.folder, self.today.workspace.root)

    async def _tracked(self, name: str) -> str:
        """Return the tracked file that a traceback means by `name`, or an empty string."""
        files = await self.today.files()
        for path in (os.path.normpath(PurePosixPath(self._folder, name)), os.path.normpath(name)):
            if path in files:
                return path
        endings = [] if "/" in name else [path for path in files if path.endswith(f"/{name}")]
        return endings[0] if len(endings) == 1 else ""

    async def _frames(self, text: str) -> list[tuple[str, int]]:
        """Return the project's files and lines in a traceback, the innermost last."""
        named = list(dict.fromkeys(_FRAME.findall(text.replace("file://", ""))))[:100]
        frames = [(path, int(line)) for name, line in named if (path := await self._tracked(name))]
        return frames if "most recent call last" in text or ": in " in text else frames[::-1]

    async def _test_file(self, test: str, failure: Failure, frames: list[tuple[str, int]]) -> str:
        if test == WHOLE_COMMAND:
            return next((path for path, _ in frames if is_test_side(path)), "")
        for name in filter(None, (self.runner.file_of(test), failure.file)):
            if path := await self._tracked(name):
                return path
        found = await self.today.files_with([word]) if (word := name_in_source(test)) else []
        in_frames = [path for path, _ in frames if path in found]
        return next(iter(in_frames or [*filter(is_test_side, found)]), "")

    async def _source(self, test: str, test_file: str, frames: list[tuple[str, int]]) -> str:
        """Return the test's own lines, and those around each frame."""
        parts = [_body(await self.today.text(test_file), test)]
        for path, line in frames[-MAX_FILES:]:
            parts += (await self.today.text(path)).split("\n")[max(0, line - 4) : line + 1]
        return "\n".join(parts)


def _body(source: str, test: str) -> str:
    """Return the line that defines a test, and the more indented ones that follow."""
    title = test.rpartition(" > ")[2].rpartition("::")[2]
    name = title if title in source else name_in_source(test)
    if not (found := name and re.search(rf"^( *|\t*)\S.*{re.escape(name)}\b.*\n", source, re.M)):
        return ""
    rest = source[found.end() :].split("\n")[:_MAX_TEST_LINES]
    inside = takewhile(lambda line: not line[: len(found[1]) + 1].strip(), rest)
    return found[0] + "\n".join(inside)


def _signs(error: str, source: str) -> Iterator[str]:
    """Yield the experiments that an error's words call for."""
    module = _MODULE_IN_ERROR.search(error)
    if module and module[1] in STANDARD_MODULES:
        yield "interpreter"
    if _READS_THE_CLOCK.search(f"{error}\n{source}") or str(datetime.now(UTC).year) in error:
        yield "clock"
    for name, pattern in _SIGNS.items():
        # Later lines compare values, which can show a time but not what raised the error.
        if re.search(pattern, error if name == "settings" else error.partition("\n")[0]):
            yield name
    if _differs_only_in_order(error):
        yield "settings"


def _differs_only_in_order(error: str) -> bool:
    """Whether an assertion's two sides have the same items, as when a set's order changes."""
    sides = re.split(r" [=!]= ", error.partition("\n")[0].rpartition("assert ")[2])
    items = [re.findall(r"\w+", side.rpartition("differ: ")[2]) for side in sides]
    return len(items) == 2 and items[0] != items[1] and Counter(items[0]) == Counter(items[1])


def _dates(text: str) -> Iterator[str]:
    """Yield the dates in a text other than today's, each with the day before it."""
    today = datetime.now(UTC).date()
    for year, month, day in _DATE.findall(text):
        try:
            found = date(int(year), int(month or 6), int(day or 15))
        except ValueError:
            continue
        is_now = abs((found - today).days) <= 1 or (not month and found.year == today.year)
        if not is_now and found.year > 1971:
            yield found.isoformat()
            yield (found - timedelta(days=2 if month else 365)).isoformat()
