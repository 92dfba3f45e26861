"""What hive knows of its sign-in to an MCP server, which is read without the slow SDK."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

import platformdirs
from pydantic import BaseModel


def logins_folder() -> Path:
    """Return the folder of the tokens. The sandbox hides it, with the rest of hive's data."""
    return platformdirs.user_data_path("hive") / "logins"


class Login(BaseModel):
    """The state of the sign-in at one address. It holds no secret."""

    issuer: str = ""
    """The authorization server at which the user signed in."""
    challenge: dict[str, str] | None = None
    """The server's latest demand for a sign-in, if it has not been met."""

    @classmethod
    def at(cls, url: str) -> "Login":
        with suppress(OSError, ValueError):
            return cls.model_validate_json(_file(url).read_bytes())
        return cls()

    def save(self, url: str) -> None:
        """Write it atomically. A failure is ignored, since the tokens work without it."""
        draft = logins_folder() / uuid4().hex
        with suppress(OSError):
            draft.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.write_text(self.model_dump_json(), encoding="utf-8")
            draft.replace(_file(url))


def _file(url: str) -> Path:
    return logins_folder() / f"{sha256(ascii(url).encode()).hexdigest()}.json"
