import os

import anyio
import pytest

from agents.builtin.tools import search
from agents.builtin.tools.grep import Grep, GrepArguments
from agents.builtin.tools.text import BLOCK
from agents.core.tool import ToolError
from tests.agents.builtin.tools.test_read import KEY
from tests.support.repository import write


async def grep(workspace, pattern, path=None, **more):
    return (await Grep().run(GrepArguments(pattern=pattern, path=path, **more), workspace)).text


@pytest.mark.parametrize(
    "pattern",
    [r"\d+\.\d{2}$", r"(?i)^rate\b", r"(?<name>RATE) = [[:digit:]]", r"\ARATE", r"19(?!\s)"],
)
async def test_a_perl_style_pattern_finds_path_line_and_text(workspace, pattern):
    assert await grep(workspace, pattern) == "shop.py:1:RATE = 0.19"


async def test_a_path_narrows_the_search_and_names_stay_from_the_root(workspace):
    write(workspace.root, {"dé ep/a.py": "\ufeffdef a():\r\n"})
    for path in ("dé ep", "dé ep/a.py"):
        assert await grep(workspace, "^def.*:$", path) == "dé ep/a.py:1:def a():"


async def test_finding_nothing_does_not_echo_the_pattern(workspace):
    assert await grep(workspace, "an invented quote") == "[No line matches.]"


async def test_ignored_files_and_dependencies_are_searched_only_when_named(sessions, repository):
    write(repository, {"node_modules/left/a.js": "needle"})
    workspace = await sessions.workspace()
    write(workspace.root, {".gitignore": "build", "build/b": "needle"})
    assert await grep(workspace, "needle") == "[No line matches.]"
    assert await grep(workspace, "needle", "build") == "build/b:1:needle"
    for path in ("node_modules", "node_modules/left"):
        assert await grep(workspace, "needle", path) == "node_modules/left/a.js:1:needle"


async def test_binary_files_pipes_and_links_out_are_passed_over(workspace, tmp_path):
    write(tmp_path, {"outside/private": "needle"})
    write(workspace.root, {".gitignore": "ignored", "binary": b"needle\0", "ignored/a": "needle"})
    for folder in (workspace.root, workspace.root / "ignored"):
        os.mkfifo(folder / "pipe")
        (folder / "out").symlink_to(tmp_path / "outside")
        (folder / "file").symlink_to(tmp_path / "outside/private")
        (folder / "round").symlink_to(".")
    assert await grep(workspace, "needle") == "[No line matches.]"
    assert await grep(workspace, "needle", "ignored") == "ignored/a:1:needle"
    with pytest.raises(ToolError, match="outside"):
        await grep(workspace, "needle", "out")


async def test_the_lines_of_a_key_cannot_be_found(workspace):
    write(workspace.root, {"key.pem": f"{KEY}after\n"})
    assert await grep(workspace, "Zq7|after") == "key.pem:23:after"


async def test_a_match_deep_in_a_huge_line_is_shown_once_with_what_surrounds_it(workspace):
    write(workspace.root, {"huge": f"{'x' * 3 * BLOCK}needle" * 2 + "\nneedle"})
    around = f"{'x' * 250}needle{'x' * 244}"
    assert await grep(workspace, "needle") == f"huge:1:[...] {around} [...]\nhuge:2:needle"


@pytest.mark.parametrize(
    ("given", "options"),
    [
        ({"context": 1}, "-C1"),
        ({"context": 3}, "-C3"),
        ({"before": 2}, "-B2"),
        ({"after": 2}, "-A2"),
        ({"context": 2, "after": 0}, "-B2"),
    ],
)
async def test_context_is_printed_as_grep_prints_it(workspace, given, options):
    lines = [
        "needle" if number in (1, 2, 5, 9, 20) else f"line {number}" for number in range(1, 21)
    ]
    write(workspace.root, {"a": "\n".join(lines), "b": "needle\n\nlast\n"})
    real = await anyio.run_process(["grep", "-n", options, "needle", "a", "b"], cwd=workspace.root)
    assert await grep(workspace, "needle", **given) == real.stdout.decode().rstrip("\n")


async def test_context_is_masked_shortened_and_counted_towards_the_limit(workspace):
    write(workspace.root, {"key": f"{KEY}needle\n{'x' * 3 * BLOCK}\n", "many": "needle\na\n" * 500})
    found = await grep(workspace, "needle", context=30)
    assert "Zq7" not in found
    assert f"key:23:needle\nkey-24-{'x' * 500} [...]\n--\nmany:1:needle\nmany-2-a" in found
    assert found.count("\n") == search.MAX_RESULTS


async def test_too_many_matches_are_cut_with_a_remark(workspace):
    write(workspace.root, {"many": "needle\n" * 5000})
    *matches, remark = (await grep(workspace, "needle")).split("\n")
    assert len(matches) == search.MAX_RESULTS
    assert "Narrow" in remark


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("total(", "not a regular expression"),
        ("(a|aa)+$", "ran out of time"),
        ("((a{999}){999}){999}", "too large"),
    ],
)
async def test_a_broken_or_endless_pattern_is_refused(workspace, monkeypatch, pattern, cause):
    monkeypatch.setattr(search, "TIMEOUT_SECONDS", 0.2)
    write(workspace.root, {"a": "a" * 100 + "!"})
    with pytest.raises(ToolError, match=cause):
        await grep(workspace, pattern)


async def test_a_byte_that_is_not_utf_8_is_found_as_read_shows_it(workspace):
    write(workspace.root, {"latin": b"one\r\nneedle \xe9\r\n"})
    assert await grep(workspace, "needle \ufffd$") == "latin:2:needle \ufffd"


async def test_utf_16_with_a_mark_is_searched(workspace):
    write(workspace.root, {"wide": "one\r\nneedle é\r\n".encode("utf-16")})
    assert await grep(workspace, "needle é$") == "wide:2:needle é"
