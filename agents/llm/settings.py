"""The settings under `[providers.NAME]` and `[prices."MODEL"]`."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ProviderSettings(BaseModel):
    """Changes a known provider. Under a new name, it adds a Chat Completions server."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    base_url: str | None = None
    """The address, overriding the provider's variable."""
    api_key_env: str | None = None
    """The variable that must hold the key.

    Naming a variable keeps the key itself out of every file.
    """
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 300.0
    """Seconds of silence before or during a reply.

    Keep-alive pings do not reset it.
    """


class PriceSettings(BaseModel):
    """A model's price in dollars per million tokens. It overrides the bundled price list."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input: Dollars
    """Input tokens."""
    output: Dollars
    """Output tokens."""
    cache_read: Dollars | None = None
    """Cache reads; by default `input`."""
    cache_write: Dollars | None = None
    """Cache writes; by default `input`."""
