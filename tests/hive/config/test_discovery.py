"""A guide, rule or skill behaves as in the program that it comes from.

The cases for Claude Code and Codex were compared with what those programs send to a model.
"""

from pathlib import Path

import pytest

from agents.features.capabilities.rules import matcher
from agents.support.bans import ban_on
from agents.workspace.git.checkout import Checkout
from hive.config.discovery.additions import set_trust
from hive.config.discovery.locations import LEADS_OUT_UNTRUSTED
from tests.hive.config.support import bans_in, found_in, reasons, trust
from tests.support.installing import claude_settings, skill
from tests.support.repository import commit, git, make_repository, write


def guidance(folder):
    return found_in(folder)[0].guidance


def rules_for(folder, path):
    return {each.text for each in found_in(folder)[0].inventory.rules if matcher(each.globs)(path)}


def skills(folder):
    return {each.name: each for each in found_in(folder)[0].inventory.skills}


def test_guides_are_read_above_the_checkout_and_below_it_even_if_git_ignores_them(repository):
    above = {
        "CLAUDE.md": "Above.",
        ".claude/rules/a.md": "Rule above.",
        "AGENTS.md": "Not Codex's.",
    }
    write(repository.parent, above)
    managed = {"CLAUDE.md": "Policy.", "managed-settings.json": '{"claudeMd": "In settings."}'}
    write(Path.home() / "claude-system", managed)
    codex = 'developer_instructions = "Be brief."\nproject_doc_fallback_filenames = ["TEAM.md"]'
    write(Path.home(), {".codex/config.toml": codex})
    files = {
        ".gitignore": "CLAUDE.local.md",
        ".claude/settings.json": '{"claudeMdExcludes": ["**/claude-system/*"], "claudeMd": "No."}',
        "api/AGENTS.md": "Usual.",
        "api/agents.override.md": "For now.",
        "api/TEAM.md": "Not needed.",
        "api/CLAUDE.local.md": "Mine.",
        "api/.claude/CLAUDE.md": "Tucked away.",
        "api/.claude/rules/sql.md": "---\npaths: '*.sql'\n---\nNo star.",
        "web/TEAM.md": "The team's.",
        "web/.cursor/rules/all.mdc": "---\nalwaysApply: true\n---\nNo jQuery.",
    }
    write(repository, files)

    always = guidance(repository)

    assert all(each in always for each in ("Above.", "Rule above.", "Policy.", "In settings."))
    assert "Be brief." in always
    assert not any(each in always for each in ("Not Codex's", "No.", "Mine.", "jQuery"))
    assert rules_for(repository, "api/db/a.sql") == {
        "For now.",
        "Mine.",
        "Tucked away.",
        "No star.",
    }
    assert rules_for(repository, "web/a.sql") == {"The team's.", "No jQuery."}
    assert reasons(repository)["api/AGENTS.md"] == "AGENTS.override.md replaces it"
    assert "No jQuery." in guidance(repository / "web")


def test_an_import_may_be_any_text_that_git_shows_but_not_an_ignored_file(repository):
    guide = (
        "See @README, @package.json and **@docs/a\\ b.md#top**. Ask @ann about @types/node.\n\n"
        "~~~\n@fenced.md\n~~~\n\n``@span.md`` <!-- @noted.md -->\n\n"
        "@.env @.git/config @logo.png @gone.md @pipeline.yml"
    )
    taken = {"README": "Read me.", "package.json": '{"name": 1}', "docs/a b.md": "Spaced."}
    taken["pipeline.yml"] = "---\nsteps: 1\n---\nmore: 2"
    unread = dict.fromkeys(("fenced.md", "span.md", "noted.md", ".env"), "UNREAD")
    write(repository, {"CLAUDE.md": guide, ".gitignore": ".env", "logo.png": "\0"} | taken | unread)
    trust(repository)

    assert all(text in guidance(repository) for text in taken.values())
    assert "UNREAD" not in guidance(repository)
    assert reasons(repository).keys() == {".env", ".git/config", "logo.png", "gone.md"}


