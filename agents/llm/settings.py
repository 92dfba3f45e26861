"""What a user can set about providers and prices."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ProviderSettings(BaseModel):
    """Changes a known provider. Under a new name, it adds a Chat Completions server."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    base_url: str | None = None
    api_key_env: str | None = None
    """The name of the variable that holds the key, so that no file holds the key itself."""
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 300.0
    """Seconds to wait for a reply to begin, and then for each further piece of it."""


class PriceSettings(BaseModel):
    """Dollars per million tokens. A cache price that is left out is the price of input."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
