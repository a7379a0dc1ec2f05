"""Training a method, and evaluating a trained run on other data."""

import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from scenebench.cluster import Grant, embedded_ray, grant, in_this_process
from scenebench.errors import InputError
from scenebench.records import Report, silent
from scenebench.store import NewRun, Origin, Run, Store, Usage, check_name, open_store

from .finished import with_weights
from .owner import Order, Outcome, RunsFailed, carry_out
from .provenance import peak_memory, provenance

if TYPE_CHECKING:
    from .plan import Plan
    from .series import Member

_MOST_SEEDS = 1000


def _to_stderr(line: str) -> None:
    print(line, file=sys.stderr)


def submit(
    plugin: str | Path,
    config: str | Path,
    *,
    overrides: Sequence[str] = (),
    sweeps: Sequence[str] = (),
    seeds: int | None = None,
    from_run: str | None = None,
    freeze: Sequence[str] = (),
    name: str | None = None,
    in_process: bool = False,
    gpus: int | None = None,
    report: Report = silent,
    announce: Callable[[str], None] = _to_stderr,
) -> list[Run]:
    """Train, predict and score, and return the stored runs: one for each variant and seed.

    Bad input raises `InputError` and stores nothing. If a run fails, the others go on, and then
    a `RunError` is raised whose `runs` has them all.
    """
    check_name(name)
    if seeds is not None and not 1 <= seeds <= _MOST_SEEDS:
        raise InputError(f"--seeds {seeds} is not a number of runs. Give 1 to {_MOST_SEEDS}.")
    with open_store() as store:
        source = None if from_run is None else with_weights(store.find(from_run))

        from .series import Request, plan_series

        request = Request(
            plugin=str(plugin),
            config=str(config),
            overrides=overrides,
            sweeps=sweeps,
            freeze=freeze,
            seeds=seeds or 1,
            name=name,
            source=source,
        )
        granted = grant(gpus, in_process=in_process)
        members = plan_series(store, request, report)
        runs: list[Run] = []
        finished: dict[tuple[str, int], Run] = {}  # by label and seed's offset
        waiting = [(member, offset) for member in members for offset in range(request.seeds)]
        # A run that starts from another of these is queued once that one has finished.
        while ready := [(m, i) for m, i in waiting if m.after is None or (m.after, i) in finished]:
            waiting = [each for each in waiting if each not in ready]
            orders = [_seeded(store, member, i, finished, granted) for member, i in ready]
            try:
                ended = _launch(store, orders, granted, in_process, report, announce)
            except RunsFailed as failure:
                ended = list(failure.runs)
            runs += ended
            pairs = zip(ready, ended, strict=True)
            finished |= {(m.label, i): run for (m, i), run in pairs if run.status == "finished"}
    for label in dict.fromkeys(member.label for member, _ in waiting):
        announce(f"{label} was left out where the run that it starts from did not finish.")
    if len(finished) < len(runs):
        raise RunsFailed(runs)
    return runs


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
        source = with_weights(store.find(run))

        from scenebench.config import reopen

        from .plan import plan_evaluation
        from .series import parent_of

        spec = reopen(store.details(source.id).spec, overrides)
        granted = grant(gpus, in_process=in_process)
        plan = plan_evaluation(spec, parent_of(store, source), report)
        order = _order(store, plan, "evaluated", name, granted)
        return _launch(store, [order], granted, in_process, report, announce)[0]


def _seeded(
    store: Store,
    member: Member,
    offset: int,
    finished: Mapping[tuple[str, int], Run],
    granted: Grant,
) -> Order:
    from .series import parent_of

    plan = member.plan
    plan = replace(plan, spec=replace(plan.spec, seed=plan.spec.seed + offset))
    if member.after is not None:
        plan = replace(plan, parent=parent_of(store, finished[member.after, offset]))
    return replace(_order(store, plan, "trained", member.name, granted), variant=member.label)


def _order(store: Store, plan: Plan, origin: Origin, name: str | None, granted: Grant) -> Order:
    import torch

    gpus = [torch.cuda.get_device_name(index) for index in range(granted.gpus)]
    inherits_reward = plan.parent is not None and store.find(plan.parent.id).self_critical
    run = NewRun(
        name=name,
        method=plan.spec.method,
        origin=origin,
        parent=plan.parent.id if plan.parent else None,
        task=plan.task,
        dataset=plan.dataset,
        split=plan.split,
        setting=plan.setting,
        synthetic=plan.synthetic,
        official=plan.official,
        model_labelled=plan.model_labelled,
        self_critical=plan.spec.train.self_critical or inherits_reward,
        substitute_input=plan.substitute_input,
        hidden=plan.hidden,
        partition=getattr(plan.spec.dataset.options, "partition", None),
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
    for note in dict.fromkeys(note for order in orders for note in order.run.notes):
        announce(f"Note: {note}")
    announce(f"Running {'in this process' if in_process else 'on an embedded Ray'}, on {granted}")
    place = in_this_process(granted) if in_process else embedded_ray(granted)
    return carry_out(store, orders, place, report, announce)


def _execute(plan: Plan, folder: Path, report: Report) -> Outcome:
    from .execute import execute

    started = time.perf_counter()
    results = execute(plan, folder, report)
    return results, Usage(time.perf_counter() - started, peak_memory())
