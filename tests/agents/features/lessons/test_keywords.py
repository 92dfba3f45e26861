import pytest

from agents.features.lessons.keywords import keywords, stems


@pytest.mark.parametrize(
    ("one", "other"),
    [("Pin the dependencies", "a pinned dependency"), ("Running migrations", "Run to migrate")],
)
def test_forms_of_a_word_have_the_same_stem(one, other):
    assert stems(one) == stems(other)


def test_stop_words_and_repeats_are_not_keywords():
    assert keywords("Always use tabs, and only TABS, in a Makefile.") == ["tabs", "makefile"]
