"""Tells tests, code, prose and generated files apart by their paths.

The `is_` functions are strict, since triage runs what they find and carries it to other commits.
The `may_` functions take in every language's conventions, since they guard against weakened tests.
"""

import re
from posixpath import basename

_TEST_CASE = re.compile(
    r"(^|/)(test_[^/]*\.py|tests?\.py|[^/]*_(test|spec)\.\w+|[^/]*[.-](test|spec)\.[cm]?[jt]sx?"
    r"|test[-.][^/]*js|[^/]*Tests?\.(java|kt))$"
)
_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|testing|specs?|__(tests|snapshots|fixtures|mocks)__|test[-_]?data|fixtures?)/"
    r"|(^|/)conftest\.py$"
)
_ANY_TEST_NAME = re.compile(
    r"test_.*\.\w+|tests?\.(py|[cm]?[jt]s|rs|sh)|.*[_.-](test|spec|cy)\.\w+|.*_tests\.\w+"
    r"|(Test[A-Z]\w*|\w+(Tests?|Spec|IT))\.(java|kt|scala|cs|php|swift|groovy)"
    r"|.*\.(snap|ambr|golden|expected|feature|bats|t)|.*\.approved\.\w+"
)
_ANY_TEST_FOLDER = re.compile(
    r"(?i)(^|/)(tests?|specs?|e2e|test_?data|golden|snapshots|__(tests|snapshots|mocks|fixtures)__"
    r"|[\w.-]+[._-]tests?)/"
)
_NON_TEST_FILES = re.compile(r"(?i)readme(\.\w+)?|\.gitkeep")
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


def may_be_test_case(path: str) -> bool:
    """Whether some runner would take a file of this name for a test or a test's snapshot."""
    return bool(_ANY_TEST_NAME.fullmatch(basename(path)))


def may_affect_tests(path: str) -> bool:
    """Whether a file may be a test, or a helper or data on which a test's outcome depends."""
    looks_like_one = may_be_test_case(path) or bool(_ANY_TEST_FOLDER.search(path))
    return looks_like_one and not _NON_TEST_FILES.fullmatch(basename(path))


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path)) and not is_test_side(path)


def is_tool_artifact(path: str) -> bool:
    """Whether it is a cache, an environment or another file that tools make and no test needs."""
    return bool(_TOOL_ARTIFACTS.search(path))
