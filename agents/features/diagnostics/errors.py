"""Apart from `server.py`, whose LSP library is imported only when a server starts."""


class ServerError(Exception):
    """A language server gave no answer. The message reads on from its name."""
