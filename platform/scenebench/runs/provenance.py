"""The software and the machine that a run's numbers came from."""

import hashlib
import platform
import sys
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import psutil

# Those that can move a score or a timing.
_LIBRARIES = ("scenebench", "torch", "triton", "numba", "numpy", "scipy", "pycocoevalcap", "ray")


def versions(*more: str) -> dict[str, str]:
    """Python's version and the installed libraries', found without importing them."""
    found = {"python": platform.python_version()}
    for name in (*_LIBRARIES, *more):
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def provenance(**granted: Any) -> dict[str, Any]:
    """Libraries and hardware, with what the run was `granted` of it."""
    hardware = {
        "system": f"{platform.system()} {platform.release()}",
        "processor": _processor(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9, 1),
    }
    return {"libraries": versions(), "hardware": hardware | granted}


def code_digest() -> str:
    """Of the core's and the kernels' source, which may change while their version does not."""
    digest = hashlib.sha256()
    for package in ("scenebench", "scenebench_kernels"):
        spec = find_spec(package)
        assert spec is not None
        for file in sorted(Path(str(spec.origin)).parent.rglob("*.py")):
            digest.update(file.read_bytes() + b"\0")
    return digest.hexdigest()[:16]


def peak_memory() -> int:
    """The most bytes that this process has had resident."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    if sys.platform == "linux":
        # Not getrusage: its peak starts from that of the parent process.
        return int(_proc_entry("self/status", "VmHWM").removesuffix("kB")) * 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _processor() -> str:
    name = _proc_entry("cpuinfo", "model name") if sys.platform == "linux" else platform.processor()
    return name or platform.machine()


def _proc_entry(file: str, key: str) -> str:
    lines = Path("/proc", file).read_text(encoding="utf-8", errors="replace").splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith(key)), "")
