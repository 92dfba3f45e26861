import pytest

from hive.config.paths import BUILT_IN
from hive.config.playbooks.loader import load_playbook
from hive.runtime import repo_context
from store.errors import InputError
from tests.support.model_server import call
from tests.support.repository import write

AUDIT = """
goal = "Audit it."
[[steps]]
name = "map"
roles = ["scout"]
[[steps]]
name = "audit"
roles = ["auditor"]
focus = "Check the sums"
"""


@pytest.mark.parametrize("path", sorted(BUILT_IN.glob("*.toml")), ids=lambda path: path.stem)
def test_every_built_in_playbook_loads(path, tmp_path):
    assert load_playbook(path.stem.upper(), tmp_path, tmp_path).name == path.stem


def test_users_bring_their_own_playbook_role_and_prompt(hive, serve, repository):
    files = {
        "Audit.toml": "\ufeff" + AUDIT.replace("\n", "\r\n"),
        "roles/auditor.toml": 'prompt = "Count every $cent."\ntools = ["read"]',
        "prompts/brief.md": "Do: $focus",
    }
    write(repository / ".hive/playbooks", files)
    server = serve(
        {"bee-1": ["It is in shop.py."], "bee-2": [call("shell", command="ls"), "It adds up."]}
    )

    assert hive.json("run", "-p", "audit")["report"] == "It adds up."

    first, second = server.of("bee-2")
    assert first.tools == ["read", "recall"]
    assert "Count every $cent." in first.text
    assert first.last.startswith("Do: Check the sums")
    assert "> It is in shop.py." in first.last
    assert "no such tool" in second.last
    hive.assert_replays()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            AUDIT.replace("auditor", "reviewr"),
            "line 8: there is no role 'reviewr'. Did you mean 'reviewer'",
        ),
        (AUDIT.replace("focus", "focal"), "line 9: .*Did you mean 'focus'"),
        (
            AUDIT.replace('["scout"]', '"scout"\nafter = "audit"') + "[roles.auditor]",
            "line 4: .*cycle: map -> audit -> map",
        ),
        (
            AUDIT + 'after = ["mop"]\n[roles.auditor]',
            "line 10: there is no step 'mop'. Did you mean 'map'",
        ),
        (AUDIT + "criteria = [{}]", "line 10: .*either a command"),
        (AUDIT + '[roles.auditor]\ntools = ["reed"]', "no tool 'reed'. Did you mean 'read'"),
        (AUDIT + 'fan_out = "plan"\n[roles.auditor]', "planned by the queen"),
        (AUDIT + 'fan_out = "leads"\n[roles.auditor]', "must follow a step of probes"),
        (AUDIT + 'criteria = [{ command = "$test_comand -q" }]', "line 10: .*would then pass"),
        ("", "steps"),
    ],
    ids=range(10),
)
def test_a_faulty_playbook_is_refused_before_anything_runs(tmp_path, text, cause):
    write(tmp_path, {"mine.toml": text})

    with pytest.raises(InputError, match=f"mine.toml.*{cause}"):
        load_playbook("mine.toml", tmp_path, tmp_path)


def test_a_repository_cannot_replace_a_built_in_playbook(tmp_path):
    write(tmp_path, {".hive/playbooks/triage.toml": AUDIT})

    assert not load_playbook("triage", tmp_path, tmp_path).needs_model


def test_a_large_repository_is_shown_by_its_folders():
    files = [f"src/{part}/{number}.py" for part in "ab" for number in range(300)]

    assert repo_context.overview(files) == "src/a/ (300 files)\nsrc/b/ (300 files)"
