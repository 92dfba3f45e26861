"""Classifies a failed model call, words it for the user, and says whether to retry it."""

import json
import re

import httpx2
from pydantic_ai import exceptions as errors

from agents.llm.endpoints import Endpoint
from agents.llm.meter import OverrunError
from agents.llm.stops import UnfinishedError, WindowFullError
from agents.llm.windows import TruncatedError, UnknownWindowError
from judges.core.network import connection_advice
from store.events.bee import FailureKind, TurnFailed
from store.masking import Masker

MAX_DETAIL_CHARACTERS = 280

_NEVER_CLEARS = re.compile(
    r"(?i)insufficient.(?:balance|credit|funds|quota)|exceeded_current_quota|per.day|daily"
    r"|budget.(?:has been )?exceeded"
)
"""How servers that pydantic-ai has no rule for word an HTTP 429 that is not about the rate."""
_IS_BUSY = re.compile(r"(?i)overload|high demand|(?:at|no|over).capacity|capacity.exceeded")
"""How a gateway words an overload that it passes on under another status."""

# The first match wins, so a subclass must come before its base class.
_KINDS: list[tuple[type[Exception], FailureKind]] = [
    (errors.ModelQuotaExceededError, "quota"),
    (errors.ModelRateLimitError, "rate_limit"),
    (errors.ModelUnavailableError, "overloaded"),
    (errors.ModelContextWindowExceededError, "overflow"),
    (TruncatedError, "overflow"),
    (WindowFullError, "overflow"),
    (UnknownWindowError, "rejected"),
    (errors.ContentFilterError, "rejected"),
    (errors.ModelAuthenticationError, "auth"),
    (errors.ModelRequestRejectedError, "rejected"),
    (errors.ModelConnectionError, "connection"),
    (TimeoutError, "connection"),
    (UnfinishedError, "connection"),
    (errors.UserError, "rejected"),
]
_TRANSIENT: set[FailureKind] = {"rate_limit", "overloaded", "connection", "server"}
_CAUSES: dict[FailureKind, str] = {
    "quota": "The account at {host} is out of credit or over its spending limit",
    "rate_limit": "{host} is limiting the rate of requests",
    "overloaded": "{host} is overloaded",
    "overflow": "The conversation is too long for the context window of {model}",
    "auth": "{host} refused the key",
    "rejected": "{host} rejected the request for {model}",
    "connection": "The connection to {host} failed",
    "server": "{host} failed to answer",
}


def describe_failure(
    error: Exception, endpoint: Endpoint, masker: Masker, *, begun: bool
) -> TurnFailed:
    """Turn an exception into a `TurnFailed`. `begun` says that the reply had started to stream."""
    kind = _kind(error)
    return TurnFailed(
        kind=kind,
        message=_message(error, kind, endpoint, masker),
        ending="cut" if begun else "failed",
        retryable=_is_retryable(error, kind),
        retry_after=error.retry_after if isinstance(error, errors.ModelAPIError) else None,
    )


def is_free(error: Exception) -> bool:
    """Whether a request that failed before its reply began cannot have been billed.

    It was turned away or never left. After a server's error or a lost connection, it may have been.
    """
    cause: BaseException | None = error
    while cause and not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
        cause = cause.__cause__
    return cause is not None or _kind(error) not in ("server", "connection")


def is_too_large(error: Exception) -> bool:
    """Whether one request is more than a limit on tokens per minute ever allows."""
    return isinstance(error, errors.ModelAPIError) and "Request too large for" in str(error.body)


def _kind(error: Exception) -> FailureKind:
    match error:
        case errors.ModelHTTPError(status_code=413):
            return "overflow"
        case errors.ModelRateLimitError() if is_too_large(error):
            return "overflow"
        case errors.ModelRateLimitError(retry_after=None) if _NEVER_CLEARS.search(str(error.body)):
            return "quota"
        case errors.ModelHTTPError(status_code=status, body=body) if (
            status >= 498
        ):  # Groq's is 498.
            if _IS_BUSY.search(str(body)):
                return "overloaded"
    if isinstance(error, errors.ModelAPIError) and "exceed_context_size_error" in str(error.body):
        return "overflow"  # llama.cpp's own name for it
    for category, kind in _KINDS:
        if isinstance(error, category):
            return kind
    if isinstance(error, errors.ModelHTTPError) and error.status_code < 500:
        return "server" if error.status_code == 409 else "rejected"
    return "server"


