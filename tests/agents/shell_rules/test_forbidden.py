import pytest

from agents.shell_rules.forbidden import forbids, paths_removed_by, paths_written_by


@pytest.mark.parametrize(
    ("constraint", "path"),
    [
        ("Never edit migrations/", "migrations/0001.py"),
        ("Never edit migrations/.", "./app/Migrations/0001.py"),
        ("never edit migrations", "docs/../migrations/0001.py"),
        ("Don't touch the tests folder", "tests/test_a.py"),
        ("Please don\u2019t change `my notes.md`", "my notes.md"),
        ("Do not modify setup.py or anything under docs/", "docs/a.md"),
        ("No changes to *.lock files", "web/yarn.lock"),
        ("Leave cart.py alone", "/home/user/shop/cart.py"),
        ("src/gen/** is read-only", "src/gen/a/b.ts"),
        ("cart.py must not be changed", "cart.py"),
        ("Fix it without touching café.py", "café.py"),
        ("Stay out of vendor/; use the wrapper", "vendor/x.c"),
        ("Never edit, move or delete migrations/", "migrations/1.py"),
        ("Don't add or change anything in gen/", "gen/a.py"),
        ("Never edit migrations/. Run the tests before you finish.", "migrations/1.py"),
    ],
)
def test_a_path_that_a_constraint_names_is_forbidden(constraint, path):
    assert forbids(constraint, path)


@pytest.mark.parametrize(
    ("constraint", "path"),
    [
        ("Never edit migrations/", "docs/migrations.md"),
        ("Only edit src/", "src/a.py"),
        ("Don't edit anything outside src/", "src/a.py"),
        ("Don't touch cart.py, change shop.py instead", "shop.py"),
        ("Don't change the API of cart.py", "cart.py"),
        ("Don't forget to update CHANGELOG.md", "CHANGELOG.md"),
        ("Never edit existing files in migrations/", "migrations/0009.py"),
        ("Use tabs in shop.py", "shop.py"),
        ("Don't change the API", "api/views.py"),
        ("Don't edit cart.py if the tests pass", "cart.py"),
        ("Never edit migrations/. Except to add one.", "migrations/2.py"),
    ],
)
def test_a_path_that_a_constraint_only_mentions_is_not(constraint, path):
    assert not forbids(constraint, path)


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("echo x >> a/b && cat c", ["a/b"]),
        ("cd a && sed -i s/x/y/ b", ["a/b"]),
        ("cp a b; sh -c 'rm -f c'", ["b", "c"]),
        ("sed s/x/y/ a | grep b", []),
    ],
)
def test_the_files_that_a_command_plainly_writes_are_found(command, paths):
    assert list(paths_written_by(command)) == paths


@pytest.mark.parametrize("ban", ["Don't delete any tests", "tests/ must not be moved or renamed"])
def test_a_ban_on_removing_a_path_lets_it_be_edited(ban):
    assert not forbids(ban, "tests/test_a.py")
    assert forbids(ban, "tests/test_a.py", is_removed=True)


def test_a_move_removes_its_source_and_not_its_target():
    assert list(paths_removed_by("git mv a b; rm -r c; git; touch d")) == ["a", "c"]
