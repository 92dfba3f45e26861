import base64
import hashlib
import json
import venv
from pathlib import Path

import pytest

from agents.features.triage.records.facts import DiscoveredTests
from agents.features.triage.tools.find_tests import FindArguments, FindTests
from tests.support.repository import git, make_repository, write


@pytest.fixture
def find(tmp_path, workspace_of):
    async def find(files, command=None, ignored=None):
        repository = make_repository(tmp_path / "shop", files)
        write(repository, ignored or {})
        head = git(repository, "rev-parse", "HEAD")
        arguments = FindArguments(today=head, head=head, command=command)
        output = await FindTests().run(arguments, await workspace_of(repository))
        return DiscoveredTests.model_validate(output.data)

    return find


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"tests/test_a.py": ""}, ["python -m pytest"]),
        ({"go.mod": "", "Cargo.toml": ""}, ["go test ./...", "cargo test"]),
        ({"package.json": '\ufeff{"scripts": {"test": "mocha"}}\r\n'}, ["mocha"]),
        ({"manage.py": "", "shop/tests.py": ""}, ["python manage.py test"]),
        ({"tests.py": "import unittest"}, ["python -m unittest"]),
        ({"package.json": '{"devDependencies": {"jest": "30"}}'}, ["node_modules/.bin/jest"]),
        (
            {"my api/setup.py": "", "my api/test_a.py": "", "cli/go.mod": ""},
            ["cd cli && go test ./...", "cd 'my api' && python -m pytest"],
        ),
        ({"Makefile": "test:\n\t./check\n"}, ["make test"]),
        ({"package.json": "{ broken", "README": ""}, []),
    ],
)
async def test_the_files_say_which_commands_run_the_tests(find, files, commands):
    assert [candidate.command for candidate in (await find(files)).candidates] == commands


async def test_the_runner_inside_a_makefile_is_offered_with_its_variables(find):
    found = await find({"Makefile": "test:\n\t@echo go\n\tTZ=UTC pytest -q\n"}, "make test")
    assert found.candidates[0].inner == "TZ=UTC pytest -q"


async def test_an_npm_script_is_run_without_its_linter_and_coverage_tool(find):
    scripts = {
        "pretest": "npm run lint && node build.js",
        "lint": "eslint .",
        "test": "npm run unit",
        "unit": "nyc --reporter=text mocha -R dot",
    }
    manifest = json.dumps({"scripts": scripts})
    found = await find({"package.json": manifest}, ignored={"node_modules/.bin/mocha": ""})
    assert found.candidates[0].command == "node build.js && node_modules/.bin/mocha -R dot"


@pytest.mark.parametrize("tool", ["uv", "Poetry", "tox", "conda"])
async def test_the_environment_is_found_where_its_tool_keeps_it(
    tmp_path, monkeypatch, workspace_of, tool
):
    shop, home = tmp_path / "shop", Path.home()
    digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(shop)).digest()).decode()[:8]
    prefix = {
        "uv": tmp_path / "elsewhere",
        "Poetry": home / f"cache/pypoetry/virtualenvs/shop-{digest}-py3.11",
        "tox": shop / ".tox/py311",
        "conda": home / "miniforge3/envs/shop",
    }[tool]
    files = {".gitignore": ".tox\n", "pyproject.toml": "", "environment.yml": "name: shop\r\n"}
    make_repository(shop, files | {"tests.py": "import unittest, only_here\n"})
    venv.create(prefix, symlinks=True)
    write(next(prefix.glob("lib/*/site-packages")), {"only_here.py": ""})
    write(home, {".conda/environments.txt": f"{prefix}\n" * (tool == "conda")})
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(prefix) * (tool == "uv"))

    workspace, head = await workspace_of(shop), git(shop, "rev-parse", "HEAD")
    output = await FindTests().run(FindArguments(today=head, head=head), workspace)

    assert output.text == f"{prefix}/bin/python -m unittest"
    assert "Ran 0 tests" in (await workspace.run(workspace.translate(output.text), 60)).output


async def test_ignored_files_that_a_workspace_lacks_are_listed_without_caches_and_logs(find):
    ignored = {".env": "", "data/big.csv": "", "shop/__pycache__/a.pyc": "", "run.log": ""}
    tracked = {".gitignore": ".env\ndata/\n*.pyc\n*.log\n", "shop/a.py": ""}
    found = await find(tracked, ignored=ignored)
    assert found.site.left_behind == (".env", "data/")
