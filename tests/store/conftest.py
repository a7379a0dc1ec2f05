import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from scenebench.store import open_store


@pytest.fixture(scope="session")
def postgresql():
    """A server that listens only on a socket in the folder that this yields."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not (initdb := found[-1] if found else shutil.which("initdb")):
        pytest.skip("needs PostgreSQL's server")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    # Not pytest's folder, which another user cannot enter and which is too long for a socket.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "--no-sync", "-U", "tester", "-A", "trust", "-E", "UTF8", "--locale=C")
        options = f"-k {folder} -c listen_addresses= -c fsync=off"
        call("pg_ctl", "-o", options, "-l", f"{folder}/log", "start")
        try:
            yield folder
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, home, monkeypatch):
    """Point the environment at an empty database of each kind."""
    if request.param == "postgresql":
        address = f"postgresql://tester@/postgres?host={request.getfixturevalue('postgresql')}"
        with psycopg.connect(address) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        monkeypatch.setenv("SCENEBENCH_DATABASE_URL", address)
    return request.param


@pytest.fixture
def store(database):
    with open_store() as opened:
        yield opened
