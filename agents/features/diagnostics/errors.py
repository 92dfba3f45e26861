"""`ServerError`, kept apart from `lsp_client.py` so that the LSP library can load lazily."""


class ServerError(Exception):
    """A language server failed. The message completes "The language server NAME ..."."""
