"""Knows the commands that test, build, check and format a project."""

import re
from collections.abc import Sequence

from agents.permissions.call import after_options, operands

_TOOLS = frozenset({
    "pytest", "py.test", "unittest", "doctest", "tox", "nox", "coverage", "mypy", "pyright", "ruff",
    "flake8", "pylint", "black", "isort", "compileall", "py_compile", "lint-imports", "vitest",
    "jest", "mocha", "tsc", "eslint", "prettier", "biome", "gofmt", "golangci-lint", "staticcheck",
    "rustc", "rustfmt", "rspec", "rubocop", "phpunit", "ctest", "cc", "gcc", "g++", "clang",
    "clang++", "clang-format", "javac", "shellcheck",
})  # fmt: skip
_VERBS = {
    "go": ("test", "build", "vet", "fmt", "list", "version", "doc"),
    "cargo": ("test", "build", "check", "clippy", "fmt", "bench", "nextest", "tree", "doc"),
    **dict.fromkeys(("dotnet", "swift", "mix", "zig"), ("test", "build", "compile", "format")),
    "deno": ("test", "check", "lint", "fmt"),
}
_TASK = re.compile(
    r"(t|tests?|check|lint|typecheck|types|build|compile|all|fmt|format|verify|coverage)"
    r"([:_-](?!.*(deploy|publish|release|push|upload|install))[\w:-]+)?"
)
"""The names of a project's own tasks that mean the same everywhere."""
_INLINE_RULES = re.compile(r"(?s)(--eval|-E).*|-|-\w*f(-|/dev/.*)|--\w*file=(-|/dev/.*)")
"""The options with which `make` takes its rules from the command or from standard input."""
_PYTHON = re.compile(r"python[\d.]*")


def is_development(program: str, arguments: Sequence[str]) -> bool:
    if _PYTHON.fullmatch(program):
        return _is_python_tool(arguments)
    names = operands(arguments)
    match program:
        case "node":
            return list(arguments[:1]) in (["--test"], ["--check"], ["--version"])
        case "npm" | "pnpm" | "yarn" | "bun":
            rest = after_options(arguments, ("-w", "--workspace", "--filter", "-F", "--prefix"))
            task = rest[1:2] if rest[:1] == ("run",) else rest[:1]
            return any(name in _TOOLS or _TASK.fullmatch(name) for name in task)
        case "make" | "just" | "ninja" | "mvn" | "mvnw" | "gradle" | "gradlew":
            are_options_plain = not any(map(_INLINE_RULES.fullmatch, arguments))
            return are_options_plain and all(n.isdigit() or _TASK.fullmatch(n) for n in names)
        case "source" | ".":
            return len(arguments) == 1 and arguments[0].endswith("/bin/activate")
    return program in _TOOLS or any(name in _VERBS.get(program, ()) for name in names[:1])


def _is_python_tool(arguments: Sequence[str]) -> bool:
    if "-m" not in arguments:
        return list(arguments) in (["--version"], ["-V"])
    start = arguments.index("-m")
    is_plain = all(re.fullmatch(r"-[BuIsSEO]+", word) for word in arguments[:start])
    return is_plain and not _TOOLS.isdisjoint(arguments[start + 1 : start + 2])
