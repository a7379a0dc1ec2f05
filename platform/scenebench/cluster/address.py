"""Finding a head and its token."""

import os
import re
import secrets
import socket
import stat
from pathlib import Path

from scenebench.errors import InputError

from .notes import folder, live_head

DEFAULT_PORT = 6379
LOCAL = "local"  # as an address: no cluster, whatever RAY_ADDRESS says


def find_head(address: str | None) -> str | None:
    """The head that `address` or RAY_ADDRESS names, else the one of this home, if it is up."""
    address = address or os.environ.get("RAY_ADDRESS", "").strip()
    if address == LOCAL:
        return None
    if address not in ("", "auto"):
        return "{}:{}".format(*split(address))
    head = live_head()
    if head is None and address:
        raise InputError("No cluster is up here. Start one with: platform cluster up")
    if head and head.host != socket.gethostname() and is_loopback(head.address):
        raise InputError(
            f"This SCENEBENCH_HOME has a cluster on {head.host} that listens on loopback alone. "
            "Run this command there, or start that cluster with --host."
        )
    return head.address if head else None


def split(address: str) -> tuple[str, int]:
    match = re.fullmatch(r"([\w.-]+)(?::([0-9]{1,5}))?", address)
    if not match or not 0 < (port := int(match[2] or DEFAULT_PORT)) < 65535:
        raise InputError(
            f"{address!r} is not the address of a head. Give HOST:PORT, as `platform cluster up` "
            "printed it, and not that of Ray's dashboard or client server."
        )
    return match[1], port


def is_loopback(address: str) -> bool:
    return split(address)[0] in ("127.0.0.1", "localhost")


def token_file(given: Path | None = None) -> Path | None:
    """Where the token is. None if it is in RAY_AUTH_TOKEN."""
    if given is None and os.environ.get("RAY_AUTH_TOKEN", "").strip():
        return None
    named = given or os.environ.get("RAY_AUTH_TOKEN_PATH")
    if not named and (head := live_head()):
        named = head.token_file
    return Path(named).expanduser().absolute() if named else folder() / "token"


def read_token(given: Path | None = None, *, create: bool = False) -> str:
    if (path := token_file(given)) is None:
        return os.environ["RAY_AUTH_TOKEN"].strip()
    if create and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_private(path, secrets.token_hex(32))
    if not path.is_file():
        raise InputError(
            f"There is no token at {path}. Copy the head's token file here, and name it in "
            "RAY_AUTH_TOKEN_PATH."
        )
    if os.name == "posix" and path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise InputError(f"Others can read the token in {path}. Run: chmod 600 {path}")
    if not (token := path.read_text(encoding="utf-8", errors="replace").strip()):
        raise InputError(f"{path} is empty. Put the head's token in it.")
    return token


def write_private(path: Path, text: str) -> None:
    path.touch(mode=0o600, exist_ok=False)
    path.write_text(text, encoding="utf-8")
