"""Input past a limit is refused by its limit, and input that only looks like it is not."""

import io

import pytest

from agents.features.capabilities.markdown import Markdown
from agents.shell_rules.assessment import assess
from agents.support.documents import LimitError, load_json, load_toml
from agents.testing.runners.command import RunnerCommand
from judges.cases.files import parse_cases
from judges.core.errors import CaseError
from store.errors import InputError

DOTS = "a." * 100_000


@pytest.mark.parametrize(
    "text",
    [
        f"{DOTS}a = 1",
        f"[{DOTS}a]",
        f"x = {{{DOTS}a = 1}}",
        "'a' . \"b\"\t." * 50_000 + "a = 1",
        f'x = """a"""" # \'\n{DOTS}a = 1',
        "x = " + "{a.a.a.a.a.a.a.a.a.a = " * 11 + "1" + "}" * 11,
        "x = " + "[" * 100_000,
    ],
    ids=range(7),
)
def test_toml_with_a_long_key_or_deep_nesting_is_refused(text):
    with pytest.raises(LimitError):
        load_toml(text)


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_dots_in_strings_comments_and_numbers_are_no_key(quote):
    text = f"a = {quote}{DOTS}{quote} # {DOTS}\nb = [{'1.5, ' * 100}]"

    assert load_toml(text) == {"a": DOTS, "b": [1.5] * 100}


@pytest.mark.parametrize("depth", [101, 100_000])
def test_json_is_read_up_to_a_depth_of_100(depth):
    assert load_json("[" * 100 + "]" * 100)
    with pytest.raises(LimitError, match="100 deep"):
        load_json("[" * depth + "]" * depth)


@pytest.mark.parametrize("line", [b"[" * 500 + b"]" * 500, b" " * 9_000_000], ids=["deep", "long"])
def test_a_case_past_a_limit_is_refused(line):
    with pytest.raises(CaseError, match=r"100 deep|8 MB"):
        parse_cases(io.BytesIO(line), "cases", labelled=False)


def test_long_front_matter_is_refused_and_a_deep_field_is_text():
    assert Markdown.parse(f"---\nname: a\nb: x{'[' * 5000}\n---\n").line("name") == "a"
    with pytest.raises(InputError, match="20,000"):
        Markdown.parse("---\n" + "a: b\n" * 5000 + "---\n")


@pytest.mark.parametrize("piece", ["a|", "a=("])
def test_a_command_that_would_stall_the_parser_is_not_parsed(piece):
    assert assess(piece * 15_000).risks == ("a command too long to check",)
    assert not RunnerCommand.parse(piece * 15_000).is_simple
