import json
import os
import shutil
import sys
import venv
from pathlib import Path

import pytest

from tests.support.repository import commit, git, write
from tests.support.workspaces import contents, say

SITE = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
WHERE = "import pkg, library; print(pkg.WHERE)"
FINDER = """
import sys
from importlib.util import spec_from_file_location

class Finder:
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, {init!r}) if name == "pkg" else None

sys.meta_path.append(Finder)
"""


def make_environment(prefix):
    venv.create(prefix, symlinks=True)
    script = f"#!/bin/sh\n'''exec' \"{prefix}/bin/python\" \"$0\"\n' '''\n{WHERE}\n"
    files = {"bin/quoted": script, "bin/where": f"#!{prefix}/bin/python\n{WHERE}\n"}
    write(prefix, {**files, f"{SITE}/library.py": "VERSION = 1\n"})
    for name in files:
        (prefix / name).chmod(0o755)
    return prefix / SITE


@pytest.fixture
def project(repository):
    commit(repository, {"src/pkg/__init__.py": "WHERE = 'checkout'\n", ".gitignore": "build/\n"})
    return repository


async def with_own_code(sessions):
    workspace = await sessions.workspace()
    write(workspace.root, {"src/pkg/__init__.py": "WHERE = 'workspace'\n"})
    return workspace


def by_path(site, project):
    write(site, {"_pkg.pth": str(project / "src")})


def by_relative_path(site, project):
    write(site, {"easy-install.pth": f"{os.path.relpath(project / 'src', site)}\r\n"})


def by_finder(site, project):
    finder = FINDER.format(init=str(project / "src/pkg/__init__.py"))
    write(site, {"__editable___pkg_finder.py": finder, "pkg.pth": "import __editable___pkg_finder"})


def by_link(site, project):
    (site / "pkg").symlink_to(project / "src/pkg")


def by_tree_of_links(site, project):
    tree = project / "build/__editable__.pkg-1-py3-none-any"
    (tree / "pkg").mkdir(parents=True)
    (tree / "pkg/__init__.py").symlink_to(project / "src/pkg/__init__.py")
    write(site, {"__editable__.pkg-1.pth": f"{tree}\n"})


def by_copy(site, project):
    shutil.copytree(project / "src/pkg", site / "pkg")


@pytest.mark.parametrize("install", [by_path, by_finder])
@pytest.mark.parametrize("copy", ["worktree add", "clone ."])
async def test_an_environment_that_was_installed_from_another_copy_tests_the_workspace(
    sessions, project, tmp_path, monkeypatch, install, copy
):
    git(project, *copy.split(), "--quiet", str(other := tmp_path / "other"))
    install(make_environment(other / ".venv"), other)
    monkeypatch.setenv("VIRTUAL_ENV", str(other / ".venv"))
    workspace = await with_own_code(sessions)
    assert await say(workspace, f"python -c '{WHERE}'") == "workspace"


@pytest.mark.parametrize(
    "install", [by_path, by_relative_path, by_finder, by_link, by_tree_of_links, by_copy]
)
async def test_the_code_under_test_is_the_workspaces_however_it_was_installed(
    sessions, project, install
):
    install(make_environment(project / ".venv"), project)
    before = contents(project)
    workspace = await with_own_code(sessions)
    commands = f"python -c '{WHERE}'; .venv/bin/python -I -c '{WHERE}'; .venv/bin/where; quoted"
    assert (await say(workspace, commands)).split() == ["workspace"] * 4
    assert await say(workspace, "git status -s") == " M src/pkg/__init__.py"
    assert (await workspace.checkpoint()).paths == ("src/pkg/__init__.py",)
    assert contents(project) == before


@pytest.mark.parametrize("how", ["activated", "on the path", "linked"])
async def test_an_environment_outside_the_checkout_is_mirrored(
    sessions, project, tmp_path, monkeypatch, how
):
    outside = tmp_path / "env"
    by_path(make_environment(outside), project)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    if how == "linked":
        (project / ".venv").symlink_to(outside)
    else:
        monkeypatch.setenv("PATH", str(outside / "bin"), prepend=os.pathsep)
    if how == "activated":
        monkeypatch.setenv("VIRTUAL_ENV", str(outside))
    before = contents(outside)
    workspace = await with_own_code(sessions)
    commands = workspace.translate(f"where; {outside}/bin/where; python -c '{WHERE}'")
    assert (await say(workspace, commands)).split() == ["workspace"] * 3
    assert contents(outside) == before


