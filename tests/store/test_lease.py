import os
import time

import pytest

from scenebench.errors import InputError
from scenebench.store import lease, open_store, read_store


@pytest.fixture
def on_host(monkeypatch):
    monkeypatch.setattr(lease, "_PATIENCE_SECONDS", 0)
    return lambda name: monkeypatch.setattr("socket.gethostname", lambda: name)


@pytest.mark.parametrize("opener", [open_store, read_store])
def test_a_sqlite_file_is_open_on_one_host_at_a_time(on_host, opener):
    on_host("gpu1.lab")
    with open_store(), opener():
        on_host("gpu1.other")
        with pytest.raises(InputError, match=r"is open on gpu1\.lab"), opener():
            pass
    with opener() as store:
        assert store.count() == 0


def test_the_hold_of_a_killed_process_lapses(on_host, home):
    on_host("gpu1")
    with open_store():
        (note,) = (home / "store.users").iterdir()
        os.utime(note, (0, time.time() - lease.LEASE_SECONDS - 1))
        on_host("gpu2")
        with open_store() as store:
            assert store.count() == 0
