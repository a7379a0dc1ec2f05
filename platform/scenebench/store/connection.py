"""Reaching the database, and naming it without its password."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, IntegrityError

from scenebench.errors import InputError
from scenebench.paths import home

from .lease import take_lease

_VARIABLE = "SCENEBENCH_DATABASE_URL"
# A server that is cut off says nothing, and TCP alone would wait a quarter of an hour or more.
_PATIENCE = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 20_000,
}


class StoreAway(InputError):
    """The database cannot be used now. The same statement may succeed later."""


class Database:
    """The database that the environment names: PostgreSQL, or else SQLite in `paths.home()`."""

    def __init__(self, *, read_only: bool) -> None:
        self.file: Path | None = None
        if address := os.environ.get(_VARIABLE, "").strip():
            url = _postgresql_url(address)
            # The query may hold a password too.
            public = url.set(drivername="postgresql", query={})
            self.location = public.render_as_string(hide_password=True)
            self.engine = create_engine(
                url,
                connect_args={k: v for k, v in _PATIENCE.items() if k not in url.query},
                execution_options={"postgresql_readonly": read_only},
                pool_pre_ping=True,
            )
        else:
            self.file = home() / "store.sqlite"
            self.location = str(self.file)
            # SQLite's default journal stays: WAL is unsafe on the network disks of many labs.
            url = URL.create("sqlite", database=self.location)
            self.engine = create_engine(url, connect_args={"timeout": 60})
            pragma = "PRAGMA query_only = ON" if read_only else "PRAGMA foreign_keys = ON"
            event.listen(self.engine, "connect", lambda sqlite, _: sqlite.execute(pragma))
            if not read_only or self.file.exists():
                release = take_lease(self.file)
                event.listen(self.engine, "engine_disposed", lambda _: release())

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0].rstrip(".")
            if isinstance(error, IntegrityError | DataError):
                raise InputError(f"The store at {self.location} refuses it: {cause}.") from None
            remedy = "the disk, or set SCENEBENCH_HOME" if self.file else f"{_VARIABLE}"
            raise StoreAway(
                f"The store at {self.location} cannot be used: {cause}. Check {remedy}."
            ) from None


def _postgresql_url(address: str) -> URL:
    # Never echo the address: where it cannot be parsed, the password could be any part of it.
    refusal = InputError(
        f"{_VARIABLE} is not a PostgreSQL address. Write postgresql://USER:PASSWORD@HOST/DATABASE, "
        "with %40 for an @ in the password, or unset it to use SQLite."
    )
    try:
        url = make_url(address)
    except ArgumentError, ValueError:
        raise refusal from None
    if url.get_backend_name() not in ("postgresql", "postgres") or address.count("@") > 1:
        raise refusal
    return url.set(drivername="postgresql+psycopg")
