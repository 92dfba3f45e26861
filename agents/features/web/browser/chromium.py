"""Starts the user's Chromium so that it can reach the network only through a tab's proxy."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial

import anyio
from playwright.async_api import Browser, Error, async_playwright

from agents.core.tool import ToolContext, ToolError
from agents.features.web.browser.proxy import LOOPBACK
from agents.features.web.browser.tab import Tab, open_tab
from agents.features.web.settings import WebSettings

_FLAGS = (
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-gpu",
)
_INHERITED = ("PATH", "HOME", "TMPDIR", "LANG", "XDG_RUNTIME_DIR")


@asynccontextmanager
async def use_tab(context: ToolContext, program: str) -> AsyncIterator[Tab]:
    """Yield the actor's tab for one step, within `web.timeout`. All actors share one Chromium."""
    start = partial(_open_chromium, program, context.environ)
    browser = await context.pool.get("chromium", start)
    if not browser.is_connected():
        await context.pool.drop("chromium")
        browser = await context.pool.get("chromium", start)
    key = ("tab", context.actor, browser)
    try:
        with anyio.fail_after(context.resources[WebSettings].timeout):
            yield await context.pool.get(
                key, partial(open_tab, browser, context.masker), context.actor
            )
    except TimeoutError:
        await context.pool.drop(key)
        raise ToolError(
            f"The page took over {context.resources[WebSettings].timeout:g} s, and was closed."
        ) from None
    except Error as error:
        reason = error.message.partition("\n")[0][:500]
        raise ToolError(f"The browser could not do that. {reason}") from None


@asynccontextmanager
async def _open_chromium(program: str, environ: Mapping[str, str]) -> AsyncIterator[Browser]:
    playwright = await async_playwright().start()
    try:
        try:
            browser = await playwright.chromium.launch(
                executable_path=program,
                args=_FLAGS,
                env={name: environ[name] for name in _INHERITED if name in environ},
                chromium_sandbox=os.geteuid() != 0,  # Its sandbox cannot start as root.
            )
        except Error as error:
            raise ToolError(f"{program} did not start: {error.message[:500]}") from None
        yield browser
    finally:
        with anyio.move_on_after(10, shield=True):
            await playwright.stop()
