"""Choosing the checks for all that a plugin offers."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch

from scenebench.api import InputError, Modality
from scenebench.config.layers import config_layers, merge, override_layer
from scenebench.config.offers import modalities_of
from scenebench.config.resolving import RESERVED
from scenebench.config.validation import build_options
from scenebench.registry import STAGE_KINDS, Entry, select, split_reference

from .contracts import CONTRACTS
from .datasets import DatasetChecks
from .methods import MethodChecks
from .metrics import MetricChecks
from .reports import Check, Report, run_checks
from .scenes import PRESETS
from .stages import StageChecks

type Plugin = str | os.PathLike[str]


def check_plugin(plugin: Plugin, *, overrides: Sequence[str] = ()) -> list[Report]:
    """Check what has this name, or all that this folder, file or installed package offers.

    `overrides` are KEY=VALUE, as for `--set`.
    """
    return list(reports(plugin, overrides))


def assert_conforms(plugin: Plugin, *, overrides: Sequence[str] = ()) -> None:
    """`check_plugin` for a test: raises an `AssertionError` that explains every failure."""
    __tracebackhide__ = True  # pytest's switch
    if failed := [report for report in reports(plugin, overrides) if report.failed]:
        raise AssertionError("\n" + "\n\n".join(map(str, failed)))


def reports(plugin: Plugin, overrides: Sequence[str] = ()) -> Iterator[Report]:
    """Each as soon as it is done."""
    reference = plugin if isinstance(plugin, str) else os.path.abspath(plugin)  # noqa: PTH100
    entries, (path, _) = select(reference), split_reference(reference)
    _refuse_idle(overrides, entries)
    for entry in entries:
        address = f"{path}:{entry.name}" if path else entry.name
        for modality, checks in _checks(entry, address, overrides):
            with torch.random.fork_rng([]), torch.enable_grad():
                outcomes = run_checks(checks)
            yield Report(entry.kind, entry.name, modality, outcomes)


def _checks(
    entry: Entry, address: str, overrides: Sequence[str]
) -> Iterator[tuple[Modality | None, Iterable[Check]]]:
    component = entry.component
    if entry.kind == "metric":
        yield None, MetricChecks(component)
    elif entry.kind == "dataset":
        yield None, DatasetChecks(component, _options(entry, overrides))
    elif entry.kind == "method":
        for modality in modalities_of(entry) or ("scan",):  # planning says why it has none
            yield modality, MethodChecks(address, modality, overrides)
    else:
        if entry.name in RESERVED:
            raise InputError(f"{entry.name!r} is a key of configs, so no stage can have that name.")
        for modality in component.build.modalities:
            options = _options(entry, overrides, PRESETS[modality])
            yield modality, StageChecks(component, options, CONTRACTS[entry.kind], modality)


def _options(entry: Entry, overrides: Sequence[str], preset: str | None = None) -> Any:
    """A stage has those of a submit on the preset, which makes the built-in ones small."""
    layers = [*(config_layers(preset) if preset else ()), override_layer(overrides)]
    return build_options(entry.component.options, _section(entry), merge(layers))


def _section(entry: Entry) -> str:
    return "dataset" if entry.kind == "dataset" else entry.name


def _refuse_idle(overrides: Sequence[str], entries: Sequence[Entry]) -> None:
    keys = merge([override_layer(overrides)])
    if any(entry.kind == "method" for entry in entries):  # it takes any key of a config
        return
    sections = [_section(e) for e in entries if e.kind in (*STAGE_KINDS, "dataset")]
    for key in keys:
        if "." not in key or key.partition(".")[0] not in sections:
            remedy = f"Write {sections[0]}.KEY=VALUE" if sections else "A metric has no options"
            raise InputError(f"--set {key}: no checked option has that key. {remedy}.")
