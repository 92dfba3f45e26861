"""How messages cross Temporal: sealed with the pool's key, in pieces, each piece one activity.

Each machine has a queue of its own, and keeps one activity running there so that drivers can list
it. A seal covers the queue and the activity's id, so that no piece can be redirected.
"""

import hmac
import json
import os
import re
import secrets
import tempfile
from collections.abc import Mapping
from datetime import timedelta
from importlib.metadata import version
from typing import Any, Literal

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from pydantic import BaseModel
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import GrpcCompression

from store.errors import HiveError, InputError

KEY_VARIABLE = "HIVE_POOL_KEY"
MIN_KEY_LENGTH = 16
ACTIVITY = "hive"
PRESENCE = "hive-machine"
"""Temporal's list of pollers would not do, as it shows only one partition of a queue."""
NAME = re.compile(r"[\w.-]{1,64}", re.ASCII)
OWN_QUEUE = re.compile(rf"hive-(?P<name>{NAME.pattern})-[0-9a-f]{{16}}", re.ASCII)
WRONG_KEY = "WrongKey"
"""The type of the only failure that is not sealed."""
PIECE_BYTES = 500_000
"""Temporal warns of a payload above 512 KiB, and refuses one above 2 MiB."""
CONNECT_SECONDS = 10
RELEASE = version("hive-swarm")

_NONCE_BYTES = 12


class Header(BaseModel):
    """Precedes the bytes of a piece, in both directions."""

    hive: str = ""
    """The driver's release. Only this and the last three fields must mean the same in all."""
    run: str = ""
    message: str = ""
    action: Literal["put", "call", "get"] = "call"
    """`put` sends a later piece, `call` the first, and `get` fetches a later one of the answer."""
    offset: int = 0
    size: int = 0
    """The size of the whole answer."""
    refusal: str = ""
    """Why the machine will not work for this driver."""
    ended: str = ""
    """Why the run is over on the machine. Another may be started."""
    has_started: bool = False
    """Whether the request had begun by then."""


class Seal:
    """Encrypts and authenticates pieces, with AES-GCM."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        if len(key := environ.get(KEY_VARIABLE, "").strip()) < MIN_KEY_LENGTH:
            raise InputError(
                f"Set {KEY_VARIABLE} to the same secret of at least {MIN_KEY_LENGTH} characters "
                "for the run and on each machine. `openssl rand -hex 32` makes one."
            )
        derived = Scrypt(b"hive pool", length=32, n=2**15, r=8, p=1).derive(os.fsencode(key))
        self._cipher = AESGCM(hmac.digest(derived, b"seal", "sha256"))
        self.salt = hmac.digest(derived, b"mask", "sha256")
        """Makes a secret's placeholder the same on all machines."""

    def close(self, header: Header, data: bytes, context: str) -> bytes:
        nonce, plain = os.urandom(_NONCE_BYTES), f"{header.model_dump_json()}\n".encode() + data
        return nonce + self._cipher.encrypt(nonce, plain, context.encode())

    def open(self, sealed: bytes, context: str) -> tuple[dict[str, Any], bytes]:
        """Return the header's fields and the bytes. Raise `InvalidTag` if the key is another."""
        nonce = sealed[:_NONCE_BYTES].ljust(_NONCE_BYTES)
        plain = self._cipher.decrypt(nonce, sealed[_NONCE_BYTES:], context.encode())
        header, _, data = plain.partition(b"\n")
        return json.loads(header), data


class Message:
    """A line of JSON and perhaps a pack. It is kept in a temporary file, as a pack may be large."""

    def __init__(self, value: BaseModel | None = None) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        if value:
            self.file.write(f"{value.model_dump_json()}\n".encode())
            self.file.flush()

    def __enter__(self) -> "Message":
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    @property
    def size(self) -> int:
        return os.fstat(self.file.fileno()).st_size

    def piece(self, offset: int) -> bytes:
        return os.pread(self.file.fileno(), PIECE_BYTES, offset)

    def put(self, offset: int, data: bytes) -> None:
        os.pwrite(self.file.fileno(), data, offset)

    def read(self) -> tuple[bytes, bool]:
        """Return the JSON, and whether a pack follows. `file` is left at the start of the pack."""
        line = self.file.readline()
        os.lseek(self.file.fileno(), len(line), os.SEEK_SET)
        return line, len(line) < self.size


def new_id() -> str:
    return secrets.token_hex(8)


async def connect(address: str, environ: Mapping[str, str], identity: str) -> Client:
    """Connect with Temporal's own settings for the namespace, TLS and the API key."""
    if not re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}", address):
        raise InputError(f"{address!r} is not Temporal's address. Give it as HOST:PORT.")
    try:
        options = ClientConfig.load_client_connect_config(override_env_vars=dict(environ))
        options["target_host"] = address
        return await Client.connect(
            **options,
            identity=identity,
            connect_timeout=timedelta(seconds=CONNECT_SECONDS),
            # Sealed bytes do not compress, and hive says itself when Temporal is out of reach.
            grpc_compression=GrpcCompression.NONE,
            runtime=Runtime(telemetry=TelemetryConfig(logging=None)),
        )
    except (RuntimeError, ValueError, OSError) as error:
        raise HiveError(f"Temporal at {address} cannot be reached: {cause_of(error)}") from error


async def machines_at(client: Client, seconds: float) -> dict[str, str]:
    """Return the name of each machine that is there or has only just gone, by its queue."""
    query = f"ActivityType = '{PRESENCE}' AND ExecutionStatus = 'Running'"
    listed = client.list_activities(query, rpc_timeout=timedelta(seconds=seconds))
    found = [OWN_QUEUE.fullmatch(each.task_queue) async for each in listed]
    return {each[0]: each["name"] for each in found if each}


def cause_of(error: BaseException) -> str:
    """Return the innermost message of one of the SDK's errors, which quote those below them."""
    messages = re.findall(r'message: "([^"]+)"', str(error))
    return messages[-1] if messages else str(error)[:300] or type(error).__name__
