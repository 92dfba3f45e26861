"""The settings under `[web]`."""

from contextlib import suppress
from ipaddress import ip_network
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, PositiveFloat


def _host_or_network(text: str) -> str:
    """Validate one entry of `allow`."""
    with suppress(ValueError):
        if "/" in text:
            return str(ip_network(text))
        place = urlsplit(f"//{text}")
        if place.hostname and place.port != 0 and set(text).isdisjoint("*@?# "):
            return text
    raise ValueError(f"{text!r} is not a host, a host:port, or a network such as 10.0.0.0/8")


class WebSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    allow: tuple[Annotated[str, AfterValidator(_host_or_network)], ...] = ()
    """Private hosts or networks that need no approval, such as `"localhost:3000"` or
    `"10.20.0.0/16"`. Hosts match by name.

    So `localhost` does not cover `127.0.0.1`. A network matches by address.
    """

    chromium: str | None = None
    """The browser's path, if not on `PATH`."""

    timeout: PositiveFloat = 30
    """Seconds per fetch or browser step.

    A fetch's redirects count towards it.
    """
