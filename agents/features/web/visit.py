"""One call's use of the browser. Each look and each step is a recorded effect."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from operator import methodcaller
from typing import TYPE_CHECKING

from agents.core.calls import PendingCall
from agents.core.tool import Output, ToolContext, ToolError
from agents.features.web.consent import granted_places, require_grant, require_yes
from agents.features.web.program import find_browser
from agents.features.web.settings import WebSettings
from agents.features.web.view import Step, View

if TYPE_CHECKING:
    from agents.features.web.tab import Tab

Move = Callable[["Tab"], Awaitable[None]]

GRANTS_A_STEP = 3
KEPT_CHARACTERS = 2000
KEPT_ELEMENTS = 100


class Visit:
    view: View
    """The start of the page as it was last seen, which is as much as a judge can use."""
    shown: str
    """That page, as the bee is shown it."""

    def __init__(self, pending: PendingCall) -> None:
        self._intent = pending

    async def look(self, *, part: int = 1, element: int | None = None) -> None:
        """With an `element`, the view holds no other."""
        await self._observe(None, part, element)

    async def open(self, url: str) -> None:
        await self._move(lambda tab: tab.open(url))

    async def back(self) -> None:
        await self._move(lambda tab: tab.back())

    async def take(self, step: Step, *, may_commit: bool = False) -> None:
        deed = step.commitment or ("submit, pay for or delete" if may_commit else None)
        if deed:
            action = f"{step} on {self.view.url}\n{step.element.form or ''}".strip()
            await require_yes(self._intent, action, f"It may {deed} something.")
        await self._move(lambda tab: tab.take(step, is_approved=deed is not None))

    async def _move(self, move: Move) -> None:
        await self._observe(move)
        for _ in range(GRANTS_A_STEP):
            if not self.view.wanted:
                return
            place, url = self.view.wanted
            await require_grant(self._intent, place)
            await self._observe(methodcaller("open", url))

    async def _observe(self, move: Move | None, part: int = 1, element: int | None = None) -> None:
        granted = granted_places(self._intent.journal)
        seen = await self._intent.observe(partial(_in_tab, move, granted, part, element))
        if seen.failed:
            raise ToolError(seen.text)
        self.view, self.shown = View.model_validate(seen.data), seen.text


async def _in_tab(
    move: Move | None, granted: Sequence[str], part: int, element: int | None, context: ToolContext
) -> Output:
    program = find_browser(context)
    from agents.features.web.chromium import tab_of

    async with tab_of(context, program) as tab:
        tab.begin([*context.resources[WebSettings].allow, *granted])
        if move:
            await move(tab)
        view = await tab.view()
    kept = [each for each in view.elements if element in (None, each.number)][:KEPT_ELEMENTS]
    start = view.model_copy(update={"text": view.text[:KEPT_CHARACTERS], "elements": tuple(kept)})
    return Output("" if element else view.shown(part), start.model_dump(mode="json"))
