"""The runs that one submit stands for, all planned before any starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from scenebench.config import (
    MAX_RUNS,
    MAX_SEED,
    RunSpec,
    Variant,
    refuse_idle,
    resolve,
    table_of,
)
from scenebench.engine import TrainOptions
from scenebench.errors import InputError
from scenebench.metrics import choose_protocol
from scenebench.records import Report
from scenebench.store import Run, check_name

from .desk import Desk, fetch
from .finished import with_weights
from .plan import Parent, Plan, as_parent, plan_training


@dataclass(frozen=True, eq=False)
class Member:
    """One variant, to be run with each seed."""

    label: str
    name: str | None
    plan: Plan
    after: str | None  # the label of the member whose weights it waits for


@dataclass(frozen=True, kw_only=True)
class Request:
    plugin: str
    config: str
    overrides: Sequence[str]
    variants: Sequence[Variant]
    freeze: Sequence[str]
    seeds: int
    name: str | None
    source: Run | None  # of `--from`


def plan_series(desk: Desk, request: Request, report: Report) -> list[Member]:
    wanted = request.variants
    if len(wanted) * request.seeds > MAX_RUNS:
        raise InputError(f"That makes over {MAX_RUNS:,} runs. Give fewer seeds or values.")
    # Every config is checked before any data is read.
    table, rows = table_of(request.config), [variant.label for variant in wanted]
    if table and table.against is not None and table.against not in rows:
        raise InputError(
            f"{request.config}: export.against is {table.against!r}, and the runs are "
            f"{', '.join(filter(None, rows)) or 'no variants'}. Name one of them."
        )
    labels = {variant.name: variant.label for variant in wanted if variant.name}
    specs: dict[str, RunSpec] = {}
    stored: dict[str, Parent | None] = {}
    for variant in wanted:
        check_name(_name(request, variant))
        earlier: Mapping[str, Any] | None
        if variant.start in labels:
            earlier = specs[labels[variant.start]].to_json()
        else:
            parent = stored[variant.label] = _stored_parent(desk, request, variant)
            earlier = parent.spec if parent else None
        arguments = request.plugin, request.config, request.overrides, request.freeze
        specs[variant.label] = resolve(*arguments, variant=variant, parent=earlier)
        if specs[variant.label].seed + request.seeds - 1 > MAX_SEED:
            raise InputError(
                f"--seeds {request.seeds} would pass the largest seed, {MAX_SEED}. Lower seed."
            )
    refuse_idle(request.overrides, list(specs.values()))

    members: dict[str, Member] = {}
    plans: dict[object, Plan] = {}
    for variant in wanted:
        label, after = variant.label, labels.get(variant.start or "")
        parent = stored[label] if after is None else as_parent(members[after].plan, after)
        try:
            key = _planned_alike(specs[label]), after or (parent and parent.id)
            plans[key] = plans.get(key) or plan_training(specs[label], parent, report)
            plan = replace(plans[key], spec=specs[label])
        except InputError as error:
            raise InputError(f"{label}: {error}" if label else str(error)) from error
        if table:
            choose_protocol(plan.task, table.protocol)
        members[label] = Member(label, _name(request, variant), plan, after)
    return list(members.values())


def _planned_alike(spec: RunSpec) -> str:
    """What planning reads. A sweep over the learning rate reads its data once."""
    train = TrainOptions(steps=0, self_critical=spec.train.self_critical)
    return repr((replace(spec, method="", seed=0, train=train).to_json(), spec.notes))


def parent_of(desk: Desk, run: Run) -> Parent:
    """Planning reads its weights, which are fetched if only a head has them."""
    details = desk.store.details(run.id)
    if name := desk.newest_checkpoint(run.id):
        fetch(desk, name)
    return Parent(run.id, run.folder, details.training_ids, details.spec)


def _stored_parent(desk: Desk, request: Request, variant: Variant) -> Parent | None:
    source = None if variant.alone else request.source
    if source is None and variant.own and variant.start:
        try:
            source = with_weights(desk.store.find(variant.start))
        except InputError as error:
            raise InputError(
                f"{variant.own.source} starts from {variant.start!r}. {error} Make that run first, "
                "or name another with --from RUN."
            ) from error
    return parent_of(desk, source) if source else None


def _name(request: Request, variant: Variant) -> str | None:
    prefix = request.name or (variant.name and Path(request.config).stem)
    return f"{prefix}/{variant.label}" if prefix and variant.label else request.name
