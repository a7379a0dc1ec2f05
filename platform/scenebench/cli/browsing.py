"""`runs`, `show` and `logs`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scenebench.errors import InputError

from .details import details_json, print_details
from .options import AsJson, RunReference
from .printing import (
    format_score,
    format_spread,
    notes_json,
    print_group,
    print_notes,
    print_run,
    run_json,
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
    as_json: AsJson = False,
) -> None:
    """List the stored runs, the newest last."""
    from scenebench.store import grouped, open_store

    with open_store() as store:
        found = store.runs(limit=None if everything or as_json else _NEWEST, every_protocol=as_json)
        total = store.count()
    if as_json:
        for run in found:
            print_json(run_json(run))
    elif not found:
        warn("No runs yet. Start one with: platform submit more demo")
    else:
        header = ["run", "name", "method", "data", "status", "score"]
        print_table(header, map(_summary, grouped(found)))
        if total > len(found):
            warn(f"The newest {len(found):,} of {total:,} runs. --all lists them all.")


def show(reference: RunReference, protocol: ProtocolName = None, as_json: AsJson = False) -> None:
    """Show a run's scores, provenance and config, or a group's means."""
    from scenebench.metrics import choose_protocol
    from scenebench.store import open_store

    with open_store() as store:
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
    if len(group.runs) > 1:
        print_group(group)
        print_notes(results, details.notes)
        return
    print_run(run)
    if run.status != "finished":
        say(f"\n{run.error or _state(run)}\nIts log: platform logs {run.id}")
    print_notes(results, details.notes)
    if results:
        print_breakdown(results[0])
        print_details(results)
    for title, tree in (("provenance", _provenance(run, details)), ("spec", details.spec)):
        if tree:
            say()
            print_table([title, ""], _flattened(tree))


def logs(reference: RunReference) -> None:
    """Print a run's output, with its traceback if it failed."""
    from scenebench.store import open_store

    with open_store() as store:
        run = store.find(reference)
    if run.origin == "scored" or not run.attempt:
        why = "was scored from a file" if run.origin == "scored" else "has not started"
        warn(f"Run {run.id} {why}, so it has no log.")
    elif not run.log.is_file():
        raise InputError(f"{run.log} is missing. Logs stay on the machine that submitted the run.")
    else:
        with run.log.open(encoding="utf-8", errors="replace") as lines:
            for line in lines:
                say(line.rstrip("\n"))


def _summary(group: Group) -> list[str]:
    from scenebench.store import headline

    first = group.runs[0]
    data = ", ".join([first.data, first.setting, *first.marks])
    status = _state(first)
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


def _state(run: Run) -> str:
    if run.status == "running" and run.phase:
        return f"{run.phase} {run.step}/{run.steps}"
    return run.status


def _under(run: Run, protocol: str) -> Run:
    return replace(run, scores={name: s for name, s in run.scores.items() if name == protocol})


def _results(store: Reader, run: Run) -> list[ProtocolResult]:
    return [result for result in store.results(run.id) if result.protocol in run.scores]


def _whole_json(store: Reader, run: Run) -> dict[str, Any]:
    details, results = store.details(run.id), _results(store, run)
    unscored = [run.unscored] if run.hidden and run.status == "finished" else []
    return run_json(run) | {
        "notes": notes_json(results, [*details.notes, *unscored]),
        "breakdown": breakdown_json(results[0]) if results else None,
        **details_json(results),
        "provenance": _provenance(run, details),
        "spec": details.spec,
        "curves": [vars(point) for point in store.curves(run.id)],
    }


def _provenance(run: Run, details: Details) -> dict[str, Any]:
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


def _flattened(tree: Mapping[Any, Any], prefix: str = "") -> Iterator[list[str]]:
    """Rows of dotted key and value."""
    for key, value in tree.items():
        if isinstance(value, list) and any(isinstance(item, Mapping) for item in value):
            value = dict(enumerate(value))
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            yield [f"{prefix}{key}", f"[{', '.join(map(str, value))}]"]
        elif value is not None:
            yield [f"{prefix}{key}", str(value)]
