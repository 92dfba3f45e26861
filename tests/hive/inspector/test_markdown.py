import pytest

from hive.inspector.markdown import tree


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "[click](javascript:alert(1))",
        "![](https://example.invalid/pixel.png)",
        "<https://example.invalid>",
        "[secret]: https://example.invalid",
    ],
)
def test_html_links_and_images_stay_as_they_were_written(text):
    assert tree(text, ()) == [["p", text]]


def test_only_findings_that_exist_are_cited_and_never_inside_code():
    assert tree("[F1] and **F2**, not F401 or `F1`", {"F1", "F2"}) == [
        ["p", ["cite", "F1"], " and ", ["strong", ["cite", "F2"]], ", not F401 or ", ["code", "F1"]]
    ]
