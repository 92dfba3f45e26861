"""`jev` and `jev:HOST[/MODEL]`: TypeSafe's System One, direct or through another host."""

from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue

from judges.backends.service import ServiceJudge, base_url
from judges.core.errors import JudgeSetupError, NoAnswerError
from judges.core.judge import Judge, JudgeContext
from judges.core.questions import Choice, Question, Questions, Score, YesNo, yes_no

JEV_PRICE = 0.042
"""TypeSafe's price for a million input tokens, which hive assumes on every host."""


@dataclass(frozen=True)
class Host:
    """A service that hosts System One: its variables, default address and default model."""

    key_variable: str
    url_variable: str
    url: str
    model: str


HOSTS = {
    "typesafe": Host(
        "TYPESAFE_API_KEY", "TYPESAFE_BASE_URL", "https://api.typesafe.ai", "jev-latest"
    ),
    "openrouter": Host(
        "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", "https://openrouter.ai/api", "jev-latest"
    ),
    "vercel": Host(
        "AI_GATEWAY_API_KEY",
        "AI_GATEWAY_BASE_URL",
        "https://ai-gateway.vercel.sh/typesafe",
        "typesafe-ai/jev",
    ),
    "zen": Host("OPENCODE_API_KEY", "OPENCODE_BASE_URL", "https://opencode.ai/zen", "jev-1.13"),
    "cloudflare": Host(
        "CLOUDFLARE_API_TOKEN",
        "CLOUDFLARE_BASE_URL",
        "https://api.cloudflare.com/client/v4",
        "typesafe/jev",
    ),
}


class SystemOne(ServiceJudge):
    """A judge that calls the System One API."""

    def request(self, state: JsonValue, questions: Questions) -> JsonValue:
        return {"model": self.model, **_task(state, questions)}

    def read(self, body: Any, questions: Questions) -> object:
        return {name: _answer(body["answers"][name], questions[name]) for name in questions}

    def listed_price(self) -> float | None:
        return 0.0 if "free" in self.model else JEV_PRICE if "jev" in self.model else None


class CloudflareJev(SystemOne):
    """System One on Cloudflare, which nests the request under `input`."""

    def request(self, state: JsonValue, questions: Questions) -> JsonValue:
        return {"model": self.model, "input": _task(state, questions)}


def build(name: str, context: JudgeContext) -> Judge:
    host, _, model = name.partition(":")[2].partition("/")
    return build_at(host.lower() or "typesafe", model, name, context)


def build_at(host_name: str, model: str, name: str, context: JudgeContext) -> Judge:
    """Build the judge for one of `HOSTS`. An empty `model` means the host's default."""
    if (host := HOSTS.get(host_name)) is None:
        raise JudgeSetupError(f"{name!r} names no host of jev. Use one of {', '.join(HOSTS)}.")
    key = context.require(host.key_variable, name)
    if host_name == "cloudflare":
        return CloudflareJev(name, cloudflare_url(name, context), key, model or host.model, context)
    if host_name == "typesafe":
        model = model or context.environ.get("TYPESAFE_DEFAULT_MODEL", "").strip()
    url = base_url(context, host.url_variable, host.url).removesuffix("/v1")
    return SystemOne(name, f"{url}/v1/systemone", key, model or host.model, context)


def cloudflare_url(name: str, context: JudgeContext) -> str:
    host = HOSTS["cloudflare"]
    account = context.require("CLOUDFLARE_ACCOUNT_ID", name)
    return f"{base_url(context, host.url_variable, host.url)}/accounts/{account}/ai/run"


def _task(state: JsonValue, questions: Questions) -> dict[str, JsonValue]:
    return {"state": state, "questions": {name: _question(q) for name, q in questions.items()}}


def _question(question: Question) -> JsonValue:
    criteria: JsonValue = {**question.options}
    if isinstance(question, Score):
        criteria = [f"{level}: {meaning}" for level, meaning in question.options.items()]
    kind = {YesNo: "noul", Choice: "choice", Score: "score"}[type(question)]
    return {"type": kind, "instructions": question.instructions, "criteria": criteria}


def _answer(given: Any, question: Question) -> object:
    match question:
        case YesNo():
            return yes_no(given["noul"])
        case Choice():
            if given["choice"] not in question.options:
                raise NoAnswerError("the choice is not among the options")
            return given["probabilities"]
        case Score():
            levels = {str(index): level for index, level in enumerate(question.options)}
            return {levels[index]: p for index, p in given["probabilities"].items()}
