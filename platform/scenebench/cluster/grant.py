"""What a run may use of this machine."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from scenebench.errors import InputError


@dataclass(frozen=True)
class Grant:
    cpus: int
    gpus: int

    def __str__(self) -> str:
        counts = (self.cpus, "CPU"), (self.gpus, "GPU")
        return " and ".join(f"{n} {unit}{'s' * (n > 1)}" for n, unit in counts if n)


def grant(gpus: int | None, *, in_process: bool) -> Grant:
    """All usable CPUs, and `gpus` GPUs: by default one if there is one."""
    import torch

    present = torch.cuda.device_count()
    if gpus is not None and not 0 <= gpus <= present:
        # Ray would wait for them for ever.
        raise InputError(
            f"--gpus {gpus} cannot be met: PyTorch sees {present} here. Leave --gpus out, or "
            "check the driver with `platform doctor`."
        )
    if in_process and present and gpus == 0:
        raise InputError(
            "--gpus 0 cannot hide a GPU from a process that has started. With --in-process, set "
            "CUDA_VISIBLE_DEVICES to an empty value instead."
        )
    return Grant(usable_cpus(), min(present, 1) if gpus is None else gpus)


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
