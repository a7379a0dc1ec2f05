"""`runs`, `show` and `logs`."""

import sys
from collections import Counter
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scenebench.errors import InputError

from .details import details_json, print_details
from .options import Address, AsJson, RunReference
from .printing import (
    format_score,
    format_spread,
    notes_json,
    print_group,
    print_listing,
    print_notes,
    print_run,
    run_json,
    state_of,
)
from .scoring import ProtocolName, breakdown_json, print_breakdown
from .terminal import print_json, print_table, say, warn

if TYPE_CHECKING:
    from scenebench.records import ProtocolResult
    from scenebench.store import Details, Group, Reader, Run

_NEWEST = 50


def runs(
    everything: Annotated[
        bool, typer.Option("--all", help=f"Every run, not the newest {_NEWEST}. --json implies it.")
    ] = False,
    address: Address = None,
    as_json: AsJson = False,
) -> None:
    """List the stored runs, the newest last."""
    from scenebench.runs.desk import reach
    from scenebench.store import grouped

    with reach(address) as desk:
        if as_json:
            print_listing(desk.store.listing())
            return
        found = desk.store.runs(limit=None if everything else _NEWEST, every_protocol=False)
        total = desk.store.count()
    if not found:
        warn("No runs yet. Start one with: platform submit more demo")
    else:
        header = ["run", "name", "method", "data", "status", "score"]
        print_table(header, map(_summary, grouped(found)))
        if total > len(found):
            warn(f"The newest {len(found):,} of {total:,} runs. --all lists them all.")


def show(
    reference: RunReference,
    protocol: ProtocolName = None,
    address: Address = None,
    as_json: AsJson = False,
) -> None:
    """Show a run's scores, provenance and config, or a group's means."""
    from scenebench.metrics import choose_protocol
    from scenebench.runs.desk import reach
    from scenebench.runs.record import flattened, provenance_of

    with reach(address) as desk:
        store = desk.store
        group = store.find_group(reference)
        if protocol is not None:
            choose_protocol(group.runs[0].task, protocol)
            group = replace(group, runs=tuple(_under(run, protocol) for run in group.runs))
        if as_json:
            for run in group.runs:
                print_json(_whole_json(store, run))
            return
        run = (group.finished or group.runs)[0]
        details, results = store.details(run.id), _results(store, run)
        attempts = store.attempts(run.id)
    if len(group.runs) > 1:
        print_group(group)
        print_notes(results, details.notes)
        return
    print_run(run)
    if run.status != "finished":
        say(f"\n{run.error or state_of(run)}\nIts log: platform logs {run.id}")
    print_notes(results, details.notes)
    if results:
        print_breakdown(results[0])
        print_details(results)
    if len(attempts) > 1:
        say()
        rows = (
            [
                str(a.number),
                a.node or "",
                f"{a.started.astimezone():%Y-%m-%d %H:%M:%S}",
                a.outcome or "",
            ]
            for a in attempts
        )
        print_table(["attempt", "node", "started", "outcome"], rows)
    for title, tree in (("provenance", provenance_of(run, details)), ("spec", _spec(details))):
        if tree:
            say()
            print_table([title, ""], flattened(tree))


def logs(
    reference: RunReference,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep printing until the run has ended.")
    ] = False,
    address: Address = None,
) -> None:
    """Print a run's output, with its traceback if it failed."""
    from scenebench.runs.control import read_log
    from scenebench.runs.desk import reach

    with reach(address) as desk:
        run = desk.store.find(reference)
        follow = follow and run.status in ("queued", "running")
        if follow or desk.read_log(run.id, 0) is not None:
            for line in read_log(desk, run, follow=follow):
                say(line)
                if follow:
                    sys.stdout.flush()
        elif run.origin == "scored" or not run.attempt:
            why = "was scored from a file" if run.origin == "scored" else "has not started"
            warn(f"Run {run.id} {why}, so it has no log.")
        else:
            raise InputError(
                f"{run.log} is missing. A log stays with the run's owner: name its head with "
                "--address, or look on the machine that submitted it."
            )


def _summary(group: Group) -> list[str]:
    from scenebench.store import headline

    first = group.runs[0]
    data = ", ".join([first.data, first.setting, *first.marks])
    status = state_of(first)
    if len(group.runs) > 1:
        counts = Counter(run.status for run in group.runs)
        status = ", ".join(f"{count} {state}" for state, count in counts.items())
    score = ""
    if group.finished and (scores := group.finished[0].scores):
        protocol = next(iter(scores))
        if spreads := group.spreads(protocol):
            metric = headline(spreads)
            value = format_spread(metric, spreads[metric])
            if len(group.runs) == 1:
                value = format_score(next(s for s in scores[protocol] if s.name == metric))
            score = f"{protocol} {metric} {value.strip()}"
    return [group.id, first.name or "", first.method, data, status, score]


def _under(run: Run, protocol: str) -> Run:
    return replace(run, scores={name: s for name, s in run.scores.items() if name == protocol})


def _results(store: Reader, run: Run) -> list[ProtocolResult]:
    return [result for result in store.results(run.id) if result.protocol in run.scores]


def _whole_json(store: Reader, run: Run) -> dict[str, Any]:
    from scenebench.runs.record import provenance_of

    details, results = store.details(run.id), _results(store, run)
    unscored = [run.unscored] if run.hidden and run.status == "finished" else []
    return run_json(run) | {
        "notes": notes_json(results, [*details.notes, *unscored]),
        "breakdown": breakdown_json(results[0]) if results else None,
        **details_json(results),
        "provenance": provenance_of(run, details),
        "spec": _spec(details),
        "attempts": [
            vars(each) | {"started": _time(each.started), "ended": each.ended and _time(each.ended)}
            for each in store.attempts(run.id)
        ],
        "curves": [vars(point) for point in store.curves(run.id)],
    }


def _spec(details: Details) -> dict[str, Any]:
    return {
        key: value for key, value in details.spec.items() if key != "code"
    }  # a plugin's, zipped


def _time(moment: datetime) -> str:
    return moment.astimezone().isoformat(" ", "milliseconds")
