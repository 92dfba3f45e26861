import json

import pytest

from agents.features.triage.records import DiscoveredTests
from agents.features.triage.tools.find_tests import FindArguments, FindTests
from tests.support.repository import make_repository, write


@pytest.fixture
def find(tmp_path, workspace_of):
    async def find(files, command=None, ignored=None):
        repository = make_repository(tmp_path / "shop", files)
        write(repository, ignored or {})
        output = await FindTests().run(
            FindArguments(command=command), await workspace_of(repository)
        )
        return DiscoveredTests.model_validate(output.data)

    return find


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"tests/test_a.py": ""}, ["python -m pytest"]),
        ({"go.mod": "", "Cargo.toml": ""}, ["go test ./...", "cargo test"]),
        ({"package.json": '\ufeff{"scripts": {"test": "mocha"}}\r\n'}, ["npm test"]),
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


async def test_the_runner_inside_an_npm_script_is_offered_after_what_precedes_it(find):
    manifest = json.dumps({"scripts": {"pretest": "node build.js", "test": "jest --ci"}})
    found = await find({"package.json": manifest}, ignored={"node_modules/.bin/jest": ""})
    assert found.candidates[0].inner == "node build.js && node_modules/.bin/jest --ci"


async def test_ignored_files_that_a_workspace_lacks_are_listed_without_caches_and_logs(find):
    ignored = {".env": "", "data/big.csv": "", "shop/__pycache__/a.pyc": "", "run.log": ""}
    found = await find({".gitignore": ".env\ndata/\n*.pyc\n*.log\n"}, ignored=ignored)
    assert found.site.left_behind == (".env", "data/")
