import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_package_is_listed_for_the_wheel():
    """An editable install finds a package that is not listed, and a wheel would lack it."""
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]

    found = {
        ".".join([name, *marker.parent.relative_to(ROOT / folder).parts])
        for name, folder in setuptools["package-dir"].items()
        for marker in (ROOT / folder).rglob("__init__.py")
    }

    assert found == set(setuptools["packages"])
