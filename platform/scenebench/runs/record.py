"""A run's provenance and config as rows of key and value."""

from collections.abc import Iterator, Mapping
from typing import Any

from scenebench.store import Details, Run


def provenance_of(run: Run, details: Details) -> dict[str, Any]:
    return {
        "submitted": run.created.astimezone().isoformat(" ", "seconds"),
        "origin": run.origin,
        "parent": run.parent,
        "group": run.group,
        "seed": run.seed,
        "parameters": run.parameters,
        "wall_seconds": run.wall_seconds and round(run.wall_seconds, 1),
        "peak_memory_mb": run.peak_memory and round(run.peak_memory / 1e6),
        "training_samples": len(details.training_ids) or None,
        "train_fingerprint": run.train_fingerprint,
        "evaluation_fingerprint": run.evaluation_fingerprint,
        "folder": str(run.folder),
        **details.provenance,
    }


def flattened(tree: Mapping[Any, Any], prefix: str = "") -> Iterator[list[str]]:
    """Rows of dotted key and value."""
    for key, value in tree.items():
        if isinstance(value, list) and any(isinstance(item, Mapping) for item in value):
            value = dict(enumerate(value))
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            yield [f"{prefix}{key}", f"[{', '.join(map(str, value))}]"]
        elif value is not None:
            yield [f"{prefix}{key}", str(value)]
