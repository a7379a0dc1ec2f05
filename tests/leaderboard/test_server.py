import socket

import pytest

from scenebench.errors import InputError
from scenebench_leaderboard.server import serve


def test_a_port_in_use_is_bad_input():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        serve(*taken.getsockname())


def test_an_unreachable_database_is_reported_without_its_password(monkeypatch, tmp_path):
    address = f"postgresql://me:secret@/runs?host={tmp_path}"
    monkeypatch.setenv("SCENEBENCH_DATABASE_URL", address)
    with pytest.raises(InputError, match="cannot be used") as refusal:
        serve("127.0.0.1", 0)
    assert "secret" not in str(refusal.value)
