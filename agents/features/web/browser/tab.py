"""One bee's browser context, with its own cookies, pages and proxy."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from typing import Any

import anyio
from playwright.async_api import Browser, BrowserContext, Dialog, Error, Page, Request, Route

from agents.core.tool import ToolError
from agents.features.web.addresses import HostAndPort, Reach
from agents.features.web.browser.proxy import Proxy, open_proxy
from agents.features.web.browser.view import PageStep, PageView
from store.masking import Masker

VIEW_LIMITS = {"characters": 500_000, "elements": 500}
MAX_REMARKS = 5
MAX_PAGES = 8
MAX_URL_CHARACTERS = 300
ACTION_TIMEOUT_MS = 5000
QUIET_SECONDS = 0.2
MAX_SETTLE_SECONDS = 3

_DESCRIBE = files(__package__).joinpath("view.js").read_text(encoding="utf-8")
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_NUMBER = "data-hive-number"
_CONTROLS = (
    "a[href], button, input, select, textarea, summary, [onclick], [contenteditable=true], "
    "[role=button], [role=link], [role=tab], [role=menuitem], [role=option], [role=checkbox], "
    "[role=radio], [role=switch]"
)


class Tab:
    """Acts on the newest page of a Playwright context, and describes it."""

    def __init__(self, context: BrowserContext, proxy: Proxy, masker: Masker) -> None:
        self._context = context
        self._proxy = proxy
        self._masker = masker
        self._next_number = 1
        self._loading: set[Request] = set()
        self._holds_writes = False
        self._held: list[Route] = []
        self.begin(Reach())
        context.on("page", self._on_page)
        context.on("dialog", self._on_dialog)
        context.on("weberror", lambda failed: self._remark(f"Script error: {failed.error.message}"))
        context.on("request", lambda request: self._loading.add(request))
        context.on("requestfinished", lambda request: self._loading.discard(request))
        context.on("requestfailed", self._on_request_failed)

    def begin(self, reach: Reach) -> None:
        """Start a step with this reach, and clear what was noted during the last one."""
        self._proxy.begin_step(reach)
        self._remarks: list[str] = []
        self._unreached: list[str] = []
        self._accepts_dialogs = False
        self._loading.clear()

    async def route(self, route: Route) -> None:
        """Send a request on, or hold it if it writes and follows a step that had no approval."""
        request = route.request
        if not self._holds_writes or request.method in _SAFE_METHODS:
            with suppress(Error):
                await route.continue_()
        elif request.resource_type == "ping":
            # A beacon expects no answer, so the page works without it.
            with suppress(Error):
                await route.abort()
        else:
            self._held.append(route)
            self._loading.discard(request)

    async def release(self, approved: Sequence[str]) -> None:
        """Send the held requests that the user has approved, and cancel the others."""
        held, self._held, self._holds_writes = self._held, [], not approved
        for route in held:
            with suppress(Error):
                if self._described(route) in approved:
                    self._loading.add(route.request)
                    await route.continue_()
                else:
                    await route.abort("aborted")
        if held:
            await self._settle()

    def _described(self, route: Route) -> str:
        return self._masker.mask(f"{route.request.method} {route.request.url}")[:MAX_URL_CHARACTERS]

    async def open(self, url: str) -> None:
        await self.release(())
        self._holds_writes = False
        page = self._page if self._context.pages else await self._context.new_page()
        try:
            response = await page.goto(url, wait_until="domcontentloaded", timeout=0)
        except Error:
            # Use a new page, since Chromium's error page loads later and would interrupt the next
            # navigation.
            await _close(page)
            await self._context.new_page()
            if failure := self._failure():
                raise ToolError(failure) from None
            if not self._needed_grant():
                raise
        else:
            if response and not response.ok:
                self._remark(f"The server answered with status {response.status}.")
        await self._settle()

    async def back(self) -> None:
        """Go back in the history. A pop-up with no history is closed instead."""
        page, url = self._page, self._page.url
        await page.go_back(wait_until="commit", timeout=0)
        if page.url == url and len(self._context.pages) > 1:
            await page.close()
        await self._settle()

    async def take(self, step: PageStep, *, is_approved: bool) -> None:
        """Click, type or press Enter. Confirmation dialogs are accepted only if `is_approved`."""
        # An approval covers the element and its form only as they were when it was asked for.
        if step.element not in (await self.view()).elements:
            raise ToolError("The page has changed, so nothing was done. Look again.")
        self._accepts_dialogs = is_approved
        self._holds_writes = not is_approved and step.action != "type"
        control = self._page.locator(f"[{_NUMBER}='{step.element.number}']")
        if step.action == "click":
            await control.click(timeout=ACTION_TIMEOUT_MS, no_wait_after=True)
        elif step.action == "enter":
            await control.press("Enter", timeout=ACTION_TIMEOUT_MS, no_wait_after=True)
        elif step.element.kind == "choice":
            await control.select_option(label=step.text, timeout=ACTION_TIMEOUT_MS)
        else:
            await control.fill(step.text, timeout=ACTION_TIMEOUT_MS)
        await self._settle()
        self._accepts_dialogs = False

    @property
    def held(self) -> list[str]:
        """The method and URL of each request that waits for the user's approval."""
        return sorted(set(map(self._described, self._held)))

    async def view(self) -> PageView:
        """Describe the current page, with secrets masked."""
        try:
            described = await self._describe()
        except Error:  # The page may have navigated away just then.
            await self._settle()
            described = await self._describe()
        refused = ", ".join(sorted(map(str, self._proxy.refused))[:MAX_REMARKS])
        remarks = [f"Not loaded, as they need a grant: {refused}."] if refused else []
        remarks += filter(None, [self._failure()])
        view = PageView.model_validate(
            self._masker.mask_json(described | {"remarks": self._remarks + remarks})
        )
        view.wanted = self._needed_grant()
        self._next_number = max([self._next_number, *(each.number + 1 for each in view.elements)])
        return view

    async def _describe(self) -> Any:
        await self._page.wait_for_load_state("domcontentloaded", timeout=0)
        given = {"attribute": _NUMBER, "next": self._next_number, "limits": VIEW_LIMITS}
        return await self._page.locator(_CONTROLS).evaluate_all(_DESCRIBE, given)

    @property
    def _page(self) -> Page:
        if not self._context.pages:
            raise ToolError("No page is open, or it has been closed since. Use `open`.")
        return self._context.pages[-1]

    async def _settle(self) -> None:
        """Wait until no request is in flight, for at most `MAX_SETTLE_SECONDS`."""
        with anyio.move_on_after(MAX_SETTLE_SECONDS):
            while True:
                await anyio.sleep(QUIET_SECONDS)
                if not self._loading:
                    return

    def _needed_grant(self) -> tuple[HostAndPort, str] | None:
        """Return the endpoint and URL of a navigation that failed for lack of a grant."""
        endpoints = ((HostAndPort.of(url), url) for url in self._unreached)
        return next((each for each in endpoints if each[0] in self._proxy.refused), None)

    def _failure(self) -> str | None:
        """Return why a navigation of this step could not connect, if one could not."""
        return next(
            filter(None, map(self._proxy.failed.get, map(HostAndPort.of, self._unreached))), None
        )

    def _on_request_failed(self, request: Request) -> None:
        self._loading.discard(request)
        if request.is_navigation_request() and request.url.startswith("http"):
            with suppress(Error):  # The first request of a pop-up has no frame yet.
                if request.frame.parent_frame:
                    return
            self._unreached.append(request.url)

    async def _on_page(self, page: Page) -> None:
        page.on("crash", _close)
        if len(self._context.pages) > MAX_PAGES:
            await _close(self._context.pages[0])

    async def _on_dialog(self, dialog: Dialog) -> None:
        accepts = self._accepts_dialogs or dialog.type in ("alert", "beforeunload")
        self._remark(f"A dialog was {'accepted' if accepts else 'dismissed'}: {dialog.message}")
        with suppress(Error):
            await (dialog.accept() if accepts else dialog.dismiss())

    def _remark(self, text: str) -> None:
        if len(self._remarks) < MAX_REMARKS:
            self._remarks.append(text)


async def _close(page: Page) -> None:
    with suppress(Error):
        await page.close()


@asynccontextmanager
async def open_tab(browser: Browser, masker: Masker) -> AsyncIterator[Tab]:
    """Create a browser context behind its own proxy, and yield it as a `Tab`."""
    async with open_proxy() as proxy:
        context = await browser.new_context(
            # By default, Chromium bypasses a proxy for loopback and link-local addresses.
            proxy={"server": proxy.url, "bypass": "<-loopback>"},
            accept_downloads=False,
            service_workers="block",
        )
        try:
            tab = Tab(context, proxy, masker)
            await context.route("**/*", tab.route)
            yield tab
        finally:
            proxy.shut()  # Chromium sends the requests that are held when it closes.
            with anyio.move_on_after(5, shield=True), suppress(Error):
                await context.close()
