"""`ray start`, less two habits that no option of it turns off."""

import sys

from ray._private import services
from ray.scripts import scripts


def main() -> None:
    """The arguments are the node's address, then those of `ray start`."""
    host = sys.argv[1]
    # Told its address or not, it looks for it by connecting a socket to a public name server.
    services.node_ip_address_from_perspective = lambda address=None: host
    # Where gRPC is installed it starts a client server on a fixed port.
    scripts.get_ray_client_dependency_error = lambda: ImportError("not wanted")
    scripts.start([f"--node-ip-address={host}", *sys.argv[2:]], prog_name="ray start")
