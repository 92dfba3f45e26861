"""Measure the tokens that one bee sends over 300 turns, with the context features on and off.

    python -m tests.benchmarks.context_tokens

The real `hive run` works on a copy of the installed `_pytest`, with no judge. A scripted model
makes the same seeded calls each time, and counts four characters as a token.
"""

import json
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from random import Random
from unittest import mock

from agents.llm.models import Models
from store.events.bee import ToolCall, TurnCompleted, Usage
from store.events.event import QUEEN
from store.projections.request import AssistantMessage
from tests.benchmarks.context_folding import for_pytest, log_of
from tests.conftest import SCRIPTED
from tests.support.cli import Hive
from tests.support.repository import make_repository, write

TURNS = 300
SETTINGS = {
    "Off": "fold = false",
    "Folding alone": "",
    "All, window of 200,000": "window = 200_000",
    "All, window of 32,000": "window = 32_000",
}
WORDS = ("fixture", "collect", "traceback", "warning", "capture", "marker", "report", "plugin")
ENVIRON = SCRIPTED | {
    "OPENAI_BASE_URL": "http://model.invalid/v1",
    "HIVE_DIAGNOSTICS": "off",
    **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@example.invalid" for who in ("AUTHOR", "COMMITTER")},
}


def calls_in(paths):
    """Six in ten are reads among 20 files, three are searches, and one prints a failing log."""
    random = Random(0)
    at_hand = random.sample(paths, 20)
    for turn in range(TURNS - 1):
        tool = random.choices(["read", "grep", "shell"], [6, 3, 1])[0]
        arguments = {
            "read": {"path": random.choice(at_hand), "limit": random.choice([60, 200, 400])},
            "grep": {"pattern": f"def .*{random.choice(WORDS)}", "path": "library"},
            "shell": {"command": f"cat failing.log # turn {turn}"},
        }
        yield ToolCall(id=f"call_{turn}", tool=tool, arguments=arguments[tool])


class Model:
    def __init__(self, files):
        self.sizes = []
        self.edited = 0
        """How many requests did not start with the whole of the one before."""
        self._calls = calls_in([name for name in files if name.startswith("library/")])
        self._last = []

    async def complete(self, request, preview, meter):
        if request.actor == QUEEN:
            return TurnCompleted(text="A report.")
        self.sizes.append(characters_in(request) // 4)
        self.edited += request.messages[: len(self._last)] != self._last
        self._last = list(request.messages)
        call, usage = next(self._calls, None), Usage(input=self.sizes[-1], output=20)
        return TurnCompleted(calls=[call] if call else [], usage=usage)


def characters_in(request):
    fixed = len(request.system) + sum(len(tool.model_dump_json()) for tool in request.tools)
    replies = (each for each in request.messages if isinstance(each, AssistantMessage))
    calls = sum(len(json.dumps(call.arguments)) for each in replies for call in each.calls)
    return fixed + calls + sum(len(each.text) for each in request.messages)


def run(settings, files):
    model = Model(files)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        write(home, {"config/hive/config.toml": f"[context]\n{settings}"})
        own = {f"XDG_{kind}_HOME": str(home / kind.lower()) for kind in ("CONFIG", "DATA", "CACHE")}
        with (
            mock.patch.dict("os.environ", ENVIRON | own | {"HOME": folder}),
            mock.patch.object(Models, "complete", model.complete),
        ):
            hive = Hive(make_repository(home / "repository", files))
            hive("run", "Explain it.", "--bee", "all", "--max-tokens", 10**9)
    if len(model.sizes) != TURNS:
        raise RuntimeError(f"the bee took {len(model.sizes)} turns")
    return model.sizes, model.edited


def main():
    library = sorted(Path(find_spec("_pytest").origin).parent.glob("*.py"))
    files = {f"library/{file.name}": file.read_text() for file in library}
    files["failing.log"] = log_of([sys.executable, "-m", "pytest"], for_pytest("total", 5))
    print("| Features | Tokens sent | Of off | Largest request | Requests that edit the past |")
    print("|---|---|---|---|---|")
    off = None
    for name, settings in SETTINGS.items():
        sizes, edited = run(settings, files)
        off = off or sum(sizes)
        print(f"| {name} | {sum(sizes):,} | {sum(sizes) / off:.0%} | {max(sizes):,} | {edited} |")


if __name__ == "__main__":
    main()
