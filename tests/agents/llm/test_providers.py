import pytest

from agents.llm.endpoints import find_endpoint
from agents.llm.settings import ProviderSettings
from store.errors import InputError

LOCAL = "http://127.0.0.1:8080/v1"


@pytest.mark.parametrize(
    ("name", "environ", "words"),
    [
        ("gpt-5.6", {}, "PROVIDER:NAME"),
        ("openai: ", {}, "PROVIDER:NAME"),
        (":gpt-5.6", {}, "PROVIDER:NAME"),
        ("antropic:claude", {}, "Did you mean 'anthropic'"),
        ("qqq:model", {}, "Use one of anthropic, "),
        ("anthropic:claude", {}, "Set ANTHROPIC_API_KEY"),
        ("openai-chat:gpt", {"OPENAI_API_KEY": " ", "OPENAI_BASE_URL": ""}, "Set OPENAI_API_KEY"),
        ("openai:gpt", {"OPENAI_BASE_URL": "https://api.openai.com/v1/"}, "Set OPENAI_API_KEY"),
        ("openai:gpt", {"OPENAI_API_KEY": "“pasted”"}, "OPENAI_API_KEY holds a character"),
        ("openai:gpt", {"OPENAI_BASE_URL": "localhost:8080"}, "OPENAI_BASE_URL is not a web"),
        ("openai:gpt", {"OPENAI_BASE_URL": "http://localhost:port"}, "is not a web address"),
        ("ollama:qwen3:8b", {}, "Set OLLAMA_BASE_URL"),
    ],
)
def test_a_model_that_cannot_be_called_is_refused_with_the_remedy(name, environ, words):
    with pytest.raises(InputError, match=words):
        find_endpoint(name, environ, {})


def test_a_server_of_ones_own_needs_no_key():
    endpoint = find_endpoint("openai-chat:qwen3:8b", {"OPENAI_BASE_URL": LOCAL}, {})

    assert (endpoint.model, endpoint.url, endpoint.key) == ("qwen3:8b", LOCAL, None)


def test_stray_spaces_line_ends_and_capitals_change_nothing():
    tidy = {"OPENAI_BASE_URL": LOCAL, "OPENAI_API_KEY": "key"}
    untidy = {"OPENAI_BASE_URL": f" {LOCAL}/\r", "OPENAI_API_KEY": "key\r\n"}

    assert find_endpoint("OpenAI: gpt ", untidy, {}) == find_endpoint("openai:gpt", tidy, {})


def test_settings_outrank_the_providers_own_variables():
    environ = {"OPENAI_BASE_URL": "http://127.0.0.1:1", "OPENAI_API_KEY": "usual", "WORK": "work"}
    settings = {"openai": ProviderSettings(base_url=LOCAL, api_key_env="WORK")}

    endpoint = find_endpoint("openai:gpt", environ, settings)

    assert (endpoint.url, endpoint.key) == (LOCAL, "work")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (ProviderSettings(base_url=LOCAL, api_key_env="LAB_KEY"), "Set LAB_KEY"),
        (ProviderSettings(), "Set providers.lab.base_url"),
    ],
)
def test_a_provider_from_settings_must_be_whole(settings, words):
    with pytest.raises(InputError, match=words):
        find_endpoint("lab:model", {}, {"lab": settings})


def test_a_key_written_in_place_of_its_variable_is_not_echoed():
    settings = {"openai": ProviderSettings(api_key_env="sk-the-key-itself")}

    with pytest.raises(InputError, match="name of a variable") as refusal:
        find_endpoint("openai:gpt", {}, settings)

    assert "sk-the" not in str(refusal.value)


def test_neither_the_key_nor_a_password_in_the_address_is_shown():
    environ = {"OPENAI_BASE_URL": "http://me:hunter2@127.0.0.1:8080", "OPENAI_API_KEY": "hunter3"}

    endpoint = find_endpoint("openai:gpt", environ, {})

    assert endpoint.host == "127.0.0.1:8080"
    assert "hunter" not in repr(endpoint)
