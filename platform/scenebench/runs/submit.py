"""Training a method, and evaluating a trained run on other data."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from scenebench.cluster import Grant, embedded_ray, grant, in_this_process
from scenebench.errors import InputError
from scenebench.records import Report, silent
from scenebench.store import NewRun, Origin, Run, Store, Usage, check_name, open_store

from .owner import Order, Outcome, carry_out
from .provenance import peak_memory, provenance

if TYPE_CHECKING:
    from .plan import Parent, Plan

_MOST_SEEDS = 1000


def _to_stderr(line: str) -> None:
    print(line, file=sys.stderr)


def submit(
    plugin: str | Path,
    config: str | Path,
    *,
    overrides: Sequence[str] = (),
    seeds: int | None = None,
    from_run: str | None = None,
    freeze: Sequence[str] = (),
    name: str | None = None,
    in_process: bool = False,
    gpus: int | None = None,
    report: Report = silent,
    announce: Callable[[str], None] = _to_stderr,
) -> list[Run]:
    """Train, predict and score, and return the stored runs: one for each seed.

    Bad input raises `InputError` and stores nothing. If a run fails, the others go on, and then
    a `RunError` is raised whose `runs` has them all.
    """
    check_name(name)
    if seeds is not None and not 1 <= seeds <= _MOST_SEEDS:
        raise InputError(f"--seeds {seeds} is not a number of runs. Give 1 to {_MOST_SEEDS}.")
    with open_store() as store:
        source = None if from_run is None else _with_weights(store.find(from_run))

        from scenebench.config import MAX_SEED, resolve

        from .plan import plan_training

        spec = resolve(str(plugin), str(config), overrides, freeze)
        if spec.seed + (seeds or 1) - 1 > MAX_SEED:
            raise InputError(
                f"--seeds {seeds} would pass the largest seed, {MAX_SEED}. Lower seed."
            )
        granted = grant(gpus, in_process=in_process)
        plan = plan_training(spec, _parent(store, source) if source else None, report)
        plans = [
            replace(plan, spec=replace(plan.spec, seed=plan.spec.seed + offset))
            for offset in range(seeds or 1)
        ]
        orders = [_order(each, "trained", source, name, granted) for each in plans]
        return _launch(store, orders, granted, in_process, report, announce)


def evaluate(
    run: str,
    overrides: Sequence[str] = (),
    *,
    name: str | None = None,
    in_process: bool = False,
    gpus: int | None = None,
    report: Report = silent,
    announce: Callable[[str], None] = _to_stderr,
) -> Run:
    """Score a trained run's weights under a changed config, as a new run. Raises as `submit`."""
    check_name(name)
    with open_store() as store:
        source = _with_weights(store.find(run))

        from scenebench.config import reopen

        from .plan import plan_evaluation

        spec = reopen(store.details(source.id).spec, overrides)
        granted = grant(gpus, in_process=in_process)
        plan = plan_evaluation(spec, _parent(store, source), report)
        order = _order(plan, "evaluated", source, name, granted)
        return _launch(store, [order], granted, in_process, report, announce)[0]


def _with_weights(run: Run) -> Run:
    if run.origin == "scored":
        raise InputError(
            f"Run {run.id} was scored from a file, so it has no weights. Name a trained run."
        )
    if run.status != "finished":
        raise InputError(
            f"Run {run.id} has no final weights: its status is {run.status}. Name a finished "
            "run; `platform runs` lists them."
        )
    return run


def _parent(store: Store, run: Run) -> Parent:
    from .plan import Parent

    details = store.details(run.id)
    return Parent(run.id, run.folder, details.training_ids, details.spec)


def _order(
    plan: Plan, origin: Origin, source: Run | None, name: str | None, granted: Grant
) -> Order:
    import torch

    gpus = [torch.cuda.get_device_name(index) for index in range(granted.gpus)]
    run = NewRun(
        name=name,
        method=plan.spec.method,
        origin=origin,
        parent=source.id if source else None,
        task=plan.task,
        dataset=plan.dataset,
        split=plan.split,
        setting=plan.setting,
        synthetic=plan.synthetic,
        official=plan.official,
        seed=plan.spec.seed,
        parameters=plan.parameters,
        train_fingerprint=plan.train_fingerprint,
        evaluation_fingerprint=plan.evaluation_fingerprint,
        training_ids=plan.training_ids,
        spec=plan.spec.to_json(),
        notes=plan.notes,
        provenance={
            "plugins": plan.plugins,
            "word_vectors": plan.word_vectors,
            **provenance(cpus=granted.cpus, gpus=gpus),
        },
    )
    return Order(run, partial(_execute, plan))


def _launch(
    store: Store,
    orders: Sequence[Order],
    granted: Grant,
    in_process: bool,
    report: Report,
    announce: Callable[[str], None],
) -> list[Run]:
    for note in orders[0].run.notes:
        announce(f"Note: {note}")
    announce(f"Running {'in this process' if in_process else 'on an embedded Ray'}, on {granted}")
    place = in_this_process(granted) if in_process else embedded_ray(granted)
    return carry_out(store, orders, place, report, announce)


def _execute(plan: Plan, folder: Path, report: Report) -> Outcome:
    from .execute import execute

    started = time.perf_counter()
    results = execute(plan, folder, report)
    return results, Usage(time.perf_counter() - started, peak_memory())
