from agents.patches.ties import MAX_FILES
from store.events.patch import Ties
from tests.support.repository import commit, git


async def ties(patch, repository, command, head=None):
    patches, start, end = await patch(command)
    found = await patches.ties(start, end, head or git(repository, "rev-parse", "HEAD"))
    return dict(zip((file.path for file in await patches.files(start, end)), found, strict=False))


async def test_imports_history_and_new_names_tie_a_test_to_its_module(patch, repository):
    for number in range(3):
        both = {"tax.py": f"RATE = {number}\n", "test_tax.py": f"import tax\n# {number}\n"}
        commit(repository, both)
    commit(repository, {"logo.css": "body {}\n"})
    found = await ties(
        patch,
        repository,
        "echo 'def levy(): ...' >> tax.py; echo 'tax.levy()' >> test_tax.py; echo a >> logo.css",
    )
    assert found["logo.css"] == Ties(commits=1)
    tied = found["tax.py"]
    assert (tied.imports, tied.commits, tied.shared_commits, tied.new_names) == (1, 3, 3, 1)
    assert 0 < tied.likeness <= 1


async def test_a_renamed_file_keeps_its_history_and_odd_files_have_no_ties(patch, repository):
    commit(repository, {"old name.py": "kept = 1\n"})
    command = r"git mv 'old name.py' é.py; printf '\0\377' > ':(top)*'; ln -s nowhere link"
    found = await ties(patch, repository, command)
    assert found == {"é.py": Ties(commits=1), ":(top)*": Ties(), "link": Ties()}


async def test_history_that_git_lacks_counts_as_none(patch, repository):
    found = await ties(patch, repository, "echo >> cart.py; echo >> shop.py", head="1" * 40)
    assert [each.commits for each in found.values()] == [0, 0]


async def test_one_file_has_no_ties_and_a_large_patch_has_them_for_its_first(patch, repository):
    assert await ties(patch, repository, "echo >> cart.py") == {}
    many = f"for n in $(seq {MAX_FILES + 5}); do echo $n > file$n; done"
    assert len(await ties(patch, repository, many)) == MAX_FILES
