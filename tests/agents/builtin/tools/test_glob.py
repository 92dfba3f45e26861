import pytest

from agents.builtin.tools.glob import Glob, GlobArguments
from agents.core.tool import ToolError
from tests.support.repository import write

FILES = ("web/[id].tsx", "web/app.ts", "web/deep/a1.py", "web/.hidden.py", "debug.log")


async def glob(workspace, pattern, path=None):
    output = await Glob().run(GlobArguments(pattern=pattern, path=path), workspace)
    return output.text.split("\n")


async def test_patterns_match_as_the_description_says(workspace):
    write(workspace.root, {".gitignore": "*.log", **dict.fromkeys(FILES, "")})
    (workspace.root / "shop.py").unlink()
    expected = {
        ("*.py", None): ["cart.py", "web/.hidden.py", "web/deep/a1.py"],
        ("./*.py", None): ["cart.py"],
        (f"{workspace.root}/*.py", None): ["cart.py"],
        ("web/*.{ts,tsx}", None): ["web/[id].tsx", "web/app.ts"],
        ("**/deep/?[0-9].py", None): ["web/deep/a1.py"],
        ("[id].tsx", None): ["web/[id].tsx"],
        ("deep/", "web"): ["web/deep/a1.py"],
        ("*.log", None): ["[No file matches.]"],
    }
    assert {asked: await glob(workspace, *asked) for asked in expected} == expected


@pytest.mark.parametrize(
    ("pattern", "path", "cause"),
    [
        ("../*", None, "outside"),
        ("/*", None, "outside"),
        ("*", "..", "outside"),
        ("{a", None, "brace"),
    ],
)
async def test_a_bad_pattern_or_path_is_refused(workspace, pattern, path, cause):
    with pytest.raises(ToolError, match=cause):
        await glob(workspace, pattern, path)
