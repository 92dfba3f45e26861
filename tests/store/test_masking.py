import pytest

from store.masking import Masker, secrets_in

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