def test_what_leads_out_of_the_checkout_is_read_once_that_very_path_is_trusted(repository):
    home = Path.home()
    mine = {"mine.md": "My way. @key", "key": "SECRET", "other.md": "Other.", "team/a.md": "Ours."}
    write(home, mine | {"shared/lint/SKILL.md": skill("Lint.")})
    write(repository, {"CLAUDE.local.md": "@~/mine.md @~/key", ".claude/skills/.keep": ""})
    (repository / ".claude/rules").symlink_to(home / "team")
    (repository / ".claude/skills/lint").symlink_to(home / "shared/lint")
    assert reasons(repository)["~/mine.md"] == LEADS_OUT_UNTRUSTED
    assert "My way" not in guidance(repository)
    assert not skills(repository)

    shown = trust(repository)

    assert shown["~/mine.md"] == {"reads": str(home / "mine.md")}
    write(repository, {"CLAUDE.md": "@~/other.md"})
    always = guidance(repository)
    assert [each in always for each in ("My way", "Ours", "SECRET", "Other")] == [1, 1, 0, 0]
    assert skills(repository).keys() == {"lint"}
    set_trust(Checkout.find(repository), trusted=False)
    assert "My way" not in guidance(repository)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_claude_codes_rules_lose_their_comments_except_in_code_and_sentences(repository, ending):
    text = (
        "A\n<!-- one\n\ntwo -->\n\n<!-- three --> B\n\nC <!-- kept -->\n\n```\n<!-- code -->\n```"
    )
    write(repository, {"CLAUDE.md": text.replace("\n", ending), "AGENTS.md": "<!-- Codex's -->"})
    write(repository, {".claude/rules/note.md": "<!-- only this -->"})

    always = guidance(repository)

    assert "A\n\nB\n\nC <!-- kept -->\n\n```\n<!-- code -->\n```" in always
    assert "<!-- Codex's -->" in always
    assert reasons(repository) == {".claude/rules/note.md": "it is empty"}


def test_each_program_reads_its_own_files_and_fields_in_its_folder_of_rules(repository):
    files = {
        ".cursor/rules/README.md": "About these rules.",
        ".cursor/rules/team/notes.MD": "---\nalwaysApply: true\n---\nWrong ending.",
        ".cursor/rules/top.mdc": "---\nglobs: *.md\n---\nCursor's top. @lib/model.ts",
        ".claude/rules/any.md": '---\npaths: ["*.md", "!draft.md"]\n---\nAny depth.',
        ".claude/rules/top.md": "---\npaths: /*.md\n---\nClaude's top.",
        ".claude/rules/folder.md": "---\npaths: docs\n---\nThe folder.",
        ".claude/rules/copied.md": "---\nglobs: '*.zz'\nalwaysApply: false\n---\nUnconditional.",
        ".claude/rules/stray.mdc": "Stray.",
        "lib/model.ts": "export {}",
    }
    write(repository, files)

    assert guidance(repository) == "From .claude/rules/copied.md:\n\nUnconditional."
    tops = {"Cursor's top. @lib/model.ts", "export {}", "Claude's top."}
    assert rules_for(repository, "a.md") == {*tops, "Any depth."}
    assert rules_for(repository, "docs/a.md") == {"Any depth.", "The folder."}
    assert rules_for(repository, "lib/draft.md") == set()
    assert reasons(repository) == {
        ".cursor/rules/README.md": "Cursor reads only the .mdc files there",
        ".cursor/rules/team/notes.MD": "Cursor reads only the .mdc files there",
        ".claude/rules/stray.mdc": "Claude Code reads only the .md files there",
    }


