"""What runs first on a node. It travels by value, as the node may have any scenebench or none."""

import os
from collections.abc import Sequence
from importlib import import_module, metadata
from typing import Any


def lack(packages: Sequence[tuple[str, str]], paths: Sequence[str]) -> str | None:
    """What this node lacks, to follow its name in a sentence."""
    for name, wanted in packages:
        try:
            if (found := metadata.version(name)) != wanted:
                return f"has {name} {found}, not {wanted}"
        except metadata.PackageNotFoundError:
            return f"lacks {name} {wanted}"
    return next((f"lacks {path}" for path in paths if not os.path.exists(path)), None)  # noqa: PTH110 (it never raises)


def warm_up() -> None:
    """Not scenebench or a plugin, whose source may change before this worker gets its run."""
    import_module("numpy")


def enter(packages: Sequence[tuple[str, str]], paths: Sequence[str], owner: Any, key: str) -> Any:
    """The task of an attempt: how it ended, or this node's id and what it lacks."""
    import ray

    node = ray.get_runtime_context().get_node_id()
    if missing := lack(packages, paths):
        return node, missing
    try:
        tasks = import_module("scenebench.cluster.tasks")
    except Exception as error:
        return node, f"cannot import scenebench ({error})"
    return tasks.attempt(owner, key)
