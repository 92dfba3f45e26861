"""Reads JUnit XML, which most runners can write and most CI services keep."""

from collections.abc import Iterator
from xml.etree import ElementTree

from agents.testing.runners.runner import Results


def read_junit(document: bytes, results: Results) -> None:
    """Add a report's tests, named `CLASS::NAME`. Raise `ValueError` if it is not such a report."""
    try:
        root = ElementTree.fromstring(document.lstrip())
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"it is not valid XML ({error})") from None
    if _tag(root) not in ("testsuites", "testsuite"):
        raise ValueError("it has no <testsuites> or <testsuite> at its top")
    results.loaded.add("")
    for case in _named(root.iter(), "testcase"):
        parts = (case.get(name, "").strip() for name in ("classname", "name"))
        test = "::".join(dict.fromkeys(filter(None, parts)))
        if (problem := next(_named(iter(case), "failure", "error"), None)) is not None:
            message, kind = problem.get("message", ""), problem.get("type", "")
            is_generic = message in ("collection failure", "Failed", "test failure")
            said = f"{kind}: {message}" if "." in kind and kind not in message else message
            results.failed(
                test, "" if is_generic else said, problem.text or "", case.get("file", "")
            )
        elif next(_named(iter(case), "skipped"), None) is None:
            results.passed(test)


def _named(elements: Iterator[ElementTree.Element], *tags: str) -> Iterator[ElementTree.Element]:
    return (element for element in elements if _tag(element) in tags)


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]
