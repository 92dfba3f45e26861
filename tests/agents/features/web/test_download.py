import ssl

import anyio
import pytest

from agents.core.tool import ToolError
from agents.features.web import addresses
from agents.features.web.addresses import Reach
from agents.features.web.download import download
from tests.support.site import Site, resolve_test_names


async def test_the_certificate_is_checked_against_the_name_and_not_the_address(
    tmp_path, monkeypatch
):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=shop.test"
    options = ["-addext", "subjectAltName=DNS:shop.test", "-keyout", key, "-out", certificate]
    await anyio.run_process([*command.split(), *options])
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(certificate, key)
    trusting = ssl.create_default_context(cafile=certificate)
    monkeypatch.setattr("agents.features.web.download._ssl_context", lambda: trusting)
    monkeypatch.setattr(addresses, "resolve", resolve_test_names)
    site, grants = Site("shop.test"), ["shop.test", "other.test"]
    site.socket = serving.wrap_socket(site.socket, server_side=True)
    site.pages["/"] = "Tea."

    with site:
        assert (await download(f"https://{site.place}/", Reach(grants))).body == b"Tea."
        with pytest.raises(ToolError, match="certificate"):
            await download(f"https://other.test:{site.server_port}/", Reach(grants))
