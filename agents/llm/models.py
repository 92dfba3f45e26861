"""`Models`: the entry point for calling any language model."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Self

import anyio

from agents.llm.endpoints import Endpoint, find_endpoint
from agents.llm.meter import Meter
from agents.llm.prices import ASSUMED, Prices, listed_window
from agents.llm.settings import PriceSettings, ProviderSettings
from agents.llm.windows import ServerWindow
from judges.core.errors import NetworkSetupError
from store.errors import InputError
from store.events.bee import TurnCompleted, TurnFailed
from store.events.session import Price
from store.masking import Masker
from store.projections.request import Request

if TYPE_CHECKING:
    from agents.llm.client import ModelClient


class Models:
    """Calls models by `PROVIDER:NAME`. Leaving the `async with` closes their connections."""

    def __init__(
        self,
        environ: Mapping[str, str],
        providers: Mapping[str, ProviderSettings],
        prices: Mapping[str, PriceSettings],
        masker: Masker,
        window: int | None = None,
    ) -> None:
        """`window` is the context window that the user has set."""
        self._chosen_window = window
        self._windows: dict[str, ServerWindow] = {}
        self._environ = environ
        self._providers = providers
        self._prices = Prices(prices)
        self._masker = masker
        self._clients: dict[str, ModelClient] = {}
        self._loading = anyio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with anyio.CancelScope(shield=True):
            while self._clients:
                await self._clients.popitem()[1].close()

    def check(self, name: str) -> None:
        """Raise `InputError` if the model could not be called. Uses no network."""
        self._find(name)

    def ceiling(self, name: str) -> Price | None:
        """Return the most that a million tokens can cost.

        An unknown price is assumed to be high for a hosted model, and is None for any other.
        """
        if (price := self._prices.ceiling(name)) or not self._find(name).is_hosted:
            return price
        return Price(input=ASSUMED.input, output=ASSUMED.output, is_assumed=True)

    def knows_cost(self, name: str) -> bool:
        """Whether the model has a price, or its provider says what each call cost."""
        return self._prices.ceiling(name) is not None or self._find(name).reports_cost

    async def ask_for_window(self, name: str) -> None:
        """Learn the model's window from its server, if that is the user's own and says."""
        with suppress(InputError, NetworkSetupError):  # The first call reports these.
            await self._server_window(name).ask()

    def window(self, name: str) -> int | None:
        """Return the model's context window in tokens, if it is known."""
        served = self._windows[name].tokens if name in self._windows else None
        known = filter(None, (self._chosen_window, served))
        return min(known, default=None) or listed_window(name)

    async def load(self, name: str) -> None:
        """Import and set up the model's library, ahead of the first call. Uses no model."""
        with suppress(Exception):  # That call tries again, and reports the error.
            await self._client(name)

    async def wait_while_loading(self) -> None:
        """Wait for a library that is being loaded, which other Python code would slow down."""
        async with self._loading:
            pass

    async def complete(
        self, request: Request, preview: Callable[[str], None], meter: Meter | None = None
    ) -> TurnCompleted | TurnFailed:
        """Make one attempt at a turn. `preview` gets the text as it arrives, not yet masked.

        A caller that may cancel the attempt passes a `meter`, to learn what it had used.
        """
        try:
            client = await self._client(request.model)
        except (InputError, NetworkSetupError) as error:
            return TurnFailed(kind="rejected", message=self._masker.mask(str(error)))
        except Exception as error:
            # An SDK can object to a model's name, or be badly installed.
            message = f"{request.model} could not be set up: {type(error).__name__}: {error}"
            return TurnFailed(kind="rejected", message=self._masker.mask(message))
        return await client.complete(request, preview, meter or Meter())

    def _find(self, name: str) -> Endpoint:
        endpoint = find_endpoint(name, self._environ, self._providers)
        # The user may have given the key's variable a name that does not look secret.
        self._masker.learn([endpoint.key or ""])
        return endpoint

    def _server_window(self, name: str) -> ServerWindow:
        if name not in self._windows:
            self._windows[name] = ServerWindow(self._find(name), self._chosen_window)
        return self._windows[name]

    async def _client(self, name: str) -> "ModelClient":
        if name not in self._clients:
            async with self._loading:
                if name not in self._clients:
                    endpoint = self._find(name)
                    # Importing an SDK takes seconds, in which other actors must keep running.
                    self._clients[name] = await anyio.to_thread.run_sync(
                        self._load, name, endpoint, abandon_on_cancel=True
                    )
        return self._clients[name]

    def _load(self, name: str, endpoint: Endpoint) -> "ModelClient":
        from agents.llm.client import ModelClient

        self._prices.ceiling(name)  # Reads the price list while off the event loop.
        return ModelClient(endpoint, self._prices, self._masker, self._server_window(name))
