"""What a user needs to know to put a plugin's offer into a config."""

import json
from dataclasses import MISSING, fields
from typing import Any

from scenebench.api import Modality, Stage
from scenebench.registry import STAGE_KINDS, Entry, load_registry

from .spec import STAGE_KEYS


def modalities_of(entry: Entry) -> tuple[Modality, ...]:
    """A method takes what all its stages take."""
    item = entry.component
    if entry.kind == "metric":
        return ("scan",) if item.task == "scan-captioning" else ("image",)
    if entry.kind == "dataset":  # one may choose when it is built
        modality = getattr(item.build, "modality", None)
        return (modality,) if modality in Stage.modalities else Stage.modalities
    builds = [item.build] if entry.kind in STAGE_KINDS else []
    for other in load_registry().entries if entry.kind == "method" else ():
        chosen = item.config.get(STAGE_KEYS.get(other.kind))
        if other.name in (chosen if isinstance(chosen, list | tuple) else [chosen]):
            builds.append(other.component.build)
    return tuple(m for m in Stage.modalities if all(m in build.modalities for build in builds))


def defaults_of(entry: Entry) -> dict[str, Any]:
    """Its options as JSON values. For a method, its recipe."""
    values: dict[str, Any] = {}
    if entry.kind == "method":
        values = dict(entry.component.config)
    elif entry.kind != "metric":
        for field in fields(entry.component.options):
            made = "(required)" if field.default_factory is MISSING else field.default_factory()
            values[field.name] = made if field.default is MISSING else field.default
    return dict(json.loads(json.dumps(values, default=str)))
