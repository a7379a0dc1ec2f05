"""What commands ask of a store and its files, be they here or on a cluster's head."""

import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from typing import TYPE_CHECKING, cast

from scenebench.cluster.address import find_head, read_token
from scenebench.cluster.files import (
    digest_of,
    download,
    keep_parcel,
    parcel_name,
    pieces,
    read_piece,
    sweep_parcels,
    write_piece,
)
from scenebench.cluster.notes import live_head
from scenebench.paths import home

if TYPE_CHECKING:
    from scenebench.store import Store

    from .head import Head


class Desk:
    def __init__(self, store: Store) -> None:
        self.store = store

    def call[**P, T](self, function: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        """Call a function that opens the store, where the store is."""
        return function(*arguments, **options)

    def read(self, name: str, offset: int) -> bytes:
        """A piece of a file, which is named by its path from the home."""
        return read_piece(name, offset)

    def has(self, name: str) -> bool:
        return (home() / name).is_file()

    def read_log(self, run_id: str, offset: int) -> bytes | None:
        name = f"runs/{run_id}/log.txt"
        return read_piece(name, offset) if self.has(name) else None

    def newest_checkpoint(self, run_id: str) -> str | None:
        from .folders import newest_checkpoint

        return newest_checkpoint(run_id)

    def missing(self, digests: Collection[str]) -> list[str]:
        return [digest for digest in digests if not keep_parcel(digest)]

    def put(self, digest: str, sender: str, offset: int, data: bytes, last: bool) -> None:
        write_piece(home() / parcel_name(digest), sender, offset, data, last)

    def changed(self) -> None:
        """Runs were added, cancelled or deleted."""
        from scenebench.cluster.orders import Order

        def needed() -> set[str]:
            orders = map(Order.from_json, self.store.terms().values())
            return {digest for order in orders for digest in order.parcels}

        sweep_parcels(needed)


def fetch(desk: Desk, name: str) -> None:
    """Copy a finished run's file into this home, if only a head has it."""
    if not (home() / name).exists() and desk.has(name):
        download(desk.read, name, home() / name)


def send(desk: Desk, file: BufferedIOBase) -> str:
    """Leave a parcel with the desk, unless it has it. Returns its digest."""
    if desk.missing([digest := digest_of(file)]):
        sender = secrets.token_hex(4)
        for piece in pieces(file):
            desk.put(digest, sender, *piece)
    return digest


@contextmanager
def reach(address: str | None = None) -> Iterator[Desk]:
    """The desk of the head that `find_head` finds, or else that of this machine's store."""
    if head := find_head(address):
        with reach_head(head) as desk:
            yield desk
    else:
        from scenebench.store import open_store

        with open_store() as store:
            yield Desk(store)


@contextmanager
def reach_head(address: str) -> Iterator[Head]:
    from scenebench.cluster.door import Remote

    def of_this_home() -> str | None:
        return head.address if (head := live_head()) else None

    # Under Slurm, the next head of a home is on another node.
    moved = of_this_home if of_this_home() == address else lambda: None
    with Remote(address, read_token(), moved) as remote:
        yield cast("Head", remote)
