"""Sessions that were recorded under today's `DECISIONS_VERSION`, and the program that renews them.

`make recordings` runs the tests, and keeps a small set of their sessions that between them show
every kind of event, tool, notice and verdict that occurred.
"""

import io
import lzma
import sys
import tempfile
from contextlib import asynccontextmanager
from itertools import pairwise
from pathlib import Path

import anyio

from hive.commands.replay import replay
from hive.runtime.epochs import DECISIONS_VERSION
from store.errors import HiveError
from store.events.session import EpochOpened
from store.log.exports import Export, export_lines
from store.log.log import open_log

FILE = Path(__file__).with_name("recordings.jsonl.xz")
MAX_EVENTS = 400
KINDS = (
    "tool",
    "kind",
    "point",
    "outcome",
    "status",
    "purpose",
    "phase",
    "verdict",
    "mode",
    "stop",
)


@asynccontextmanager
async def log_of(*exports):
    with tempfile.TemporaryDirectory() as folder:
        async with open_log(Path(folder, "log.sqlite")) as log:
            for export in exports:
                await Export(io.BytesIO(export)).add_to(log)
            yield log


async def unpack(store):
    """Import the recordings into a new store."""
    async with open_log(store) as log:
        await Export(io.BytesIO(lzma.decompress(FILE.read_bytes()))).add_to(log)


async def replays(log):
    """Yield each session's replay, with the versions of its epochs under `decisions`."""
    types = [each.type for each in EpochOpened.__subclasses__()]
    for id in await log.lengths():
        epochs = [each async for each in log.events(id, types=types)]
        yield {**await replay(log, id), "decisions": _versions(epochs)}


async def replay_all(store):
    async with open_log(Path(store)) as log:
        return [each async for each in replays(log)]


def _versions(events):
    return sorted({each.data.decisions for each in events if isinstance(each.data, EpochOpened)})


async def _export(log, sessions):
    return "".join([f"{line}\n" async for line in export_lines(log, sessions)]).encode()


def _shown_by(events):
    shown = {(a.data.type, b.data.type) for a, b in pairwise(events) if b.cause == a.seq}
    for event in events:
        shown.add((event.data.type, *(str(getattr(event.data, each, "")) for each in KINDS)))
        shown.add((getattr(event.data, "point", ""), getattr(event.data, "decision", None) is True))
    return shown


async def _candidates(store):
    """Yield a store's sessions that replay, and that name no folder of this machine."""
    folders = {Path.home(), Path.cwd(), Path(sys.prefix), Path(sys.base_prefix)} - {Path("/usr")}
    private = [bytes(each) for each in folders if not each.is_relative_to(tempfile.gettempdir())]
    async with open_log(store) as log:
        for id, length in (await log.lengths()).items():
            if length <= MAX_EVENTS and (await replay(log, id))["identical"]:
                events, export = [x async for x in log.events(id)], await _export(log, [id])
                is_public = not any(each + b"/" in export for each in private)
                if is_public and _versions(events) == [DECISIONS_VERSION]:
                    yield _shown_by(events), export


async def renew(folder):
    async with log_of(*([lzma.decompress(FILE.read_bytes())] if FILE.exists() else [])) as log:
        earlier = [each async for each in replays(log)]
    if any(x["decisions"] == [DECISIONS_VERSION] and not x["identical"] for x in earlier):
        sys.exit("Decisions have changed. Raise DECISIONS_VERSION first.")
    candidates = []
    for store in sorted(Path(folder).rglob("log.sqlite")):
        try:
            candidates += [each async for each in _candidates(store)]
        except (HiveError, OSError):
            continue  # Some tests damage their store.
    wanted, chosen = set().union(*(shown for shown, _ in candidates)), []
    while wanted:
        shown, export = max(candidates, key=lambda each: len(each[0] & wanted) / len(each[1]))
        wanted -= shown
        chosen.append(export)
    async with log_of(*chosen) as log:
        FILE.write_bytes(lzma.compress(await _export(log, list(await log.lengths())), preset=9))
    print(f"Kept {len(chosen)} of {len(candidates)} sessions in {FILE.stat().st_size:,} bytes.")


if __name__ == "__main__":
    anyio.run(renew, sys.argv[1])
