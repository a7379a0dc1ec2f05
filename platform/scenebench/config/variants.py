"""One config as many runs: its named variants, and the product of its sweeps."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from scenebench.errors import InputError

from .layers import FILE_KEYS, Layer, config_layers, override_layer

MAX_RUNS = 1000
Sweep = dict[str, list[Layer]]  # for each key, a layer for each of its values


@dataclass(frozen=True, eq=False)
class Variant:
    """What one run changes in the config."""

    name: str | None = None
    own: Layer | None = None  # the keys under that name
    swept: tuple[Layer, ...] = ()  # each with one key
    start: str | None = None  # its `from`: an earlier variant, or a stored run
    alone: bool = False  # `from: null`: it starts from no run, whatever `--from` says
    presets: tuple[Layer, ...] = ()  # what it extends, in place of the file's own preset

    @property
    def layers(self) -> tuple[Layer, ...]:
        return (self.own, *self.swept) if self.own else self.swept

    @property
    def point(self) -> dict[str, str]:
        """The swept keys, each as KEY=VALUE."""
        return {
            key: f"{key}={value if isinstance(value, str) else json.dumps(value, default=str)}"
            for layer in self.swept
            for key, value in layer.values.items()
        }

    @property
    def label(self) -> str:
        """Empty for the one run of a plain config."""
        return "/".join(filter(None, [self.name, ",".join(self.point.values())]))


def variants(
    config: str, overrides: Sequence[str] = (), sweeps: Sequence[str] = ()
) -> list[Variant]:
    """In the order of the file, and within a sweep with the last key changing fastest."""
    documents = config_layers(str(config))
    typed, fixed = _typed_sweep(sweeps), dict(override_layer(overrides).settings())
    if both := sorted(typed.keys() & fixed):
        raise InputError(f"{both[0]} is given to both --set and --sweep. Keep one.")
    shared: Sweep = {}
    named: dict[str, Layer] = {}
    for document in documents:
        shared |= _written_sweep(document)
        named |= _named(document)

    found: list[Variant] = []
    for variant in [_variant(name, layer) for name, layer in named.items()] or [Variant()]:
        sweep = shared | (_written_sweep(variant.own) if variant.own else {})
        sweep = {key: values for key, values in sweep.items() if key not in fixed} | typed
        if len(found) + math.prod(map(len, sweep.values())) > MAX_RUNS:
            raise InputError(f"The sweep makes over {MAX_RUNS:,} runs. Give it fewer values.")
        if variant.start in named and sum(v.name == variant.start for v in found) != 1:
            raise InputError(
                f"{named[variant.start].source}: {variant.name} starts from it, so it must come "
                "earlier and be one run. Move it up, or take it out of the sweep."
            )
        found += [replace(variant, swept=point) for point in product(*sweep.values())]
    return found


def _named(document: Layer) -> dict[str, Layer]:
    given = document.values.get("variants") or {}
    if not isinstance(given, dict) or not all(isinstance(v, dict | None) for v in given.values()):
        raise InputError(f"{document.source}: `variants` must map each run's name to its keys.")
    return {
        str(name): replace(document, source=f"{document.source}, variant {name}", values=keys or {})
        for name, keys in given.items()
    }


def _variant(name: str, layer: Layer) -> Variant:
    keys = dict(layer.values)
    for key in keys.keys() & {"export", "methods", "variants"}:
        raise InputError(f"{layer.source}: `{key}` belongs at the top of the file.")
    given, start = "from" in keys, keys.pop("from", None)
    own = replace(layer, values=keys)
    return Variant(
        name,
        own,
        start=None if start is None else str(start),
        alone=given and start is None,
        presets=tuple(config_layers(str(keys["extends"]), own.folder) if "extends" in keys else ()),
    )


def _written_sweep(layer: Layer) -> Sweep:
    sweep = layer.values.get("sweep") or {}
    if not isinstance(sweep, Mapping) or not all(isinstance(v, list) and v for v in sweep.values()):
        raise InputError(
            f"{layer.source}: `sweep` must map each key to a list of values, as in "
            "`pooling: [average, voting]`."
        )
    source = f"{layer.source}, sweep"
    if arranging := [key for key in sweep if key in FILE_KEYS]:
        raise InputError(f"{source}: `{arranging[0]}` cannot be swept. Write a variant for each.")
    return {
        str(key): _distinct([replace(layer, source=source, values={str(key): v}) for v in values])
        for key, values in sweep.items()
    }


def _typed_sweep(sweeps: Sequence[str]) -> Sweep:
    typed: Sweep = {}
    for sweep in sweeps:
        key, _, text = (part.strip() for part in sweep.partition("="))
        values = re.split(r",(?![^\[\]]*\])", text)  # not at a comma within a list
        if not key or not all(value.strip() for value in values):
            raise InputError(f"--sweep {sweep}: expected KEY=A,B, as in pooling=average,voting.")
        if key in typed:
            raise InputError(f"--sweep {key} is given twice. List all its values in one.")
        typed[key] = _distinct([override_layer([f"{key}={value}"], "--sweep") for value in values])
    return typed


def _distinct(layers: list[Layer]) -> list[Layer]:
    seen: list[Mapping[Any, Any]] = []
    for layer in layers:
        if layer.values in seen:
            ((key, value),) = layer.values.items()
            raise InputError(f"{layer.source}: {key} has the value {value!r} twice. Keep one.")
        seen.append(layer.values)
    return layers
