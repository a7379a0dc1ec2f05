"""What this machine has to give."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scenebench.errors import InputError

from .capacity import Node, Share, Wish, refuse_too_large
from .quiet import LOOPBACK


def this_machine() -> Node:
    import torch

    gpus = torch.cuda.device_count()
    return Node(id="here", name=socket.gethostname(), ip=LOOPBACK, cpus=usable_cpus(), gpus=gpus)


def grant(wish: Wish, *, in_process: bool) -> Share:
    """Of this machine, by default all usable CPUs and one GPU if there is one."""
    here = this_machine()
    if (wish.gpus or 0) > here.gpus:
        raise InputError(
            f"--gpus {wish.gpus:g} cannot be met: PyTorch sees {here.gpus} here. Leave --gpus out, "
            "or check the driver with `platform doctor`."
        )
    if in_process and here.gpus and wish.gpus == 0:
        raise InputError(
            "--gpus 0 cannot hide a GPU from a process that has started. With --in-process, set "
            "CUDA_VISIBLE_DEVICES to an empty value instead."
        )
    if in_process and wish.workers > 1:
        raise InputError("--workers needs Ray. Leave --in-process out.")
    # Runs that each take a part of a GPU are meant to run side by side.
    share = wish.share_of([here], alone=not 0 < (wish.gpus or 0) < 1)
    refuse_too_large([here], share, "this machine")
    return share


def usable_cpus() -> int:
    """The CPUs left by the affinity mask, the cgroup's quota and the user's OMP_NUM_THREADS."""
    limits: list[float] = [os.cpu_count() or 1]
    if sys.platform == "linux":
        limits.append(len(os.sched_getaffinity(0)))
        with suppress(FileNotFoundError):
            membership = Path("/proc/self/cgroup").read_text(encoding="utf-8")
            limits.extend(cgroup_quotas(membership, Path("/sys/fs/cgroup")))
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(threads):
        limits.append(int(threads))
    return max(1, int(min(limits)))


def cgroup_quotas(membership: str, mount: Path) -> Iterator[float]:
    """The quotas, in CPUs, of a process's cgroup and of those above it, which bind it too."""
    for line in membership.splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # version 2
            root, files = mount, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            root, files = mount / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError):  # a container sees only part of the tree
                quota, period = " ".join((root / folder / f).read_text() for f in files).split()
                if quota not in ("max", "-1"):
                    yield int(quota) / int(period)
