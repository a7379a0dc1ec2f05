import socket
import subprocess
import sys
from contextlib import contextmanager

from tests.cluster.works import wait_until


@contextmanager
def board():
    """Run `platform leaderboard` on a free port, and yield the port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def listening():
        assert server.poll() is None, "the board stopped"
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    command = [sys.executable, "-m", "scenebench", "leaderboard", "--port", str(port)]
    with subprocess.Popen(command) as server:
        try:
            wait_until(listening)
            yield port
        finally:
            server.kill()
