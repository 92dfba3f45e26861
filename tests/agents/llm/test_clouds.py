"""Gemini, Vertex AI, Bedrock and Azure, each through its own SDK and wire."""

import os
from importlib import metadata

import pytest

from agents.llm.endpoints import find_endpoint
from agents.llm.models import Models
from agents.llm.settings import ProviderSettings
from agents.sandbox.home import credentials
from agents.workspace.variables import build_variables, without_provider_keys
from store.errors import InputError
from store.masking import Masker
from store.projections.request import AssistantMessage, Request, ToolMessage, UserMessage
from tests.agents.llm.conftest import READ
from tests.support.apis.clouds import ANSWER, SIGNATURE, USAGE, Converse, Gemini
from tests.support.cloud_server import KEY, TOKEN, CloudServer
from tests.support.model_server import http_error

GEMINI, VERTEX = "google:gemini-3.8-flash", "google-cloud:gemini-3.8-flash"
VERTEX_CLAUDE = "google-cloud:claude-sonnet-5-5"
BEDROCK = "bedrock:eu.anthropic.claude-sonnet-5-5"
OLD_BEDROCK = "bedrock:eu.anthropic.claude-sonnet-4-5-20250929-v1:0"
BEARER = ("Authorization", f"Bearer {TOKEN}")
IN_PROJECT = "/projects/shop-1/locations/global/publishers"


@pytest.fixture
def cloud(tmp_path, monkeypatch):
    with CloudServer() as server:
        for name, value in server.environ(tmp_path).items():
            monkeypatch.setenv(name, value)
        yield server


def opened(masker=None, **providers):
    return Models(os.environ, providers, {}, masker or Masker())


async def turn(models, model, *messages, thinking="high"):
    history = [UserMessage("What is RATE?"), *messages]
    return await models.complete(
        Request("bee-1", model, "Be brief.", history, (READ,), 4096, thinking), len
    )


@pytest.mark.parametrize(
    ("model", "more", "path", "header"),
    [
        (GEMINI, {}, "/v1beta/models/gemini-3.8-flash:stream", ("x-goog-api-key", KEY)),
        (VERTEX, {}, f"/v1beta1{IN_PROJECT}/google/models/gemini-3.8-flash:stream", BEARER),
        (VERTEX, {"GOOGLE_CLOUD_API_KEY": KEY}, "/v1beta1/publishers/", ("x-goog-api-key", KEY)),
        (VERTEX_CLAUDE, {}, f"/v1{IN_PROJECT}/anthropic/models/claude-sonnet-5-5:", BEARER),
        (BEDROCK, {}, "/model/eu.anthropic.", ("Authorization", "/eu-west-1/bedrock/aws4_request")),
        (OLD_BEDROCK, {"AWS_BEARER_TOKEN_BEDROCK": TOKEN}, "/model/eu.anthropic.", BEARER),
        ("azure:gpt-5.6", {}, "/openai/v1/chat/completions", ("api-key", KEY)),
        ("azure-responses:gpt-5.6", {}, "/openai/v1/responses", ("api-key", KEY)),
        (
            "azure:gpt-5.6",
            {"OPENAI_API_VERSION": "2024-10-21"},
            "/openai/deployments/gpt-5.6/chat/completions?api-version=2024-10-21",
            ("api-key", KEY),
        ),
        (
            "azure-responses:gpt-5.6",
            {"AZURE_OPENAI_API_KEY": "", "AZURE_OPENAI_AD_TOKEN": TOKEN},
            "/openai/v1/responses",
            BEARER,
        ),
    ],
)
async def test_a_cloud_takes_a_call_and_its_signed_thinking_back_and_is_priced(
    cloud, monkeypatch, model, more, path, header
):
    for name, value in {**more, "ALL_PROXY": f"socks://127.0.0.1:{cloud.server_port}"}.items():
        monkeypatch.setenv(name, value)
    async with opened() as models:
        first = await turn(models, model)
        [read] = first.calls
        reply = AssistantMessage(first.text, first.calls, first.native)
        second = await turn(models, model, reply, ToolMessage(read, "RATE = 0.19"))

    assert (read.tool, read.arguments) == ("read", {"path": "shop.py"})
    assert getattr(second, "text", second) == ANSWER
    assert second.usage.cost > 0
    assert models.window(model) >= 200_000
    sent = cloud.requests[-1]
    assert sent.path.startswith(path)
    assert header[1] in sent.headers[header[0]]
    assert sent.headers["X-Hive-Actor"] == "bee-1"
    if not cloud.behind.requests:
        assert SIGNATURE in str(sent.body)
        assert second.usage.model_dump(include=set(USAGE)) == USAGE


@pytest.mark.parametrize("model", [VERTEX, BEDROCK])
def test_a_session_runs_on_a_cloud_and_its_log_holds_no_credential(cloud, hive, model):
    options = ("--model", model, "--judge", "none", "--permissions", "full")

    done = hive.json("run", "What is RATE?", "--bee", "Read shop.py.", *options)

    assert ANSWER in done["report"]
    assert done["usage"]["cost"] > 0
    assert hive.events("--type", "tool.returned")
    assert not hive.events("--type", "turn.failed")
    assert "made-up" not in hive("log", "--json").out