def test_claude_codes_skills_and_commands_are_named_described_and_ranked_as_it_does(repository):
    home, manual = Path.home(), {"disable-model-invocation": "yes"}
    write(home, {f".claude/skills/{name}/SKILL.md": skill("Mine.") for name in ("twin", "audit")})
    write(home, {"claude-system/.claude/skills/audit/SKILL.md": skill("The company's.")})
    files = {
        ".claude/settings.json": '{"skillOverrides": {"quiet": "name-only"}}',
        ".claude/skills/twin/SKILL.md": skill("The project's.", name="Another"),
        ".claude/skills/bare/SKILL.md": "# Release\n\nCut a\nrelease.\n\nSteps.",
        ".claude/skills/when/SKILL.md": skill("Lint.", when_to_use="Before a commit."),
        ".claude/skills/quiet/SKILL.md": skill("Unsaid."),
        ".claude/skills/retired/old/SKILL.md": skill("Put away."),
        ".claude/skills/.off/SKILL.md": skill("Put away."),
        ".claude/commands/db/seed.md": "Seed the database.",
        ".claude/commands/ship.md": skill("Ship.", **manual),
        ".claude/commands/when.md": "A skill outranks a command.",
        ".agents/skills/linked/SKILL.md": skill("Shared."),
        "web/.claude/skills/when/SKILL.md": skill("Lint the web."),
        ".github/copilot-instructions.md": "Copilot's.",
    }
    write(repository, files)
    (repository / ".claude/skills/linked").symlink_to("../../.agents/skills/linked")

    found = skills(repository)

    assert {name: each.description for name, each in found.items()} == {
        "twin": "Mine.",
        "audit": "The company's.",
        "bare": "Release: Cut a release.",
        "when": "Lint. - Before a commit.",
        "quiet": "",
        "db-seed": "Seed the database.",
        "linked": "Shared.",
        "web-when": "Lint the web.",
    }
    assert found["web-when"].globs == ("web/**",)
    assert found["linked"].is_template
    assert reasons(repository).keys() == {
        "~/.claude/skills/audit/SKILL.md",
        ".claude/skills/twin/SKILL.md",
        ".claude/skills/retired/old/SKILL.md",
        ".claude/skills/.off",
        ".claude/commands/ship.md",
        ".claude/commands/when.md",
        ".github/copilot-instructions.md",
    }


def test_no_skill_runs_a_command_once_claude_code_is_set_to_run_none(repository):
    write(repository, {".claude/skills/a/SKILL.md": skill("A.", "Today is !`date`.")})
    assert skills(repository)["a"].commands == ("date",)

    write(Path.home(), {".claude/settings.json": '{"disableSkillShellExecution": true}'})

    assert skills(repository)["a"].commands == ()


def test_a_subfolders_settings_ban_for_a_start_in_that_folder(repository):
    claude_settings(repository / "api", deny=["Bash(make *)", "Read(./keys/**)", "Edit(/a.sql)"])
    write(repository, {"api/src/a.py": "", "web/.claude/settings.json": "{"})

    assert not bans_in(repository)
    assert "only for a start in api/" in reasons(repository)["api/.claude/settings.json"]
    bans = bans_in(repository / "api/src")
    assert [each.rule for each in bans if each.kind == "command"] == ["Bash(make *)"]
    assert ban_on(bans, "read", "api/keys/a", str(repository))
    assert ban_on(bans, "edit", "api/a.sql", str(repository))
    assert not ban_on(bans, "edit", "a.sql", str(repository))


def test_a_submodules_guides_apply_to_its_files(repository, tmp_path):
    files = {"CLAUDE.md": "Whole. @setup.cfg", "setup.cfg": "Imported.", "src/AGENTS.md": "Inner."}
    library = make_repository(tmp_path / "library", files | {".mcp.json": "{}"})
    git(repository, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/lib")
    commit(repository, {})

    found = rules_for(repository, "vendor/lib/src/a.py")

    assert found == {"Whole. @setup.cfg", "Imported.", "Inner."}
    assert not rules_for(repository, "shop.py")
    assert "vendor/lib/.mcp.json" in reasons(repository)


def test_a_skill_stays_hidden_and_a_rule_keeps_its_paths_however_they_are_saved(repository):
    hiding = {
        "spaced": "description: a\r\ndisable-model-invocation : TRUE",
        "quoted": 'description: a\n"disable-model-invocation": true',
        "indented": "  description: a\n  disable-model-invocation: true",
        "off": "description: a",
        "shown": "description: a",
    }
    write(
        repository, {f".claude/skills/{n}/SKILL.md": f"---\n{e}\n---\nA" for n, e in hiding.items()}
    )
    files = {
        ".claude/Settings.json": '{"skillOverrides": {"off": "off"}}',
        ".agents/skills/release/SKILL.md": "---\ndescription: a\n---\nA",
        ".agents/skills/release/Agents/OpenAI.yaml": "policy:\n  allow_implicit_invocation: false",
        ".claude/rules/web.md": "---\npaths:\n# The front end\n  - web/**\n---\nNo jQuery.",
    }
    write(repository, files)
    (repository / "AGENTS.md").write_bytes("Café first.\r\n".encode("utf-16"))

    assert skills(repository).keys() == {"shown"}
    assert rules_for(repository, "web/a.js") == {"No jQuery."}
    assert guidance(repository) == "From AGENTS.md:\n\nCafé first."
