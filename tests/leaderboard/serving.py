import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

from tests.cluster.works import wait_until


@contextmanager
def board(python=sys.executable):
    """Run `platform leaderboard` on a free port, and yield the port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def listening():
        assert server.poll() is None, "the board stopped"
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    command = [python, "-m", "scenebench", "leaderboard", "--port", str(port)]
    with subprocess.Popen(command) as server:
        try:
            wait_until(listening)
            yield port
        finally:
            server.kill()


def first_page(port, until):
    """Read the ranking over the websocket, as a browser would, until that text arrives."""
    from streamlit.proto.BackMsg_pb2 import BackMsg
    from websockets.sync.client import connect

    stream = f"ws://127.0.0.1:{port}/_stcore/stream"
    with connect(stream, subprotocols=["streamlit"], proxy=None) as session:
        session.send(BackMsg(rerun_script={}).SerializeToString())
        while until.encode() not in session.recv(60):
            pass


@contextmanager
def chromium():
    """Debian's, in which no name resolves. Playwright turns off updates and sync itself."""
    from playwright.sync_api import sync_playwright

    flags = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags) as browser,
    ):
        yield browser
