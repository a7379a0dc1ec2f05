"""Where scenebench keeps its files, and how it writes them."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

READ_ONLY = "SCENEBENCH_READ_ONLY"  # in the environment of a process that fills no cache


def user_path(path: str | Path) -> Path:
    """Where a path that a user typed leads. No shell expands the `~` of `--root=~/data`."""
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (pathlib's raises on ~typo)


def home() -> Path:
    """The folder of the SQLite file, the runs and the caches."""
    from platformdirs import user_data_path

    folder = os.environ.get("SCENEBENCH_HOME") or user_data_path("scenebench")
    return Path(folder).expanduser().absolute()


def cache_folder(name: str) -> Path:
    """The folder of one cache, created if need be. All in it can be built again."""
    root = os.environ.get("SCENEBENCH_CACHE") or home() / "cache"
    folder = Path(root).expanduser().absolute() / name
    if READ_ONLY not in os.environ:
        folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path beside `target` that replaces it once the block succeeds.

    Readers see the old file or the new one, never half of either.
    """
    partial = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}")
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
