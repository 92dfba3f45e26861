import os
import re
import tracemalloc

import pytest

from agents.builtin.tools.read import Read, ReadArguments
from agents.builtin.tools.text import BLOCK
from agents.core.tool import Output, ToolError
from agents.workspace.excerpt import MAX_SECRET_LENGTH
from tests.agents.workspace.test_dependencies import SITE, make_environment
from tests.support.repository import write

KEY = "-----BEGIN PRIVATE KEY-----\n" + ("Zq7" * 20 + "\n") * 20 + "-----END PRIVATE KEY-----\n"


async def read(workspace, path, **window):
    return await Read().run(ReadArguments(path=str(path), **window), workspace)


async def test_lines_come_numbered_from_the_offset(workspace):
    assert await read(workspace, "./cart.py", offset=2) == Output(
        "2\t    return len(items) - 1", {"path": "cart.py"}
    )
    assert (await read(workspace, "shop.py", limit=1)).text == (
        "1\tRATE = 0.19\n[The file goes on. Read it with offset=2.]"
    )
    assert (await read(workspace, "cart.py", offset=9)).text == "[The file ends at line 2.]"


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        ("\ufeffcafé\r\n\r\nend", "1\tcafé\n2\t\n3\tend"),
        (b"caf\xe9\x0c\n", "1\tcaf\ufffd\x0c"),
        ("", "[The file is empty.]"),
    ],
)
async def test_a_file_reads_the_same_however_it_was_saved(workspace, content, shown):
    write(workspace.root, {"a b.txt": content})
    assert (await read(workspace, "a b.txt")).text == shown


async def test_following_the_pages_of_a_kept_output_gives_every_line_once(workspace):
    lines = [f"line {number} " + "x" * 50 for number in range(1500)]
    path, offset, seen = workspace.keep_output("\n".join(lines)), ["1"], []
    while offset:
        text = (await read(workspace, path, offset=int(offset[0]))).text
        assert len(text) < 30_000
        seen += re.findall(r"(?m)^\d+\t(.*)", text)
        offset = re.findall(r"offset=(\d+)", text)
    assert seen == lines


async def test_a_huge_line_shows_both_ends_in_bounded_memory(workspace):
    write(workspace.root, {"huge": "first" + "x" * 50_000_000 + "last\nnext\n"})
    tracemalloc.start()
    text = (await read(workspace, "huge")).text
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert re.fullmatch(r"1\tfirstx+ \[\.\.\. 49,998,009 characters .*\] x+last\n2\tnext", text)
    assert peak < 15_000_000


@pytest.mark.parametrize("start", [0, BLOCK - 500, 2 * BLOCK - MAX_SECRET_LENGTH - 500])
async def test_a_window_into_a_key_shows_none_of_it_and_later_lines_keep_their_numbers(
    workspace, start
):
    write(workspace.root, {"key": f"{'.' * start}\n{KEY}after\n{'.' * BLOCK}"})
    assert "Zq7" not in (await read(workspace, "key", offset=8)).text
    assert (await read(workspace, "key", offset=24)).text.startswith("24\tafter\n")


async def test_a_token_at_the_cut_of_a_long_line_is_not_half_shown(workspace):
    write(workspace.root, {"line": f"{' ' * 985}ghp_{'Zq7' * 12}{' ' * 5000}"})
    assert "Zq7" not in (await read(workspace, "line")).text


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("out/private", "outside"),
        ("dangling", "outside"),
        ("../../whole", "outside"),
        ("{outside}/private", "outside"),
        ("missing", "no such file"),
        ("loop", "cannot be opened"),
        ("x" * 5000, "cannot be opened"),
        ("a\0b", "not a valid path"),
        (".", "folder"),
        ("pipe", "pipe"),
        ("binary", "binary"),
    ],
    ids=lambda value: repr(value[:20]),
)
async def test_what_cannot_be_read_is_refused_with_the_cause(workspace, tmp_path, path, cause):
    write(tmp_path, {"outside/private": "private"})
    write(workspace.root, {"binary": b"\x7fELF\0"})
    os.mkfifo(workspace.root / "pipe")
    links = {"out": tmp_path / "outside", "dangling": tmp_path / "nothing", "loop": "loop"}
    for name, target in links.items():
        (workspace.root / name).symlink_to(target)
    with pytest.raises(ToolError, match=cause):
        await read(workspace, path.format(outside=tmp_path / "outside"))


async def test_links_and_absolute_paths_within_the_workspace_work(workspace, repository):
    (workspace.root / "link").symlink_to("cart.py")
    write(workspace.root, {"cart.py": "mine"})
    for path in ("link", workspace.root / "cart.py", repository / "cart.py"):
        assert await read(workspace, path) == Output("1\tmine", {"path": "cart.py"})


async def test_dependencies_can_be_read_under_either_name(sessions, repository):
    make_environment(repository / ".venv")
    write(repository, {"node_modules/left/index.js": "VERSION = 1"})
    workspace = await sessions.workspace()
    for name in (f".venv/{SITE}/library.py", "node_modules/left/index.js"):
        for path in (name, repository / name):
            assert await read(workspace, path) == Output("1\tVERSION = 1", {"path": name})


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
async def test_a_wide_encoding_with_a_mark_reads_like_utf_8(workspace, encoding):
    write(workspace.root, {"wide": "\ufeffcafé\r\ntwo\r\n".encode(encoding)})
    assert (await read(workspace, "wide")).text == "1\tcafé\n2\ttwo"
