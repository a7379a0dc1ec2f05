"""Ray and the board contact nothing outside this machine.

Each is traced in a network namespace that has loopback alone, so a slip goes nowhere.
"""

import ipaddress
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["strace", "unshare", "ip"])), reason="needs strace, unshare and ip"
)

ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\)[^}]*?"([0-9a-f.:]+)"')


def trace(tmp_path, *arguments):
    """Run Python. Return its stdout, and the hosts and ports that it bound and contacted."""
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    with_loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-o", tmp_path / "trace", "-e", "signal=none"]
    calls = ["-e", "trace=bind,connect,sendto,sendmsg,sendmmsg"]
    command = [*unshare, *with_loopback, *strace, *calls, sys.executable, *arguments]
    # strace waits for every descendant, so one that is left behind runs into the timeout.
    out = subprocess.check_output(command, text=True, timeout=600)
    bound, contacted = set(), set()
    for line in (tmp_path / "trace").read_text().splitlines():
        found = {(host, int(port)) for port, host in ADDRESS.findall(line)}
        (bound if " bind(" in line else contacted).update(found)
    return out, bound, contacted


def outside(addresses):
    """Those beyond loopback, and name servers, which may sit on loopback and ask outside."""
    return {
        (host, port)
        for host, port in addresses
        if port == 53 or not ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    }


def test_the_trace_sees_a_listener_that_is_open_to_the_network(tmp_path):
    script = """
import socket
server = socket.create_server(("0.0.0.0", 4000))
socket.create_connection(("127.0.0.1", 4000))
"""
    _, bound, contacted = trace(tmp_path, "-c", script)
    assert outside(bound) == {("0.0.0.0", 4000)}
    assert contacted == {("127.0.0.1", 4000)}


def test_the_demo_on_ray_stays_on_loopback_and_off_other_rays_ports(tmp_path):
    shrunk = ["--set=train.steps=2", "--set=dataset.train_scenes=4", "--set=dataset.val_scenes=2"]
    submit = ["-m", "scenebench", "submit", "more", "demo", *shrunk, "--json"]
    out, bound, contacted = trace(tmp_path, *submit)
    assert json.loads(out)["status"] == "finished"
    assert len(contacted) >= 3  # Ray's control store, its node and a worker
    assert outside(bound | contacted) == set()
    assert not {port for _, port in bound | contacted} & {6379, 8265, 52365}


VISITOR = """
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect
from tests.leaderboard.serving import board, first_page

with board() as port:
    stream = f"ws://127.0.0.1:{port}/_stcore/stream"
    first_page(port, until="platform submit more demo")
    try:  # as when another site's page, open in the user's browser, tries the port
        with connect(stream, origin="http://elsewhere.invalid", proxy=None):
            pass
    except InvalidStatus:
        print("refused", port)
"""


def test_the_board_stays_on_loopback(tmp_path):
    out, bound, contacted = trace(tmp_path, "-c", VISITOR)
    port = int(re.search(r"refused (\d+)", out)[1])
    assert ("127.0.0.1", port) in bound
    assert contacted == {("127.0.0.1", port)}
    assert outside(bound) == set()
