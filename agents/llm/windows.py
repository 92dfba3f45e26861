"""Asks a server of the user's own for the context window with which it has loaded a model.

llama.cpp and vLLM refuse a request that does not fit. Ollama and LM Studio drop a part of it
without a word, and load a model only when it is first called.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import anyio

from agents.llm.endpoints import Endpoint

if TYPE_CHECKING:
    import httpx2

ASK_SECONDS = 3.0


class TruncatedError(Exception):
    """The server answered a request that does not fit its window, so it read only a part."""


class UnknownWindowError(Exception):
    """The server is one that truncates, and is too old to say at what size."""


Reader = Callable[[Any, str], Iterator[int | None]]
"""Yields the window of each loaded model of this name, or None if the server does not say."""


def _ollama(body: Any, model: str) -> Iterator[int | None]:
    for each in body["models"]:
        if each["name"].lower() in (model, f"{model}:latest"):
            yield each.get("context_length")


def _llama_cpp(body: Any, model: str) -> Iterator[int | None]:
    yield body["default_generation_settings"]["n_ctx"]


def _lm_studio(body: Any, model: str) -> Iterator[int | None]:
    for each in body["models"]:
        for instance in each["loaded_instances"]:
            if model in (each["key"].lower(), instance["id"].lower()):
                yield instance["config"]["context_length"]


def _older_lm_studio(body: Any, model: str) -> Iterator[int | None]:
    for each in body["data"]:
        if each["id"].lower() == model and each["state"] == "loaded":
            yield each.get("loaded_context_length")


def _vllm(body: Any, model: str) -> Iterator[int | None]:
    # Every server has this list, so one that gives no length is not taken for vLLM.
    yield {each["id"].lower(): each for each in body["data"]}[model]["max_model_len"] or 0


_READERS: dict[str, Reader] = {
    "/api/ps": _ollama,
    "/props": _llama_cpp,
    "/api/v1/models": _lm_studio,
    "/api/v0/models": _older_lm_studio,
    "/v1/models": _vllm,
}


class ServerWindow:
    """One model's window. A path that the server turns out not to have is not asked for again."""

    def __init__(self, endpoint: Endpoint, chosen: int | None) -> None:
        self._endpoint = endpoint
        self._chosen = chosen
        is_own = not endpoint.is_hosted or endpoint.provider in ("ollama", "vllm")
        self._paths = list(_READERS) if is_own and endpoint.region is None else []
        self._answered: set[str] = set()
        self._is_withheld = self._truncates = False
        self.tokens: int | None = None

    async def check(self, sent_tokens: int) -> None:
        """Raise if a request that the server has answered may have been truncated."""
        if self.tokens is None or sent_tokens > self.tokens:
            await self.ask()
            # The server is up, so a path that has never answered would only delay each turn.
            self._paths = [each for each in self._paths if each in self._answered]
        if self._is_withheld and not self._chosen:
            raise UnknownWindowError
        if self._truncates and self.tokens and sent_tokens > self.tokens:
            raise TruncatedError(self.tokens)

    async def ask(self) -> None:
        """Bring `tokens` up to date. A server that is down or slow leaves it as it is."""
        if not self._paths:
            return
        import httpx2  # Too slow for a command that calls no model.

        from judges.core.network import http_client

        with anyio.move_on_after(ASK_SECONDS), suppress(httpx2.HTTPError):
            async with http_client(self._endpoint.url) as http:
                for path in list(self._paths):
                    try:
                        if await self._read(http, path):
                            return
                    except (ValueError, LookupError, TypeError, AttributeError):
                        self._paths = [each for each in self._paths if each != path]

    async def _read(self, http: "httpx2.AsyncClient", path: str) -> bool:
        endpoint = self._endpoint
        response = await http.get(
            endpoint.url.removesuffix("/v1") + path,
            headers={"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {},
        )
        if response.is_server_error:
            return False  # It may still be loading the model.
        found = list(_READERS[path](response.json(), endpoint.model.lower()))
        self._answered.add(path)
        self._is_withheld = None in found
        if sizes := [int(each) for each in found if each and each > 0]:
            self.tokens = min(sizes)
            self._truncates = _READERS[path] not in (_llama_cpp, _vllm)
        return bool(sizes) or self._is_withheld
