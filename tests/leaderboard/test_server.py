import socket

import pytest

from scenebench.errors import InputError
from scenebench_leaderboard.server import serve


def test_a_port_in_use_is_bad_input():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        serve(*taken.getsockname())
