"""A head beyond loopback and a node that joins it contact no address but their own."""

from tests.test_quiet import outside, pytestmark, trace  # noqa: F401

SCRIPT = """
import os, pathlib, subprocess, sys
from tests.cluster.conftest import Machine
from tests.cluster.works import carry, succeed

for host in ("10.9.0.1", "10.9.0.2"):
    subprocess.run(["ip", "address", "add", host, "dev", "lo"], check=True)
head, node = (Machine(pathlib.Path(sys.argv[1], name)) for name in ("head", "node"))
os.environ["RAY_AUTH_TOKEN_PATH"] = str(head.token)
try:
    address = head.up("--host=10.9.0.1", "--cpus=0")
    node.run("cluster", "join", address, "--host=10.9.0.2", "--cpus=1").check_returncode()
    print(carry(succeed, address=address)[0].status)
finally:
    for machine in (node, head):
        machine.run("cluster", "down")
"""


def test_two_nodes_contact_only_each_other(tmp_path):
    out, _, contacted = trace(tmp_path, "-c", SCRIPT, tmp_path)
    assert out == "finished\n"
    hosts = {host.removeprefix("::ffff:") for host, _ in outside(contacted)}
    assert hosts == {"10.9.0.1", "10.9.0.2"}
