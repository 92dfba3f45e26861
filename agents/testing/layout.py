"""Tells tests, code, prose and generated files apart by their paths."""

import re

_TEST_CASE = re.compile(
    r"(^|/)(test_[^/]*\.py|tests?\.py|[^/]*_(test|spec)\.\w+|[^/]*[.-](test|spec)\.[cm]?[jt]sx?"
    r"|test[-.][^/]*js|[^/]*Tests?\.(java|kt))$"
)
_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|testing|specs?|__(tests|snapshots|fixtures|mocks)__|test[-_]?data|fixtures?)/"
    r"|(^|/)conftest\.py$"
)
_PROSE = re.compile(
    r"^(docs?|\.github)/|\.(md|rst|adoc)$|(^|/)(README|CHANGE|HISTORY|NEWS|LICEN[CS]E|AUTHORS)[^/]*$"
)
_TOOL_ARTIFACTS = re.compile(
    r"(^|/)(__pycache__|\.\w*_?cache|\.tox|\.nox|\.hypothesis|\.coverage[^/]*|coverage|htmlcov"
    r"|\.nyc_output|\.idea|\.vscode|\.DS_Store|target|node_modules|\.?venv"
    r"|[^/]*\.(pyc|log|swp|egg-info))(/|$)"
)


def is_test_case(path: str) -> bool:
    """Whether a file's name says that it holds tests."""
    return bool(_TEST_CASE.search(path))


def is_test_side(path: str) -> bool:
    """Whether a file holds tests, or their helpers or data."""
    # A package may ship a `testing` module for its users, which is code like any other.
    is_shipped = "/testing/" in path and not is_test_case(path) and not path.startswith("test")
    return is_test_case(path) or (bool(_TEST_FOLDER.search(path)) and not is_shipped)


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path)) and not is_test_side(path)


def is_tool_artifact(path: str) -> bool:
    """Whether it is a cache, an environment or another file that tools make and no test needs."""
    return bool(_TOOL_ARTIFACTS.search(path))
