"""Performs the browser actions of one tool call, asking for approval where it is needed."""

from collections.abc import Awaitable, Callable
from functools import partial
from operator import methodcaller
from typing import TYPE_CHECKING

from agents.core.calls import PendingCall
from agents.core.tool import Output, ToolContext, ToolError
from agents.features.web.addresses import Reach
from agents.features.web.browser.executable import find_browser
from agents.features.web.browser.view import PageStep, PageView
from agents.features.web.consent import reach_of, require_approval, require_grant
from agents.features.web.settings import WebSettings
from store.events.event import strings_in

if TYPE_CHECKING:
    from agents.features.web.browser.tab import Tab

TabAction = Callable[["Tab"], Awaitable[None]]

MAX_GRANTS_PER_STEP = 3
MAX_RECORDED_CHARACTERS = 2000
MAX_RECORDED_ELEMENTS = 100

_SENDS = "After a step in the browser, the page wants to send this. It may change something."


class BrowserCall:
    """One call's access to the actor's tab. Each action is a recorded observation."""

    view: PageView
    """The start of the page as last seen. Only as much as a judge can use is kept."""
    shown: str
    """The same page, as text for the bee."""

    def __init__(self, pending: PendingCall) -> None:
        self._pending = pending

    async def look(self, *, part: int = 1, element: int | None = None) -> None:
        """Read the page again. With `element`, `view` holds only that control."""
        await self._observe(None, part, element)

    async def open(self, url: str) -> None:
        await self._act(lambda tab: tab.open(url))

    async def back(self) -> None:
        await self._act(lambda tab: tab.back())

    async def take(self, step: PageStep, *, may_commit: bool = False) -> None:
        """Take a step, with the user's approval if it may submit, pay for or delete something.

        `may_commit` says that a judge suspects so, even if no rule does.
        """
        effect = step.commitment or ("submit, pay for or delete" if may_commit else None)
        if effect:
            description = f"{step} on {self.view.url}\n{step.element.form or ''}".strip()
            await require_approval(self._pending, description, f"It may {effect} something.")
        await self._act(lambda tab: tab.take(step, is_approved=effect is not None))

    async def _act(self, action: TabAction) -> None:
        """Run an action. If it navigates to a private address, ask for a grant and open that."""
        await self._observe(action)
        for _ in range(MAX_GRANTS_PER_STEP):
            if not self.view.wanted:
                return
            endpoint, url = self.view.wanted
            await require_grant(self._pending, endpoint)
            await self._observe(methodcaller("open", url))

    async def _observe(
        self, action: TabAction | None, part: int = 1, element: int | None = None
    ) -> None:
        reach = reach_of(self._pending)
        observed = await self._pending.observe(partial(_in_tab, action, reach, part, element))
        if observed.failed:
            raise ToolError(observed.text)
        if isinstance(observed.data, list):
            await self._ask_to_send(list(strings_in(observed.data)), part, element)
            return
        self.view, self.shown = PageView.model_validate(observed.data), observed.text

    async def _ask_to_send(self, requests: list[str], part: int, element: int | None) -> None:
        """Ask about the requests that a harmless-looking step has made, which the tab holds."""
        try:
            await require_approval(self._pending, "\n".join(requests), _SENDS)
        except ToolError:
            await self._pending.observe(
                partial(_in_tab, methodcaller("release", ()), reach_of(self._pending), 1, None)
            )
            raise
        await self._observe(methodcaller("release", requests), part, element)


async def _in_tab(
    action: TabAction | None,
    reach: Reach,
    part: int,
    element: int | None,
    context: ToolContext,
) -> Output:
    """Run an action in the actor's tab, and return the page as text and as a `PageView`.

    If the tab holds requests, the data is the list of those instead.
    """
    program = find_browser(context)
    from agents.features.web.browser.chromium import use_tab

    async with use_tab(context, program) as tab:
        tab.begin(reach.also(context.resources[WebSettings].allow))
        if action:
            await action(tab)
        if tab.held:
            return Output("", list(tab.held))
        view = await tab.view()
    kept = [each for each in view.elements if element in (None, each.number)][
        :MAX_RECORDED_ELEMENTS
    ]
    start = view.model_copy(
        update={"text": view.text[:MAX_RECORDED_CHARACTERS], "elements": tuple(kept)}
    )
    return Output("" if element else view.shown(part), start.model_dump(mode="json"))
