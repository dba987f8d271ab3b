"""The file of logins, which only its owner can read."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec
from msgspec import Struct

from wirecode.config.files import mistake, read_whole
from wirecode.host import files

MAX_STORED_BYTES = 16 << 20
LOCK_TIMEOUT_S = 90  # longer than any renewal can take


class Grant(Struct, frozen=True, kw_only=True):
    """What renews a key that expires."""

    refresh_token: str
    expires_at: float  # of the key, in Unix seconds
    client_id: str
    issuer: str

    def __repr__(self) -> str:
        return "Grant(...)"


class Login(Struct, frozen=True, kw_only=True, omit_defaults=True):
    key: str
    base_url: str = ""  # the only server that gets the key; empty for the vendor's own
    account: str = ""
    models: list[str] = []
    grant: Grant | None = None

    @property
    def secrets(self) -> list[str]:
        return [self.key, self.grant.refresh_token] if self.grant else [self.key]

    def __repr__(self) -> str:
        return "Login(...)"


class Stored(Struct, omit_defaults=True):
    logins: dict[str, Login] = {}  # by provider, the oldest first
    # These two outlast a logout, so that a later login registers nothing anew.
    host_id: str = ""
    client_ids: dict[str, str] = {}  # by issuer


def path_in(home: str) -> str:
    return f"{home}/credentials/logins.json"


def read(home: str) -> Stored:
    path = path_in(home)
    try:
        return msgspec.json.decode(read_whole(path, MAX_STORED_BYTES), type=Stored)
    except (FileNotFoundError, NotADirectoryError):
        return Stored()
    except OSError as error:
        raise mistake(path, f"cannot be read: {error.strerror}") from None
    except ValueError:
        raise mistake(path, "is damaged; delete it and run `wirecode login`") from None


@asynccontextmanager
async def changing(home: str) -> AsyncIterator[Stored]:
    """The logins as they are now, under a lock that all processes share. Changes are saved."""
    path = path_in(home)
    try:
        for folder in (home, os.path.dirname(path)):
            os.makedirs(folder, 0o700, exist_ok=True)
        with open(f"{path}.lock", "ab", opener=_owner_only) as lock:
            await _acquire(lock.fileno(), path)
            stored = read(home)
            before = msgspec.json.encode(stored)
            yield stored
            if (after := msgspec.json.encode(stored)) != before:
                files.write(path, after, 0o600, backups=None)
    except OSError as error:
        raise mistake(path, f"cannot be saved: {error.strerror}") from None


async def _acquire(descriptor: int, path: str) -> None:
    clock = asyncio.get_running_loop().time
    deadline = clock() + LOCK_TIMEOUT_S
    while clock() < deadline:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            await asyncio.sleep(0.02)
    raise mistake(path, f"has been locked by another Wirecode for {LOCK_TIMEOUT_S} s; end that one")


def _owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
