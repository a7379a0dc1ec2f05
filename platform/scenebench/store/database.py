"""Opening the store, and bringing its schema up to date."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from scenebench.errors import InputError
from scenebench.paths import home, replacing

from .connection import Database
from .reader import Reader
from .tables import REVISION
from .writer import Store

_MIGRATION_LOCK = 0x5CE9EBE9C4  # any number, so long as every process takes the same


@contextmanager
def open_store() -> Iterator[Store]:
    """Open the store to read and write, creating or upgrading it if need be."""
    try:
        home().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{home()} cannot be created: {error.strerror}. Set SCENEBENCH_HOME to a folder "
            "that you can write to."
        ) from None
    database = Database(read_only=False)
    try:
        with database.transaction() as connection:
            if _revision(database, connection) < REVISION:
                _migrate(database, connection)
        yield Store(database)
    finally:
        database.engine.dispose()


@contextmanager
def read_store() -> Iterator[Reader | None]:
    """Open the store so that nothing can be written. None if there is no store yet."""
    database = Database(read_only=True)
    try:
        revision = 0
        if database.file is None or database.file.exists():
            with database.transaction() as connection:
                revision = _revision(database, connection)
        if 0 < revision < REVISION:
            raise InputError(
                f"The store at {database.location} is from an older release. "
                "`platform runs` upgrades it."
            )
        yield Reader(database) if revision else None
    finally:
        database.engine.dispose()


def _revision(database: Database, connection: Connection) -> int:
    """The schema's revision, read without Alembic, which is slow to import. 0 if empty."""
    if not inspect(connection).has_table("alembic_version"):
        return 0
    found = connection.scalar(text("SELECT version_num FROM alembic_version")) or "0"
    if not found.isdecimal() or int(found) > REVISION:
        raise InputError(
            f"The store at {database.location} has schema {found}, and this release knows up to "
            f"{REVISION}: a newer scenebench or another program wrote it. Upgrade scenebench, "
            "or use another store."
        )
    return int(found)


def _migrate(database: Database, connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    # Of several first users one migrates. The others wait here, then find nothing to do.
    if database.file:
        connection.execute(text("BEGIN IMMEDIATE"))
    else:
        connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
    if (revision := _revision(database, connection)) < REVISION:
        if database.file and revision:
            _back_up(database.file, revision)
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "scenebench.store:migrations")
        command.upgrade(config, "head")


def _back_up(file: Path, revision: int) -> None:
    """Copy the store beside itself. The caller holds its write lock, and has written nothing."""
    target = file.with_name(f"{file.stem}.schema-{revision}{file.suffix}")
    try:
        # Not a plain copy: closing any handle on the file would drop this process's lock.
        with (
            replacing(target) as partial,
            closing(sqlite3.connect(file)) as source,
            closing(sqlite3.connect(partial)) as copy,
        ):
            shutil.copymode(file, partial)
            source.backup(copy)
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"{file} needs an upgrade, and its backup {target.name} could not be written: {error}. "
            "Nothing was changed. Free some space beside it."
        ) from None
