import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
OWN = ("agents", "hive", "judges", "migrations", "store")
EXTRAS = {
    "hive/runtime/machines/": "temporal",
    "agents/llm/bedrock.py": "bedrock",
    "agents/llm/gemini.py": "google",
    "agents/features/web/browser/": "browser",
    "judges/training/": "train",
}
"""The source that may import what only an extra brings."""
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def names(requirements):
    return {canonicalize_name(Requirement(each).name) for each in requirements}


def imports(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (each.name.partition(".")[0] for each in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_library_that_is_imported_is_declared():
    providers, undeclared = packages_distributions(), set()
    required = names(PROJECT["dependencies"])
    for file in (file for folder in OWN for file in (ROOT / folder).rglob("*.py")):
        path = file.relative_to(ROOT).as_posix()
        declared = required.union(
            *(
                names(PROJECT["optional-dependencies"][extra])
                for prefix, extra in EXTRAS.items()
                if path.startswith(prefix)
            )
        )
        for module in set(imports(file)) - {*OWN, *sys.stdlib_module_names}:
            if not declared & names(providers.get(module, [module])):
                undeclared.add((path, module))

    assert undeclared == set()


def test_onnxruntime_is_required_only_where_it_has_a_wheel():
    [marker] = (Requirement(x).marker for x in PROJECT["dependencies"] if x.startswith("onnxr"))

    def is_required(python, system, machine, darwin=24):
        kernel = f"Darwin Kernel Version {darwin}.6.0" if system == "darwin" else "#1 SMP"
        keys = ("python_version", "sys_platform", "platform_machine", "platform_version")
        return marker.evaluate(dict(zip(keys, (python, system, machine, kernel), strict=True)))

    assert is_required("3.14", "linux", "x86_64")
    assert is_required("3.14", "darwin", "arm64")
    assert is_required("3.11", "darwin", "x86_64")
    assert not is_required("3.14", "darwin", "x86_64")
    assert not is_required("3.14", "darwin", "arm64", darwin=22)
    assert not is_required("3.15", "linux", "x86_64")