def _is_retryable(error: Exception, kind: FailureKind) -> bool:
    """Go by the kind, unless `x-should-retry` overrules it. Quota and overflow never retry."""
    if isinstance(error, errors.ModelHTTPError) and kind not in ("quota", "overflow"):
        advice = (error.headers or {}).get("x-should-retry")
        if advice in ("true", "false"):
            return advice == "true"
    return kind in _TRANSIENT


def _message(error: Exception, kind: FailureKind, endpoint: Endpoint, masker: Masker) -> str:
    cause = _CAUSES[kind].format(host=endpoint.host, model=endpoint.model)
    if isinstance(error, errors.ModelHTTPError):
        cause += f" (HTTP {error.status_code})"
    # Masked before it is cut, or the cut could leave half a secret that no longer matches.
    detail = _one_line(masker.mask(_detail(error, endpoint)))
    message = f"{cause}: {detail.rstrip('.')}." if detail else f"{cause}."
    return masker.mask(message + _remedy(error, kind, endpoint))


def _remedy(error: Exception, kind: FailureKind, endpoint: Endpoint) -> str:
    if kind == "overflow" and not isinstance(error, TruncatedError):
        return " Set [context] window to the model's size, or use a model with a larger one."
    settings = f"providers.{endpoint.provider}"
    match error:
        case errors.ModelAuthenticationError():
            return f" Check {endpoint.credentials}."
        case errors.ModelHTTPError(status_code=404) if endpoint.may_lack_version:
            return " Check the model's name, and the address, which usually ends in /v1."
        case errors.ModelConnectionError():
            return connection_advice(error, endpoint.url)
        case UnknownWindowError():
            return " Set [context] window to the size with which it loads the model."
        case errors.ModelNotFoundError() | errors.ModelEmptyResponseError():
            return " Check the model's name and the provider's address."
        case TimeoutError():
            return f" If the server is only slow, raise {settings}.timeout."
    return ""


def _one_line(text: str) -> str:
    start = "".join(each if each.isprintable() else " " for each in text[:MAX_DETAIL_CHARACTERS])
    return " ".join(start.split()) + ("…" if len(text) > MAX_DETAIL_CHARACTERS else "")


def _detail(error: Exception, endpoint: Endpoint) -> str:
    match error:
        case TimeoutError():
            return f"nothing came for {endpoint.timeout:g} s"
        case TruncatedError():
            return f"it has {error} tokens, which OLLAMA_CONTEXT_LENGTH or LM Studio can raise"
        case UnknownWindowError():
            return "it cuts long prompts unseen, and is too old to say at what size"
        case OverrunError():
            return "the reply ran on past its limit, and was broken off"
        case UnfinishedError():
            return "the reply broke off before its end" + f" ({error})" * bool(str(error))
        case WindowFullError():
            return "it filled up during the reply"
        case errors.ModelHTTPError(body=body):
            return _server_message(body)
        case errors.ModelConnectionError(message=message):
            return str(_root_cause(error)) or message
        case errors.ModelAPIError(message=message):
            return message
    return f"{type(error).__name__}: {error}"


def _root_cause(error: BaseException) -> BaseException:
    """Return the innermost cause, such as a DNS error. An SDK says only "Connection error"."""
    return _root_cause(error.__cause__) if error.__cause__ else error


def _server_message(body: object) -> str:
    """Extract the message from an error response's body."""
    match body:
        case {"error": inner} | {"message": inner} | {"detail": inner}:
            return _server_message(inner)
        case {"Error": {"Message": inner}} | [inner]:  # AWS, and Gemini over Chat Completions
            return _server_message(inner)
        case str():
            return body
    return json.dumps(body, default=str) if body else ""
