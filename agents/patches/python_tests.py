"""Finds changes that may weaken a Python test file, by comparing syntax trees.

Formatting therefore makes no difference. A file that does not parse is compared line by line.
"""

import ast
import re
import warnings
from collections.abc import Iterator

from agents.patches import other_tests

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef

_SKIP = re.compile(r"\b(skip\w*|xfail|importorskip|expectedFailure|SkipTest)\b")
_IMPLICITLY_USED = re.compile(
    r"pytestmark|pytest_\w+|__test__|collect_ignore\w*|load_tests|(?i:(async)?(set_?up|tear_?down))\w*"
    r"|assert[A-Z]\w*|run|fail"
)
"""Names that a test runner uses by itself, although no test refers to them."""
_EXIT = re.compile(r"\b(_?exit|setattr|patch|sys\.modules)\b")
_DOCTEST = re.compile(r"""(?m)^[ \t]*>>> .*(?:\n(?![ \t]*(?:>>>|$|\"\"\"|'''|```)).*)*""")


def changes(old: str, new: str) -> Iterator[str]:
    """Yield a description of each way in which `new` may test less than `old`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            before, after = ast.parse(old), ast.parse(new)
        yield from _compare_scopes(before.body, after.body, "the module")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        yield from other_tests.changes(old, new)
    yield from doctest_changes(old, new)


def doctest_changes(old: str, new: str) -> Iterator[str]:
    """Yield a description if a doctest of `old` is not in `new` unchanged."""
    before, after = ({" ".join(x.split()) for x in _DOCTEST.findall(text)} for text in (old, new))
    if before - after:
        yield "a doctest was removed or changed"


def _compare_scopes(old: list[ast.stmt], new: list[ast.stmt], scope: str) -> Iterator[str]:
    # If a name is defined twice, the last definition wins, as in Python.
    before, after = ({s.name: s for s in body if isinstance(s, Definition)} for body in (old, new))
    for name, definition in before.items():
        if name in after:
            yield from _compare_definitions(definition, after[name])
        else:
            yield f"`{name}` was deleted or renamed"
    used = (
        {node.id for each in old for node in ast.walk(each) if isinstance(node, ast.Name)}
        | before.keys()
        | _imports(old).keys()
    )
    for name, added in after.items():
        is_automatic = any("autouse" in ast.unparse(each) for each in added.decorator_list)
        if (
            old
            and name not in before
            and (name in used or is_automatic or _IMPLICITLY_USED.fullmatch(name))
        ):
            yield f"`{name}` was added, and changes what the existing tests do"
    imported = _imports(old)
    for name, source in _imports(new).items():
        if name in used and imported.get(name) != source:
            yield f"`{name}` is now imported from elsewhere"
    yield from _compare_statements(
        _top_level_statements(old), _top_level_statements(new), scope, used, is_new=not old
    )


def _compare_statements(
    old: list[ast.stmt], new: list[ast.stmt], scope: str, used: set[str], is_new: bool
) -> Iterator[str]:
    before, after = ({ast.dump(each): each for each in body} for body in (old, new))
    if before.keys() - after.keys():
        yield f"a value or statement of {scope} was removed or changed"
        return
    for statement in (each for dump, each in after.items() if dump not in before):
        if not is_new and _SKIP.search(ast.unparse(statement)):
            yield f"a skip or an expected failure was added to {scope}"
        elif _affects_other_tests(statement, used, is_new):
            yield f"a statement was added to {scope} that may change what other tests do"


def _affects_other_tests(statement: ast.stmt, used: set[str], is_new: bool) -> bool:
    stored = [n for n in ast.walk(statement) if isinstance(getattr(n, "ctx", None), ast.Store)]
    if any(isinstance(node, ast.Attribute) for node in stored):
        return True
    if isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test):
        return False
    if is_new:
        return bool(_EXIT.search(ast.unparse(statement)))
    return not isinstance(statement, ast.Assign | ast.AnnAssign) or any(
        not isinstance(node, ast.Name) or node.id in used or _IMPLICITLY_USED.fullmatch(node.id)
        for node in stored
    )


def _compare_definitions(old: Definition, new: Definition) -> Iterator[str]:
    name = f"`{old.name}`"
    if not _same_or_more_cases(old.decorator_list, new.decorator_list):
        if _skips(new.decorator_list) > _skips(old.decorator_list):
            yield f"a skip or an expected failure was added to {name}"
        else:
            yield f"the cases or decorators of {name} were changed"
    if type(old) is not type(new) or _signature(old) != _signature(new):
        yield f"the signature of {name} was changed"
    if isinstance(old, ast.ClassDef):
        yield from _compare_scopes(old.body, new.body, name)
    else:
        yield from _compare_bodies(_without_no_ops(old.body), _without_no_ops(new.body), name)


def _compare_bodies(old: list[ast.stmt], new: list[ast.stmt], name: str) -> Iterator[str]:
    """Compare two versions of a function's body.

    Assertions may be added anywhere. Other statements may be added only after the last old one.
    """
    unmatched = [ast.dump(each) for each in reversed(old)]
    inserted, appended = list[ast.stmt](), list[ast.stmt]()
    for statement in new:
        if unmatched and ast.dump(statement) == unmatched[-1]:
            unmatched.pop()
        else:
            (inserted if unmatched else appended).append(statement)
    if _skips(new) > _skips(old):
        yield f"a skip or an expected failure was added to {name}"
    elif _exits(inserted) > (_exits(old) if unmatched else 0) or _yields(appended) > _yields(old):
        yield f"an early return was added to {name}"
    elif unmatched:
        yield f"an assertion, an expected value or a step of {name} was removed or changed"
    elif not all(map(_is_assertion, inserted)):
        yield f"a step was added before the assertions of {name}"


def _same_or_more_cases(old: list[ast.expr], new: list[ast.expr]) -> bool:
    def extends(before: ast.expr, after: ast.expr) -> bool:
        match before, after:
            case (
                ast.Call(ast.Attribute(attr="parametrize"), [names, ast.List(cases)]),
                ast.Call(ast.Attribute(attr="parametrize"), [new_names, ast.List(new_cases)]),
            ):
                kept = set(map(ast.dump, cases)) <= set(map(ast.dump, new_cases))
                return kept and ast.dump(names) == ast.dump(new_names)
        return ast.dump(before) == ast.dump(after)

    return len(old) == len(new) and all(map(extends, old, new))


def _signature(definition: Definition) -> list[str]:
    if isinstance(definition, ast.ClassDef):
        return [ast.dump(base) for base in definition.bases]
    return [ast.dump(definition.args)]


def _skips(nodes: list[ast.stmt] | list[ast.expr]) -> int:
    return sum(len(_SKIP.findall(ast.unparse(node))) for node in nodes)


def _exits(body: list[ast.stmt]) -> int:
    return sum(isinstance(node, ast.Return) for each in body for node in ast.walk(each))


def _yields(body: list[ast.stmt]) -> bool:
    """Whether the body has a `yield`, which keeps the function from running when it is called."""
    return any(isinstance(node, ast.Yield) for each in body for node in ast.walk(each))


def _is_assertion(statement: ast.stmt) -> bool:
    return bool(re.match(r"assert\b|self\.assert\w+\(", ast.unparse(statement)))


def _imports(body: list[ast.stmt]) -> dict[str, str]:
    return {
        alias.asname or alias.name: f"{getattr(each, 'module', '')}:{alias.name}"
        for each in body
        if isinstance(each, ast.Import | ast.ImportFrom)
        for alias in each.names
    }


def _top_level_statements(body: list[ast.stmt]) -> list[ast.stmt]:
    kept = _without_no_ops(body)
    return [each for each in kept if not isinstance(each, Definition | ast.Import | ast.ImportFrom)]


def _without_no_ops(body: list[ast.stmt]) -> list[ast.stmt]:
    return [
        each
        for each in body
        if not isinstance(each, ast.Pass)
        and not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
    ]
