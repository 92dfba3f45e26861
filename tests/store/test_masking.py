import pytest

from agents.workspace.source import secrets_in_dotenv_files
from store.masking import Masker, secrets_in
from tests.support.repository import write

BODY = "Zx81" * 9


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("key: ", f"sk-ant-api03-{BODY}", ""),
        ("", f"ghp_{BODY}", "\n"),
        ("id=", "AKIA" + "Q7" * 8, " "),
        ("curl -H 'Authorization: Bearer ", "opaque.value", "'"),
        ('{"authorization": "Basic ', "dXNlcjpwYXNz", '"}'),
        ("X-Api-Key: ", BODY, ""),
        ("postgres://app:", "hunter22", "@db/app"),
        ('DB_PASSWORD="', "tr0ub4dor-and-3", '"'),
        ("DB_PASSWORD=", "Tr0ub4dor&3horse!", "\n"),
        ("SECRET_KEY = '", "django-insecure-x8#k2$9vq@!z7w^m4p", "'"),
        ("", f"eyJ{BODY}.{BODY}.{BODY}", ""),
        ("-----BEGIN RSA PRIVATE KEY-----\n", f"{BODY}\n{BODY}\n", "-----END RSA PRIVATE KEY-----"),
    ],
)
def test_text_in_the_shape_of_a_key_is_masked_and_the_text_around_it_is_not(before, secret, after):
    masked = Masker().mask(before + secret + after)

    assert secret.strip() not in masked
    assert masked.startswith(before + "[secret:")
    assert masked.endswith("]" + after)
    assert Masker().mask(masked) == masked


@pytest.mark.parametrize(
    "code",
    [
        "token = parse_oauth2_header(request)",
        "password = settings.DATABASE_PASSWORD_2",
        "task-runner-with-a-very-long-name-2",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "https://example.com:8080/a@b",
        'headers = {"Authorization": f"Bearer {token}"}',
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert Masker().mask(code) == code


def test_a_secret_has_one_placeholder_in_a_store_and_another_in_the_next():
    here, there = (Masker(salt, ["correct horse"]) for salt in (b"here", b"there"))

    first, second = here.mask("correct horse/correct horse").split("/")

    assert first == second != there.mask("correct horse")


def test_a_password_that_is_a_common_word_garbles_no_path():
    assert Masker(secrets=["postgres"]).mask("test_postgres.py") == "test_postgres.py"


def test_variables_are_secret_by_their_name():
    variables = {
        "MY_API_KEY": "a",
        "PGPASSWORD": "b",
        "KEYBOARD": "c",
        "TOKEN_FILE": "d",
        "PWD": "e",
    }

    assert secrets_in(variables) == ["a", "b"]


def test_every_string_of_a_json_value_is_masked():
    masker = Masker(secrets=["correct horse"])

    assert "horse" not in str(masker.mask_json({"correct horse": [{"a": "correct horse"}, 1]}))


def test_dotenv_files_at_any_depth_give_their_secrets_and_not_their_plain_values(tmp_path):
    write(tmp_path, {
        "a/b/.env.local": "PORT=8000\nMODEL=made-up-model-2025\nHOME_PAGE=https://shop.example/a\n"
        "STRIPE=Zk4madeup93Qx7\nDB_URL=postgres://me:made-up-login@db/shop\n",
        "deploy/prod.env": "HOOK=https://chat.example/T0/madeup0123456789madeup\n",
        "a/.env.example": "API_KEY=put-yours-here-1\n",
    })  # fmt: skip
    secrets = {"Zk4madeup93Qx7", "made-up-login", "madeup0123456789madeup"}
    assert set(secrets_in_dotenv_files(tmp_path)) == secrets
