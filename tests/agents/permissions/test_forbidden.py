import pytest

from agents.permissions.forbidden import forbids, paths_written_by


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
