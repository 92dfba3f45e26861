import asyncio
import json
import shutil
import signal
from contextlib import ExitStack, contextmanager

import anyio
import pytest
from playwright.sync_api import expect, sync_playwright

# Without these, Chromium looks up its maker's hosts at every start.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

# An emulated graphics card costs more processor time than the pages do.
NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]

LOCAL = ("http://127.0.0.1:", "file:", "data:")

expect.set_options(timeout=60_000)


@contextmanager
def inspecting(hive, *options):
    """Run `hive ui`, and yield the address that it prints."""
    server = hive.warm.start("ui", "--json", *options)
    try:
        line = server.stdout.readline()
        assert line, server.stderr.read()
        yield json.loads(line)["address"]
    finally:
        server.send_signal(signal.SIGINT)
        _, errors = server.communicate(timeout=60)
    assert server.returncode == 130, errors
    assert "Traceback" not in errors, errors


@pytest.fixture
def inspect():
    with ExitStack() as servers:
        yield lambda *arguments: servers.enter_context(inspecting(*arguments))


@pytest.fixture(scope="module")
def window():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET + NO_GPU)
        yield browser.new_context(viewport={"width": 1400, "height": 900})
        browser.close()


@pytest.fixture
def _commands_beside_the_browser(monkeypatch):
    """Playwright leaves its suspended loop marked as running, and a command starts its own."""
    run = anyio.run

    def run_beside(*arguments):
        suspended = asyncio._get_running_loop()
        asyncio._set_running_loop(None)
        try:
            return run(*arguments)
        finally:
            asyncio._set_running_loop(suspended)

    monkeypatch.setattr(anyio, "run", run_beside)


@pytest.fixture
def page(window, _commands_beside_the_browser):
    """A page that fails its test if it raises, breaks its own policy or asks another host."""
    page, faults = window.new_page(), []
    page.set_default_timeout(60_000)
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on("request", lambda asked: asked.url.startswith(LOCAL) or faults.append(asked.url))
    yield page
    page.close()
    window.set_offline(False)
    assert not faults
