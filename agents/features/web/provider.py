"""Offers the web tools as capabilities."""

from typing import Any

from agents.core.tool import Tool, ToolContext, ToolProvider
from agents.features.web.browser.executable import find_browser
from agents.features.web.browser.tool import Browser
from agents.features.web.fetch import Fetch
from store.events.capability import Capability, CapabilityContents, CapabilityTool

CAPABILITIES = [
    Capability(
        kind="web",
        name=Fetch.name,
        description="Read a web page, online documentation or an HTTP API's reply at a URL.",
    ),
    Capability(
        kind="web",
        name=Browser.name,
        description="Drive a real browser: open a web app, click, fill in forms, see the page.",
    ),
]

WEB_TOOLS: dict[str, Tool[Any]] = {Fetch.name: Fetch(), Browser.name: Browser()}


class WebProvider(ToolProvider):
    async def open(self, capability: Capability, context: ToolContext) -> CapabilityContents:
        if capability.name == Browser.name:
            find_browser(context)
        return CapabilityContents(
            tools=(CapabilityTool.of(WEB_TOOLS[capability.name].schema(), None),)
        )

    def tool(self, capability: str, recorded: CapabilityTool) -> Tool[Any]:
        return WEB_TOOLS[recorded.name]
