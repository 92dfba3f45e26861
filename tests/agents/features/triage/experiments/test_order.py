from tests.support.repository import commit, make_repository
from tests.support.triage import CHECK, UNCONFINED, UNITTEST, reproduces, scripted, triage

STATE = """import os, unittest
class T(unittest.TestCase):
    def test_a(self): {}
    def test_b(self): pass
    def test_c(self): {}
"""
SHUFFLING = """
import random

def pytest_addoption(parser):
    parser.addoption("--randomly-seed", type=int)

def pytest_configure(config):
    with open({counter!r}, "a+") as counter:
        counter.write(".")
        config.option.randomly_seed = config.option.randomly_seed or counter.tell()

def pytest_collection_modifyitems(config, items):
    if "no:randomly" not in config.invocation_params.args and config.option.randomly_seed % 2 == 0:
        items.reverse()
"""


def test_a_polluter_among_hundreds_is_found_in_a_few_runs(tmp_path):
    many = "import os, pytest\n@pytest.mark.parametrize('n', range(300))\n"
    many += "def test_n(n): n == 171 and os.chdir('/')\n"
    files = {"test_a.py": many, "test_b.py": "def test_reads(): open('test_b.py').close()\n"}
    shop = make_repository(tmp_path / "shop", files)

    result = triage(shop)

    assert result.summary == ("pollution", None, True)
    assert result.findings[0]["check"].endswith("'test_a.py::test_n[171]' test_b.py::test_reads")
    assert result.runs <= 8
    assert reproduces(result.findings[0], shop)


def test_pollution_is_traced_through_files_classes_and_imports(tmp_path):
    files = {
        ".gitignore": "*.lock\n",
        "Makefile": "test:\n\tpython -m pytest -q -x .\n",
        "test_a.py": "import os, unittest\nclass T(unittest.TestCase):\n"
        "    def test_harmless(self): pass\n"
        "    def test_locks(self): open('db.lock', 'w').close()\n"
        "    def test_opens(self): assert not os.path.exists('db.lock')\n"
        "def test_mode(): assert 'MODE' not in os.environ\n",
        "test_z.py": "import os\nos.environ['MODE'] = 'z'\ndef test_z(): pass\n",
    }
    result = triage(make_repository(tmp_path / "shop", files), "--test-command", "make test")
    assert "pollution by `test_a.py::T::test_locks`" in result.finding_of("test_opens")["text"]
    assert "pollution by importing `test_z.py`" in result.finding_of("test_mode")["text"]


def test_a_shuffled_suite_gets_new_seeds_and_its_polluter_is_named(tmp_path):
    files = {
        "conftest.py": SHUFFLING.format(counter=str(tmp_path / "counter")),
        "test_a.py": "def test_reads(): open('test_a.py').close()\n",
        "test_z.py": "import os\ndef test_moves(): os.chdir('/')\n",
    }
    result = triage(make_repository(tmp_path / "shop", files), *UNCONFINED)

    assert result.summary == ("pollution", None, True)
    assert "pollution by `test_z.py::test_moves`" in result.report
    assert "runs, each in a new random order" in result.report


def test_a_test_that_needs_an_earlier_one_is_found_by_reversing_a_suite_that_passes(tmp_path):
    test = STATE.format("os.environ['URL'] = 'x'", "del os.environ['URL']")
    result = triage(make_repository(tmp_path / "shop", {"test_it.py": test}), *UNITTEST)

    assert result.summary == ("needs_earlier_test", None, True)
    assert "unless `test_it.T.test_a` has run first" in result.report
    assert "It passed as you run it." in result.report


def test_a_test_that_is_run_alone_is_not_blamed_on_the_commit_that_made_it_need_another(tmp_path):
    sets = "os.environ['DATABASE_URL'] = 'x'"
    shop = make_repository(tmp_path / "shop", {"test_it.py": STATE.format(sets, "pass")})
    commit(shop, {"test_it.py": STATE.format(sets, "del os.environ['DATABASE_URL']")})

    by_command = triage(shop, "--test-command", "python -m unittest test_it.T.test_c")
    by_name = triage(shop, "test_c", *UNITTEST)

    assert by_command.summary == by_name.summary == ("needs_earlier_test", None, True)
    assert by_name.causes[0]["error"] == "KeyError: 'DATABASE_URL'"


def test_a_flaky_test_is_blamed_on_no_commit_and_gets_its_rate(tmp_path):
    shop, file = scripted(tmp_path), tmp_path / "count"
    commit(shop, {"check": f"echo >> {file}; test $(( $(wc -l < {file}) % 4 )) = 0\n"})

    result = triage(shop, *CHECK, *UNCONFINED)

    assert result.summary == ("flaky", None, True)
    assert "It failed 15 of 20 identical runs" in result.report
