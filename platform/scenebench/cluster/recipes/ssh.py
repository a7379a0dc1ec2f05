"""A cluster.yaml for Ray's launcher, for hosts that are reached by SSH."""

import re
import shlex
import socket
from collections.abc import Sequence
from ipaddress import ip_address
from pathlib import Path

import yaml

from scenebench.errors import InputError

_HEADER = """\
# Start, and start again after the head has rebooted:  ray up --disable-usage-stats THIS_FILE
# Stop:  `platform cluster down` on the head, then on each worker.
# Not `ray down`, which kills all your Ray processes on the head and leaves the workers running.
"""
# The launcher exports this as 1, which would leave each node one CPU.
_ALL_CPUS = "unset OMP_NUM_THREADS"
# On Ray 2.61, version 2 of the autoscaler leaves one of the listed workers out. Version 1 gives a
# host up for good once it has failed to reach it, by default after 15 minutes: here after a year.
_AUTOSCALER = "RAY_enable_autoscaler_v2=0 AUTOSCALER_NODE_START_WAIT_S=31536000"


def launcher_config(
    hosts: Sequence[str],
    *,
    user: str,
    key: Path | None,
    python: str,
    port: int,
    cpus: int | None,
    gpus: int | None,
) -> str:
    """The first host is the head. Without `cpus` and `gpus`, each host offers all that it has."""
    # By address, since Debian has each host resolve its own name to loopback.
    head, *workers = addresses = [_address(host) for host in hosts]
    for host, address in zip(hosts, addresses, strict=True):
        if addresses.count(address) > 1:
            raise InputError(f"{host} is named twice. Name it once: the head takes runs too.")
    cluster = f"{shlex.quote(python)} -P -m scenebench cluster"
    counts = {"--cpus": cpus, "--gpus": gpus}
    offer = "".join(f" {option} {count}" for option, count in counts.items() if count is not None)
    node = f"--token-file ~/.ray/auth_token{offer}"  # where the launcher puts the user's token
    config = {
        # The launcher keeps its state under this name, so two clusters must not share it.
        "cluster_name": f"scenebench-{head}-{port}",
        "provider": {"type": "local", "head_ip": head, "worker_ips": workers},
        "auth": {"ssh_user": user} | ({"ssh_private_key": str(key.absolute())} if key else {}),
        "head_start_ray_commands": [
            # The launcher warns that nothing will start unless one command has these words.
            "echo 'platform cluster up runs ray start with --autoscaling-config'",
            f"{_ALL_CPUS}; {_AUTOSCALER} {cluster} up --host {head} --port {port} "
            f"{node} --autoscaling-config ~/ray_bootstrap_config.yaml",
        ],
        "worker_start_ray_commands": [f"{_ALL_CPUS}; {cluster} join {head}:{port} {node}"],
    }
    return _HEADER + yaml.safe_dump(config, sort_keys=False, width=1000)


def _address(host: str) -> str:
    if not re.fullmatch(r"[\w.-]+", host):
        raise InputError(f"{host!r} is not a host name or an IPv4 address. A user goes in --user.")
    try:
        address = socket.gethostbyname(host)
    except OSError, UnicodeError:
        raise InputError(f"No host is known as {host}. Give its IP address.") from None
    if ip_address(address).is_loopback:
        raise InputError(
            f"{host} is {address} here, which no other host reaches. Give its IP address."
        )
    return address