@pytest.mark.parametrize(("model", "wire"), [(GEMINI, Gemini), (BEDROCK, Converse)])
async def test_each_documented_error_is_one_request_and_is_told_in_its_own_words(
    cloud, model, wire
):
    async with opened() as models:
        for kind, (_, _, words) in wire.errors.items():
            cloud.failure, cloud.requests = kind, []
            failed = await turn(models, model)

            assert (failed.kind, len(cloud.requests)) == (kind, 1)
            assert failed.retryable == (kind in ("overloaded", "rate_limit"))
            assert f": {words}" in failed.message
            assert not failed.usage.cost


@pytest.mark.parametrize("model", [GEMINI, BEDROCK])
@pytest.mark.parametrize("failure", ["cut", "stalled"])
async def test_a_stream_that_ends_early_or_stalls_is_no_reply(cloud, model, failure):
    cloud.failure = failure
    timeout = ProviderSettings(timeout=0.3 if failure == "stalled" else 30)
    async with opened(google=timeout, bedrock=timeout) as models:
        failed = await turn(models, model)

    assert (failed.kind, failed.retryable) == ("connection", True)


@pytest.mark.parametrize(
    ("status", "code", "message", "kind"),
    [
        (
            401,
            "401",
            "Access denied due to invalid subscription key or wrong API endpoint.",
            "auth",
        ),
        (429, "429", "Requests have exceeded token rate limit of your pricing tier.", "rate_limit"),
        (404, "DeploymentNotFound", "The API deployment does not exist.", "rejected"),
        (400, "context_length_exceeded", "The maximum context length is 128000.", "overflow"),
    ],
)
async def test_azures_errors_are_told_apart(cloud, status, code, message, kind):
    cloud.behind.script = lambda _: http_error(
        status, {"error": {"code": code, "message": message}}
    )
    async with opened() as models:
        failed = await turn(models, "azure:shop-bot")

    assert (failed.kind, len(cloud.requests)) == (kind, 1)
    assert message in failed.message


@pytest.mark.parametrize("model", [VERTEX, VERTEX_CLAUDE])
async def test_a_revoked_login_is_refused_and_not_retried(cloud, model):
    cloud.failure = "revoked"
    async with opened() as models:
        failed = await turn(models, model)

    assert (failed.kind, failed.retryable) == ("auth", False)
    assert "invalid_grant" in failed.message
    assert "Google Cloud login" in failed.message


@pytest.mark.parametrize(
    ("model", "unset", "remedy"),
    [
        (VERTEX, "GOOGLE_APPLICATION_CREDENTIALS", "gcloud auth application-default login"),
        (BEDROCK, "AWS_SHARED_CREDENTIALS_FILE", "Set AWS_BEARER_TOKEN_BEDROCK or AWS_PROFILE"),
        (BEDROCK, "AWS_CONFIG_FILE", "Set AWS_REGION"),
        ("azure:gpt", "AZURE_OPENAI_ENDPOINT", "Set AZURE_OPENAI_ENDPOINT"),
        ("vertex:gemini", "GEMINI_API_KEY", "Did you mean 'google-cloud'"),
    ],
)
async def test_what_a_cloud_lacks_is_named_before_any_request(
    cloud, monkeypatch, model, unset, remedy
):
    monkeypatch.delenv(unset)
    async with opened() as models:
        failed = await turn(models, model)

    assert remedy in failed.message
    assert (failed.retryable, cloud.requests) == (False, [])


@pytest.mark.parametrize(("model", "extra"), [(GEMINI, "google"), (BEDROCK, "bedrock")])
def test_a_missing_extra_is_named(cloud, monkeypatch, model, extra):
    monkeypatch.setattr(metadata.Distribution, "discover", lambda **_: iter(()))

    with pytest.raises(InputError, match=rf"pipx install --force '.\[{extra}\]'"):
        opened().check(model)


@pytest.mark.parametrize(
    ("name", "environ", "url"),
    [
        ("google:m", {"GOOGLE_API_KEY": KEY}, "https://generativelanguage.googleapis.com"),
        ("google-cloud:m", {}, "https://aiplatform.googleapis.com"),
        (
            "google-cloud:m",
            {"GOOGLE_CLOUD_LOCATION": "us-east5"},
            "https://us-east5-aiplatform.googleapis.com",
        ),
        (
            "bedrock:m",
            {"AWS_REGION": "us-west-2"},
            "https://bedrock-runtime.us-west-2.amazonaws.com",
        ),
        (
            "azure:m",
            {"AZURE_OPENAI_ENDPOINT": "https://x.example/openai/deployments/m/chat?api-version=1"},
            "https://x.example/openai/v1",
        ),
    ],
)
def test_a_clouds_address_follows_its_own_variables(name, environ, url):
    assert find_endpoint(name, environ, {}).url == url


async def test_the_clouds_credentials_are_masked_and_kept_from_commands(cloud):
    masker = Masker()
    async with opened(masker) as models:
        for model in (GEMINI, VERTEX, BEDROCK):
            await turn(models, model)
    keys = ["AWS_BEARER_TOKEN_BEDROCK", "AZURE_OPENAI_AD_TOKEN", "GOOGLE_CLOUD_API_KEY"]
    keys = dict.fromkeys([*keys, "ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY"], KEY)
    files = ("GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE")

    assert "made-up" not in masker.mask(f"{KEY} {TOKEN} made-up-aws-secret")
    assert without_provider_keys(keys) == build_variables(keys, with_credentials=True) == {}
    assert {os.environ[name] for name in files} <= set(map(str, credentials(os.environ)))
