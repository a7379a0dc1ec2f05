"""How runs and their scores are printed."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from .terminal import print_json, print_table, say, warn

if TYPE_CHECKING:
    from scenebench.records import ProtocolResult, Score
    from scenebench.store import Group, Run, Spread

_STALLED_MINUTES = 5


def run_json(run: Run) -> dict[str, Any]:
    """The line that `--json` prints for a run."""
    from scenebench.store import listed_scores

    return _facts_json(run) | {"metrics": listed_scores(run.scores)}


def print_listing(listing: Iterable[tuple[Run, str]]) -> None:
    """Print `run_json` of each run, given its metrics as text."""
    for run, metrics in listing:
        sys.stdout.write(f'{json.dumps(_facts_json(run))[:-1]}, "metrics": {metrics}}}\n')


def _facts_json(run: Run) -> dict[str, Any]:
    return {
        "run": run.id,
        "status": run.status,
        "task": run.task,
        "name": run.name,
        "group": run.group,
        "seed": run.seed,
        "method": run.method,
        "origin": run.origin,
        "dataset": run.dataset,
        "split": run.split,
        "setting": run.setting,
        "synthetic": run.synthetic,
        "official": run.official,
        "model_labelled": run.model_labelled,
        "self_critical": run.self_critical,
        "substitute_input": run.substitute_input,
        "hidden": run.hidden,
        "partition": run.partition,
        "error": run.error,
        "attempt": run.attempt,
        "retries": run.retries,
        "node": run.node,
        "waiting": run.waiting,
    }


def notes_json(results: Sequence[ProtocolResult], of_run: Sequence[str]) -> list[dict[str, Any]]:
    notes: list[tuple[str | None, str]] = [(None, note) for note in of_run]
    notes += [(result.protocol, note) for result in results for note in result.notes]
    return [{"protocol": protocol, "note": note} for protocol, note in notes]


def print_outcome(runs: Sequence[Run], *, as_json: bool, address: str | None = None) -> None:
    """Print a run or a group that has just ended, and say how to open the board."""
    from scenebench.runs.desk import reach
    from scenebench.store import grouped

    if as_json:
        for run in runs:
            print_json(run_json(run))
        return
    if waiting := [run for run in runs if run.status in ("queued", "running")]:  # --detach
        rows = ([run.id, run.name or "", str(run.seed), run.status] for run in runs)
        print_table(["run", "name", "seed", "status"], rows, right={2})
        warn(f"\nFollow one with: platform logs --follow {waiting[0].id}")
        return
    groups = [group for group in grouped(runs) if group.finished]
    if not groups:
        return
    for group in groups:
        with reach(address) as desk:
            results = desk.store.results(group.finished[0].id)
        if group is not groups[0]:
            say()
        if len(group.runs) > 1:
            print_group(group)
        else:
            print_run(group.runs[0])
        print_notes(results)
    if not all(run.hidden for run in runs):
        warn("\nSee it ranked with the others: platform leaderboard")


def state_of(run: Run) -> str:
    """Its status, or how far it is, or what it waits for."""
    if run.status == "queued" and run.waiting:
        return f"waits for {run.waiting}"
    if run.status != "running":
        return run.status
    state = f"{run.phase} {run.step}/{run.steps}" if run.phase else run.status
    still = (datetime.now(UTC) - run.advanced) // timedelta(minutes=1) if run.advanced else 0
    return f"{state}, no progress for {still} min" if still >= _STALLED_MINUTES else state


def print_run(run: Run) -> None:
    """What the run is, then its scores with their intervals."""
    say(f"Run {_title(run.id, run)}: {run.status}")
    say(_subject(run))
    if run.hidden and run.status == "finished":
        say(f"\n{run.unscored}")
    if run.scores:
        say("\nScores times 100, with 95% intervals:")
        _print_scores(
            {
                protocol: {score.name: format_score(score) for score in scores}
                for protocol, scores in run.scores.items()
            }
        )


def print_group(group: Group) -> None:
    """The group's runs, then the mean and spread of their scores."""
    first = group.runs[0]
    say(f"Group {_title(group.id, first)}")
    say(_subject(first) + "\n")
    rows = ([run.id, str(run.seed), run.status] for run in group.runs)
    print_table(["run", "seed", "status"], rows, right={1})
    if (finished := group.finished) and first.hidden:
        say(f"\n{finished[0].unscored}")
    elif finished:
        say(f"\nScores times 100, mean ± standard deviation of {len(finished)} finished:")
        _print_scores(
            {
                protocol: {m: format_spread(m, s) for m, s in group.spreads(protocol).items()}
                for protocol in finished[0].scores
            }
        )


def print_notes(results: Sequence[ProtocolResult], of_run: Sequence[str] = ()) -> None:
    """Each note once, with the protocols that it concerns unless it concerns all."""
    concerned = defaultdict(list)
    for result in results:
        for note in result.notes:
            concerned[note].append(result.protocol)
    if concerned or of_run:
        say()
    for note in of_run:
        say(f"Note: {note}")
    for note, protocols in concerned.items():
        scope = "" if len(protocols) == len(results) else f" ({', '.join(protocols)})"
        say(f"Note{scope}: {note}")


def format_score(score: Score) -> str:
    from scenebench.store import decimals

    d = decimals(score.name)
    if score.low is None or score.high is None:
        return f"{score.value:5.{d}f}"
    return f"{score.value:5.{d}f} [{score.low:.{d}f}, {score.high:.{d}f}]"


def format_spread(metric: str, spread: Spread) -> str:
    from scenebench.store import decimals

    d = decimals(metric)
    return f"{spread.mean:5.{d}f}" + (
        "" if spread.deviation is None else f" ± {spread.deviation:.{d}f}"
    )


def _title(identifier: str, run: Run) -> str:
    return f"{identifier} ({run.name})" if run.name else identifier


def _subject(run: Run) -> str:
    facts = ", ".join([f"{run.setting} setting", *run.marks])
    return f"{run.method} on {run.data}: {facts}"


def _print_scores(cells: Mapping[str, Mapping[str, str]]) -> None:
    """A row per protocol and metric, and a column per IoU threshold. Two fit a terminal."""
    rows: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for protocol, named in cells.items():
        for name, cell in named.items():
            metric, at, threshold = name.partition("@")
            rows[protocol, metric][at + threshold or "score"] = cell
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    for start in range(0, len(columns), 2):
        pair = columns[start : start + 2]
        lines = ([*key, *(row.get(column, "") for column in pair)] for key, row in rows.items())
        if start:
            say()
        print_table(["protocol", "metric", *pair], (line for line in lines if any(line[2:])))
