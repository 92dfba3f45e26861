"""The settings under `[web]`."""

from contextlib import suppress
from ipaddress import ip_network
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, PositiveFloat


def _grant(text: str) -> str:
    with suppress(ValueError):
        if "/" in text:
            return str(ip_network(text))
        place = urlsplit(f"//{text}")
        if place.hostname and place.port != 0 and set(text).isdisjoint("*@?# "):
            return text
    raise ValueError(f"{text!r} is not a host, a host:port, or a network such as 10.0.0.0/8")


class WebSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    allow: tuple[Annotated[str, AfterValidator(_grant)], ...] = ()
    """Private places that bees may reach unasked: a host, a host and a port, or a network."""

    chromium: str | None = None
    """The browser's program, if it is not on PATH under one of its usual names."""

    timeout: PositiveFloat = 30
    """Seconds for one fetch with its redirects, or for one step in the browser."""