async def test_an_editable_install_with_no_virtual_environment_is_mirrored(
    sessions, project, tmp_path, monkeypatch
):
    write(tmp_path, {f"user/{SITE}/library.py": ""})
    by_path(tmp_path / "user" / SITE, project)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").symlink_to(Path(sys.executable).resolve())
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path / "user"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    assert await say(await with_own_code(sessions), f"python -c '{WHERE}'") == "workspace"


async def test_an_environment_in_a_subproject_is_mirrored(sessions, project):
    by_path(make_environment(project / "src/venv"), project)
    assert await say(await with_own_code(sessions), "src/venv/bin/where") == "workspace"


async def test_search_paths_into_the_checkout_lead_into_the_workspace(
    sessions, project, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", f"/elsewhere:{project}/src")
    monkeypatch.setenv("NODE_PATH", f"{project}/src")
    (project / "build").mkdir()
    monkeypatch.setenv("PATH", f"{project}/src:{project}/build", prepend=os.pathsep)
    workspace = await with_own_code(sessions)
    assert await say(workspace, "python -c 'import pkg; print(pkg.WHERE)'") == "workspace"
    assert await say(workspace, "echo $NODE_PATH") == f"{workspace.root}/src"
    assert f"{workspace.root}/src:{project}/build:" in await say(workspace, "echo $PATH")


async def test_a_generated_version_file_comes_along(sessions, project):
    commit(project, {".gitignore": "_version.py\n"})
    write(project, {"src/pkg/_version.py": "1.0"})
    assert await say(await sessions.workspace(), "cat src/pkg/_version.py") == "1.0"


async def test_no_bytecode_outlives_a_checkout_in_the_same_second(sessions, repository):
    commit(repository, {"value.py": "print(1)\n"})
    commit(repository, {"value.py": "print(2)\n"})
    run = "touch -t 202001010000 value.py; python -c 'import value'"
    assert await say(await sessions.workspace(), f"{run}; git checkout -q HEAD~; {run}") == "2\n1"


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
async def test_a_monorepos_own_packages_resolve_to_the_workspace(sessions, repository):
    main = "console.log(require('@shop/core'), require('left'), require('nested'))"
    core = "packages/core/index.js"
    commit(repository, {core: "module.exports = 'checkout'", "packages/app/main.js": main})
    write(repository, {
        "node_modules/left/index.js": "module.exports = 'left'",
        "node_modules/left/cli.js": "#!/usr/bin/env node\nconsole.log('cli')",
        "node_modules/.cache/old": "",
        "packages/app/node_modules/nested/index.js": "module.exports = 'nested'",
    })  # fmt: skip
    modules = repository / "node_modules"
    (modules / "left/cli.js").chmod(0o755)
    for link, target in {
        "@shop/core": "../../packages/core",
        ".bin/left": "../left/cli.js",
    }.items():
        (modules / link).parent.mkdir()
        (modules / link).symlink_to(target)
    before = contents(repository)
    workspace = await sessions.workspace()
    write(workspace.root, {core: "module.exports = 'workspace'", "node_modules/.cache/new": ""})

    output = await say(workspace, "node packages/app/main.js; node_modules/.bin/left")

    assert output == "workspace left nested\ncli"
    assert (await workspace.checkpoint()).paths == (core,)
    await sessions.opened[0].close()
    assert contents(repository) == before


async def test_pnpm_is_told_that_the_mirrored_store_is_not_the_workspaces(sessions, repository):
    write(repository, {"node_modules/.modules.yaml": "virtualStoreDir: .pnpm\n"})
    workspace = await sessions.workspace()
    store = (workspace.root / "node_modules/.modules.yaml").read_text().split(": ")[1]
    assert json.loads(store) == f"{repository}/node_modules/.pnpm"
