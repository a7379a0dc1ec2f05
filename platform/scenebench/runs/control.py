"""Cancelling, resuming and deleting runs, and reading their logs."""

import codecs
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from scenebench.cluster.orders import Order
from scenebench.errors import InputError
from scenebench.records import Report, silent
from scenebench.store import UNDER_WAY, Run

from .desk import Desk, reach
from .watching import Announce, Watcher

_LAST_LINE_SECONDS = 0.3  # an owner logs how a run ended just after storing that


def cancel(reference: str, address: str | None = None) -> list[Run]:
    """End a run, or a group's runs, and return those that were under way."""
    with reach(address) as desk:
        runs = desk.store.find_group(reference).runs
        if not (ended := desk.store.cancel([run.id for run in runs])):
            raise InputError(f"{reference!r} has already ended: it is {runs[0].status}.")
        desk.changed()
        return desk.store.these(ended)


def delete(reference: str, address: str | None = None) -> list[Run]:
    """Remove a run, or a group's runs, with their folders."""
    with reach(address) as desk:
        runs = desk.store.find_group(reference).runs
        desk.store.delete([run.id for run in runs])
        desk.changed()
        return list(runs)


def resume(
    reference: str,
    *,
    address: str | None = None,
    detach: bool = False,
    in_process: bool = False,
    time_limit: float | None = None,
    report: Report = silent,
    announce: Announce = print,
) -> list[Run]:
    """Let a run, or a group's unfinished runs, go on from the last checkpoint.

    Its retries and its time limit start anew. Raises as `submit`.
    """
    from scenebench.cluster.capacity import Wish

    from .submit import check_limits, conclude
    from .venues import venue_of

    check_limits(time_limit, 0)
    with venue_of(address, in_process=in_process, detach=detach) as venue:
        store = venue.desk.store
        runs = _resumable(venue.desk, reference)
        _check_parents(venue.desk, runs)
        stored, orders = store.terms([run.id for run in runs]), {}
        for run in runs:
            order = Order.from_json(stored[run.id]) if run.id in stored else None
            if order is None or venue.desk.missing(order.parcels):
                raise InputError(
                    f"Run {run.id} cannot be resumed here: it was submitted by an older release, "
                    "or under another SCENEBENCH_HOME. Resume it there, or submit it again."
                )
            # The same threads give the same sums, and so the scores of an undisturbed run.
            share = order.share
            wish = Wish(cpus=int(share.cpus) or None, gpus=share.gpus, workers=share.workers)
            try:
                share = venue.share(wish)
            except InputError:
                share = venue.share(replace(wish, cpus=None))
            venue.check(share, order.needs, announce)
            limit = time_limit or order.time_limit
            order = replace(order, share=share, time_limit=limit, spent=run.wall_seconds or 0)
            orders[run.id] = order.to_json()
        watcher = Watcher({run.id: f"seed {run.seed}" for run in runs}, report, announce)
        enqueue = partial(store.resume, orders, venue.owner, venue.durable)
        venue.carry_out(share, list(orders), enqueue, watcher)
        return conclude(venue, list(orders))


def _resumable(desk: Desk, reference: str) -> list[Run]:
    named = desk.store.find_group(reference).runs
    kin = desk.store.find_group(named[0].group).runs if named[0].group else named
    # A later submit may have filled a failed seed's place in the group.
    filled = {run.seed: run for run in kin if run.status in ("finished", *UNDER_WAY)}
    if runs := list({run.seed: run for run in named if run.seed not in filled}.values()):
        return runs
    run = filled[named[0].seed]
    raise InputError(f"There is nothing to resume: run {run.id} is {run.status}.")


def _check_parents(desk: Desk, runs: Sequence[Run]) -> None:
    """A run would wait for ever for a parent whose owner was killed."""
    parents = {run.id: run for run in desk.store.these([r.parent for r in runs if r.parent])}
    for run in (run for run in runs if run.parent):
        if (parent := parents.get(str(run.parent))) is None:
            raise InputError(
                f"Run {run.id} starts from run {run.parent}, which was deleted. Submit it again."
            )
        if parent.status not in ("finished", *UNDER_WAY):
            raise InputError(
                f"Run {run.id} starts from run {parent.id}, which is {parent.status}. First: "
                f"platform resume {parent.id}"
            )


def read_log(desk: Desk, run: Run, *, follow: bool) -> Iterator[str]:
    """The log's lines. With `follow`, until the run has ended."""
    decoder, offset, rest = codecs.getincrementaldecoder("utf-8")("replace"), 0, ""
    while True:
        while data := desk.read_log(run.id, offset):
            offset += len(data)
            *lines, rest = (rest + decoder.decode(data)).split("\n")
            yield from lines
        if not follow:
            break
        follow = any(each.status in UNDER_WAY for each in desk.store.these([run.id]))
        time.sleep(_LAST_LINE_SECONDS)
    if rest := rest + decoder.decode(b"", final=True):
        yield rest
