"""Finding packs, and the errors for invalid pack files."""

import pytest

from agents.features.packs.provider import find_packs
from agents.registry import TOOLS
from hive.config.paths import BUILT_IN
from tests.support.repository import write

PACK = """
description = "Counts."
program = { name = "wc", install = "coreutils" }
[tools.count]
description = "Count lines."
run = ["-l {file}"]
parameters.file = { description = "A file.", type = "path" }
"""


def test_the_built_in_packs_are_valid_and_a_users_file_hides_one_of_its_name(tmp_path):
    write(tmp_path, {"review.toml": PACK, "notes.md": "Not a pack."})

    found, broken = find_packs([tmp_path, BUILT_IN / "packs", tmp_path / "absent"], TOOLS)

    assert not broken
    names = ["review", "ast-grep", "commit", "conflicts", "debugger", "github"]
    assert [each.name for each in found] == names
    assert found[0].description == "Counts."


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("{file}", "{name}", "{name}, which is not among the parameters"),
        ("{file}", "", "does not use the parameter file"),
        ("{file}", "{file.real}", "must hold a parameter as {name}"),
        ("{file}", "'{file}", "No closing quotation"),
        ('"path"', '"switch"', "a switch needs `word`"),
        ('"path"', '"integer", default = "many"', "`default` does not fit"),
        ("program =", "# program =", "tools need a [program]"),
        ("[tools.count]", "[tools.count", "not valid TOML"),
        ("[tools.count]", "[tools.commit_status]", "the pack commit already has a tool"),
        ("[tools.count]", "[tools.grep]", "hive already has a tool grep"),
    ],
)
def test_a_broken_pack_is_reported_with_its_error_and_the_others_still_load(
    tmp_path, old, new, complaint
):
    write(tmp_path, {"count.toml": PACK.replace(old, new)})

    found, broken = find_packs([BUILT_IN / "packs", tmp_path], TOOLS)

    assert len(found) == 6
    assert complaint in broken[tmp_path / "count.toml"]
