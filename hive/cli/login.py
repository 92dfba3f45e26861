"""The commands that sign in to an MCP server, and out of it."""

import os

import click

from agents.features.capabilities.servers.definition import keys_in
from agents.features.capabilities.servers.oauth import sign_in, sign_out
from agents.features.capabilities.servers.server import McpServer
from agents.features.capabilities.skill_files import slug
from hive.cli.command import Invocation, command
from hive.cli.terminal import print_err, print_out
from hive.config.discovery.inventory import discover_with_report
from hive.config.settings import load_settings
from store.errors import InputError
from store.masking import Masker


@command(json_keys="{server, issuer}", cancellable=True)
@click.argument("server")
async def login(invocation: Invocation, server: str) -> None:
    """Sign in to an MCP server with your browser.

    hive keeps the tokens and refreshes them. It never uses another program's.
    """
    found = _http_server(invocation, server)
    if not found.may_sign_in:
        raise InputError(f"{found.name} has a key in its definition. Remove that to sign in.")
    issuer = await sign_in(found, Masker(secrets=keys_in(found.settings)))
    invocation.print(
        {"server": found.name, "issuer": issuer},
        lambda _: print_out(f"Signed in to {found.name} at {issuer}"),
    )


@command(json_keys="{server, revoked}")
@click.argument("server")
async def logout(invocation: Invocation, server: str) -> None:
    """Delete an MCP server's tokens, and ask their issuer to revoke them."""
    found = _http_server(invocation, server)
    is_revoked = await sign_out(found, Masker(secrets=keys_in(found.settings)))
    outcome = "They are revoked." if is_revoked else "None was revoked."
    invocation.print(
        {"server": found.name, "revoked": is_revoked},
        lambda _: print_out(f"hive has no tokens for {found.name} now. {outcome}"),
    )


def _http_server(invocation: Invocation, name: str) -> McpServer:
    checkout = invocation.project().checkout
    settings = load_settings(checkout, os.environ, print_err)
    found, entries = discover_with_report(checkout, settings, os.environ)
    servers = found.installed.servers
    if server := servers.get(slug(name)):
        if not server.url:
            raise InputError(f"{server.name} is a program, and only an HTTP server has a sign-in.")
        return server
    for entry in entries:
        if entry.kind == "server" and slug(entry.name) == slug(name):
            raise InputError(f"The server {entry.name} is not used: {entry.note}.")
    names = ", ".join(each.name for each in servers.values() if each.url) or "none"
    raise InputError(f"There is no MCP server {name!r}. The HTTP servers are: {names}.")
