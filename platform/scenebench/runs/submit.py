"""Training a method, and evaluating a trained run on other data."""

import io
import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from scenebench.cluster.capacity import Wish
from scenebench.cluster.orders import RETRIES, Order
from scenebench.config import variants
from scenebench.errors import InputError, RunError
from scenebench.records import Report, silent
from scenebench.store import UNDER_WAY, Origin, Run, check_name

from .desk import send
from .finished import with_weights
from .venues import Venue, venue_of
from .watching import Announce, RunsFailed, Watcher

if TYPE_CHECKING:
    from .series import Member

_MOST_SEEDS = 1000


def to_stderr(line: str) -> None:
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
    address: str | None = None,
    detach: bool = False,
    in_process: bool = False,
    gpus: float | None = None,
    cpus: int | None = None,
    workers: int = 1,
    time_limit: float | None = None,
    retries: int = RETRIES,
    rerun: bool = False,
    report: Report = silent,
    announce: Announce = to_stderr,
) -> list[Run]:
    """Train, predict and score, and return the stored runs: one for each variant and seed.

    Bad input raises `InputError` and stores nothing. If a run fails, the others go on, and then
    a `RunError` is raised whose `runs` has them all. `time_limit` is in seconds. With `detach`
    the runs are returned as queued.
    """
    check_name(name)
    check_limits(time_limit, retries)
    if seeds is not None and not 1 <= seeds <= _MOST_SEEDS:
        raise InputError(f"--seeds {seeds} is not a number of runs. Give 1 to {_MOST_SEEDS}.")
    wish = Wish(cpus=cpus, gpus=gpus, workers=workers)
    wanted = variants(str(config), overrides, sweeps)  # reads every file, before torch is loaded
    with venue_of(address, in_process=in_process, detach=detach) as venue:
        source = None if from_run is None else with_weights(venue.desk.store.find(from_run))
        terms = Order(work="", share=venue.share(wish), retries=retries, time_limit=time_limit)

        from .series import Request, plan_series

        request = Request(
            plugin=str(plugin),
            config=str(config),
            overrides=overrides,
            variants=wanted,
            freeze=freeze,
            seeds=seeds or 1,
            name=name,
            source=source,
        )
        members = plan_series(venue.desk, request, report)
        return _launch(venue, members, "trained", terms, seeds or 1, rerun, report, announce)


def evaluate(
    run: str,
    overrides: Sequence[str] = (),
    *,
    name: str | None = None,
    address: str | None = None,
    detach: bool = False,
    in_process: bool = False,
    gpus: float | None = None,
    cpus: int | None = None,
    workers: int = 1,
    time_limit: float | None = None,
    retries: int = RETRIES,
    rerun: bool = False,
    report: Report = silent,
    announce: Announce = to_stderr,
) -> Run:
    """Score a trained run's weights under a changed config, as a new run. Raises as `submit`."""
    check_name(name)
    check_limits(time_limit, retries)
    wish = Wish(cpus=cpus, gpus=gpus, workers=workers)
    with venue_of(address, in_process=in_process, detach=detach) as venue:
        source = with_weights(venue.desk.store.find(run))
        terms = Order(work="", share=venue.share(wish), retries=retries, time_limit=time_limit)

        from scenebench.config import reopen

        from .plan import plan_evaluation
        from .series import Member, parent_of

        parent = parent_of(venue.desk, source)
        member = Member(
            "", name, plan_evaluation(reopen(parent.spec, overrides), parent, report), None
        )
        return _launch(venue, [member], "evaluated", terms, 1, rerun, report, announce)[0]


def check_limits(time_limit: float | None, retries: int) -> None:
    if time_limit is not None and not 0 < time_limit < math.inf:
        raise InputError(f"--time-limit {time_limit:g} leaves no time. Give one such as 90m.")
    if retries < 0:
        raise InputError(f"--retries {retries} is not a count. Give 0 or more.")


def conclude(venue: Venue, run_ids: Sequence[str]) -> list[Run]:
    """The runs as they now stand. Raises `RunsFailed` if any has ended without finishing."""
    found = {run.id: run for run in venue.desk.store.these(run_ids)}
    runs = [found[run_id] for run_id in run_ids if run_id in found]
    if any(run.status not in ("finished", *UNDER_WAY) for run in runs):
        raise RunsFailed(runs)
    if len(runs) < len(run_ids):
        raise RunError(f"Run {min(set(run_ids) - found.keys())} was deleted meanwhile.")
    return runs


def _launch(
    venue: Venue,
    members: Sequence[Member],
    origin: Origin,
    terms: Order,
    seeds: int,
    rerun: bool,
    report: Report,
    announce: Announce,
) -> list[Run]:
    from scenebench.engine import choose_device

    from .queueing import draft, pretrained_files

    desk, share = venue.desk, terms.share
    for plan in (member.plan for member in members):
        if not venue.durable:  # a cluster's GPUs may be on other machines
            choose_device(plan.spec.train.device)
        if plan.train_fingerprint and share.workers > (size := plan.spec.train.batch_size):
            raise InputError(
                f"--workers {share.workers} cannot share a batch of {size} scenes. Raise "
                "train.batch_size, or take fewer workers."
            )
    pretrained = {}
    for name, path in pretrained_files().items() if venue.durable else ():
        with path.open("rb") as file:
            pretrained[name] = send(desk, file)
    terms = replace(terms, pretrained=pretrained)
    made = draft(desk, members, origin, terms, seeds=seeds, rerun=rerun)
    for needs in dict.fromkeys(order.needs for order in made.orders):
        venue.check(share, needs, announce)
    for work in made.works.values():
        send(desk, io.BytesIO(work))

    for note in dict.fromkeys(note for member in members for note in member.plan.notes):
        announce(f"Note: {note}")
    for entry in (entry for entry in made.entries if entry.reused):
        announce(
            f"Run {entry.id}, {made.titles[entry.id]}: reused, as it has the same spec, code and "
            "data. --rerun runs it again."
        )
    enqueue = partial(desk.store.enqueue, made.entries, venue.owner, venue.durable)
    if new := [entry.id for entry in made.entries if not entry.reused]:
        venue.carry_out(share, new, enqueue, Watcher(made.titles, report, announce))
    else:
        enqueue()
    runs = conclude(venue, [entry.id for entry in made.entries])
    # A reused run may have another name too.
    return [replace(r, name=e.run.name or r.name) for r, e in zip(runs, made.entries, strict=True)]
