import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text

from scenebench.errors import InputError
from scenebench.store import open_store, read_store, tables
from tests.store.samples import finished


def test_the_migrations_build_the_declared_tables(store):
    with store._database.transaction() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == str(tables.REVISION)
        for table in tables.metadata.tables.values():  # Alembic does not compare primary keys
            key = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()


def test_a_current_store_opens_without_alembic_or_torch(store):
    script = """
import sys
from scenebench.store import open_store
with open_store() as store:
    print(store.count(), {"alembic", "torch"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0 set()\n"


def test_first_opens_at_once_all_succeed(database):
    script = """
import multiprocessing, alembic.command, psycopg
from scenebench.store import open_store
from tests.store.samples import seed_group

def use():
    barrier.wait()
    with open_store() as store:
        seed_group(store, [1.0, 2.0])

fork = multiprocessing.get_context("fork")
barrier = fork.Barrier(6)
users = [fork.Process(target=use) for _ in range(6)]
[user.start() for user in users]
[user.join() for user in users]
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
    with open_store() as store:
        assert [run.status for run in store.runs()] == ["finished"] * 12


@pytest.mark.parametrize("opener", [open_store, read_store])
def test_a_newer_store_is_refused_untouched(store, opener):
    finished(store)
    with store._database.transaction() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '999'"))
    with pytest.raises(InputError, match=r"schema 999.*Upgrade scenebench"), opener():
        pass
    with store._database.transaction() as connection:
        assert connection.scalar(text("SELECT version_num FROM alembic_version")) == "999"
    assert store.count() == 1


def test_reading_creates_no_store(database, home):
    for _ in range(2):
        with read_store() as reader:
            assert reader is None
    assert list(home.iterdir()) == []


def test_the_database_itself_refuses_a_readers_write(store):
    finished(store)
    with (
        read_store() as reader,
        pytest.raises(InputError, match=r"read-?only"),
        reader._database.transaction() as connection,
    ):
        connection.execute(text("DELETE FROM runs"))
    assert store.count() == 1


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://ann:s3cret@/runs?host={nowhere}",
        "postgres://ann@/runs?host={nowhere}&password=s3cret",
        "postgresql://ann:pass@s3cret@/runs?host={nowhere}",
        "postgresql://ann:s3cret/runs",
        "mysql://ann:s3cret@/runs",
        "s3cret",
    ],
)
def test_a_bad_address_is_reported_without_its_password(address, tmp_path, monkeypatch):
    monkeypatch.setenv("SCENEBENCH_DATABASE_URL", address.format(nowhere=tmp_path))
    with pytest.raises(InputError, match="SCENEBENCH_DATABASE_URL") as caught, open_store():
        pass
    assert "s3cret" not in str(caught.value)


def test_a_damaged_file_is_named_and_left_alone(home):
    (home / "store.sqlite").write_text("not a database, " * 20)
    with pytest.raises(InputError, match=r"store\.sqlite cannot be used"), open_store():
        pass
    assert (home / "store.sqlite").read_text() == "not a database, " * 20


def test_the_home_may_have_any_name(home, monkeypatch):
    monkeypatch.setenv("SCENEBENCH_HOME", str(home / "50% é?#"))
    with open_store() as store:
        finished(store)
    assert (home / "50% é?#" / "store.sqlite").is_file()
