import anyio
import pytest
from pydantic import ValidationError

from agents.builtin.tools.shell import Shell, ShellArguments, is_test_run
from agents.core.tool import Output


async def shell(workspace, command, **more):
    return await Shell().run(ShellArguments(command=command, **more), workspace)


async def test_the_result_is_the_output_and_the_exit_code(workspace):
    assert await shell(workspace, "echo hello; exit 2") == Output(
        "hello\n[exit code 2]", {"exit_code": 2, "timed_out": False}
    )


async def test_the_time_limit_comes_from_the_settings_unless_the_bee_asks(sessions):
    workspace = await sessions.workspace(command_timeout=0.05)
    late = await shell(workspace, "sleep 999")
    assert late.data == {"exit_code": None, "timed_out": True}
    assert "ran out of time" in late.text
    assert (await shell(workspace, "sleep 0.1", timeout=60)).data["exit_code"] == 0


@pytest.mark.parametrize("timeout", [0, -1, 1e9, float("nan")])
def test_a_time_limit_out_of_range_is_refused(timeout):
    with pytest.raises(ValidationError):
        ShellArguments(command="true", timeout=timeout)


async def test_a_command_that_names_the_checkout_acts_on_the_workspace(workspace, repository):
    await shell(workspace, f"cd '{repository}' && touch made")
    assert (workspace.root / "made").exists()
    assert not (repository / "made").exists()


async def test_a_token_in_the_output_is_masked(workspace):
    assert (await shell(workspace, "echo ghp_$(seq -s '' 30)")).text.startswith("[secret:")


async def test_only_a_test_run_waits_for_a_slot(workspace):
    async with workspace.test_slot(alone=True):
        await shell(workspace, "touch plain")
        with anyio.move_on_after(0.3):
            await shell(workspace, "touch tested; pytest --version")
    assert (await workspace.checkpoint()).paths == ("plain",)


@pytest.mark.parametrize(
    "command",
    [
        "pytest -x",
        "cd api && TZ=UTC .venv/bin/python -m pytest tests | tail",
        "for i in 1 2; do uv run pytest; done",
        "timeout 60 npx vitest run",
        "npm run test:unit",
        "go test ./...",
    ],
)
def test_a_test_run_is_recognised(command):
    assert is_test_run(command)


@pytest.mark.parametrize(
    "command", ["cat pytest.ini", "grep -r pytest .", "ls node_modules/jest", "go build", "jest=1"]
)
def test_a_mention_of_a_test_runner_is_no_test_run(command):
    assert not is_test_run(command)


async def test_colour_codes_are_left_out(workspace):
    assert (await shell(workspace, r"printf '\033[32mok\033[0m'")).text == "ok\n[exit code 0]"
