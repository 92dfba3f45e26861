import pytest

from agents.features.capabilities.markdown import Markdown
from agents.features.capabilities.rules import matcher


@pytest.mark.parametrize(
    "written",
    [
        " *.py, src/**/*.{a,b}",
        "*.py,src/**/*.{a,b}",
        ' "*.py,src/**/*.{a,b}"',
        ' ["*.py", "src/**/*.{a,b}"]',
        " [*.py, src/**/*.{a,b}]",
        "\n  - *.py\n  - src/**/*.{a,b}",
        '\n- "*.py"\n\n- "src/**/*.{a,b}"',
    ],
)
def test_globs_are_read_however_they_are_written(written):
    rule = Markdown.parse(f"---\ndescription: >\n  One\n\n  two.\nglobs:{written}\n---\nText.")

    assert rule.globs("globs") == ("*.py", "src/**/*.{a,b}")
    assert (rule.line("description"), rule.body) == ("One two.", "Text.")


@pytest.mark.parametrize(
    ("glob", "expected"),
    [("*.py", True), ("src/", True), ("./src/**", True), ("src/*.py", False), ("/a.py", False)],
)
def test_a_glob_with_no_slash_matches_in_every_folder(glob, expected):
    assert matcher((glob,))("src/deep/a.py") == expected


def test_a_description_written_as_json_keeps_its_emoji():
    skill = Markdown.parse('---\ndescription: "Ship \\ud83d\\ude80"\n---\nText.')

    assert skill.line("description") == "Ship \N{ROCKET}"
