import pytest

from agents.workspace.git.checkout import Checkout
from hive.config.settings import load_settings, set_mode, user_file
from hive.runtime.services import tiers_of
from store.errors import InputError
from tests.support.repository import write


@pytest.fixture
def load(repository):
    def load(own="", user="", environ=None, flags=None):
        write(repository, {"hive.toml": own})
        write(user_file().parent, {user_file().name: user})
        return load_settings(
            Checkout.find(repository), environ or {}, load.warnings.append, flags or {}
        )

    load.warnings = []
    return load


def test_flags_beat_variables_which_beat_the_repository_which_beats_the_user(load):
    settings = load(
        user="max_turns = 1\nmax_tokens = 1\nmax_bees = 1\nmax_output = 1",
        own="max_turns = 2\nmax_tokens = 2\nmax_bees = 2",
        environ={"HIVE_MAX_TURNS": "3", "HIVE_MAX_TOKENS": "3"},
        flags={"max_turns": 4},
    )

    assert [settings.max_output, settings.max_bees, settings.max_tokens, settings.max_turns] == [
        1,
        2,
        3,
        4,
    ]


def test_a_model_fills_every_tier_that_its_own_source_does_not_name(load):
    user = 'model = "a:all"\n[models]\nsmall = "a:small"'

    assert tiers_of(load(user=user)) == {"small": "a:small", "medium": "a:all", "large": "a:all"}
    assert set(tiers_of(load(user=user, flags={"model": "a:flag"})).values()) == {"a:flag"}


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load(own='\ufeffmax_time = "10M"\r\n\r\njudge = "none"\r\n') == load(
        own='max_time = 600\njudge = "none"'
    )


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        ("max_turn = 3", "unknown key 'max_turn'. Did you mean 'max_turns'"),
        ('Model = "a:b"', "Did you mean 'model'"),
        ("[workspace]\ncopi = []", "'workspace.copi'. Did you mean 'copy'"),
        ('[points."hive.relate"]\nmood = "off"', "Did you mean 'mode'"),
        ("max_turns = -1", "max_turns: Input should be greater"),
        ('judge = "none"\nmodel = ', "not valid TOML.*(line 2|end of document)"),
        ("a = " + "[" * 5000, "nested more than 100 deep"),
        ("a." * 100_000 + "a = 1", "more than 16 parts"),
        ("max_turns = " + "1" * 5000, "not valid TOML"),
        ("judge = 'é'".encode("utf-16"), "not UTF-8"),
    ],
    ids=range(10),
)
def test_a_broken_file_is_named_with_the_cause(load, own, cause):
    with pytest.raises(InputError, match=f"hive.toml.*{cause}"):
        load(own=own)


def test_a_misspelt_variable_is_an_error_but_another_programs_is_not(load):
    assert load(environ={"HIVE_HOME": "/opt", "HIVE_CONF_DIR": "/etc"}) == load()
    with pytest.raises(InputError, match="HIVE_MAX_TURNS"):
        load(environ={"HIVE_MAX_TURN": "3"})


def test_a_repository_sets_no_endpoint_or_command_until_trusted_nor_after_changing_it(load, hive):
    own = 'max_turns = 7\n[workspace]\nsetup = "make"\n[providers.openai]\nbase_url = "http://127.0.0.1:1"'
    untrusted = load(own=own)
    assert (untrusted.max_turns, untrusted.workspace.setup, untrusted.providers) == (7, None, {})
    assert "hive trust" in load.warnings[0]

    assert "make" in hive("trust").out

    assert load(own=own.replace("= 7", "= 8")).workspace.setup == "make"
    assert load(own=own.replace("make", "make evil")).workspace.setup is None
    hive("trust", "--revoke")
    assert load(own=own).workspace.setup is None


@pytest.mark.parametrize(
    "table", ["", '[points."hive.relate"]\nyes = 0.9', "[points.hive.relate]\nyes = 0.9"]
)
def test_setting_a_mode_keeps_the_rest_of_the_users_file(load, table):
    load(user=f"# Mine.\nmax_turns = 5\n{table}\n")

    set_mode("hive.relate", "off")

    text = user_file().read_text()
    assert text.startswith("# Mine.\nmax_turns = 5\n")
    point = load(user=text).points["hive.relate"]
    assert (point.mode, point.yes) == ("off", 0.9 if table else 0.8)
