"""`submit` and `evaluate`."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from scenebench.errors import InputError

from .options import Address, AsJson, RunReference
from .printing import print_outcome
from .progress import Meter
from .terminal import say, warn

if TYPE_CHECKING:
    from scenebench.config import Table
    from scenebench.store import Run

Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the config. Repeatable."),
]
Name = Annotated[str | None, typer.Option(help="A name to find the run by.")]
Gpus = Annotated[
    float | None,
    typer.Option(metavar="N", help="GPUs for each worker, or a part of one. Default: one, if any."),
]
Cpus = Annotated[
    int | None, typer.Option(metavar="N", help="CPUs for each worker. Default: a fair share.")
]
Workers = Annotated[int, typer.Option(metavar="N", help="Share each batch among N workers.")]
TimeLimit = Annotated[
    str | None, typer.Option(metavar="TIME", help="Checkpoint and fail after 90s, 30m, 2h or 3d.")
]
Retries = Annotated[
    int, typer.Option(metavar="N", help="How often to go on after losing a worker.")
]
Detach = Annotated[bool, typer.Option("--detach", help="Return once the cluster has the runs.")]
Rerun = Annotated[bool, typer.Option("--rerun", help="Run even if the same run has finished.")]
InProcess = Annotated[bool, typer.Option("--in-process", help="Run without Ray, for debugging.")]


def submit(
    plugin: Annotated[
        str,
        typer.Argument(
            metavar="PLUGIN", help="A method, a stage, or the path of a plugin folder or .py file."
        ),
    ],
    config: Annotated[str, typer.Argument(metavar="CONFIG", help="A preset or a YAML file.")],
    overrides: Overrides = None,
    seeds: Annotated[
        int | None, typer.Option(metavar="N", help="Run N consecutive seeds as one group.")
    ] = None,
    sweeps: Annotated[
        list[str] | None,
        typer.Option(
            "--sweep", metavar="KEY=A,B", help="One run for each value. Repeat it for a product."
        ),
    ] = None,
    from_run: Annotated[
        str | None,
        typer.Option("--from", metavar="RUN", help="Start unchanged stages from its weights."),
    ] = None,
    freeze: Annotated[
        list[str] | None,
        typer.Option(metavar="STAGE", help="Keep a stage's weights fixed. Repeatable."),
    ] = None,
    name: Name = None,
    address: Address = None,
    gpus: Gpus = None,
    cpus: Cpus = None,
    workers: Workers = 1,
    time_limit: TimeLimit = None,
    retries: Retries = 3,
    detach: Detach = False,
    in_process: InProcess = False,
    rerun: Rerun = False,
    as_json: AsJson = False,
) -> None:
    """Train a method, score it and store the run."""
    import scenebench

    where = "local" if in_process else address
    with watched(as_json, where) as meter:
        runs = scenebench.submit(
            plugin,
            config,
            overrides=overrides or (),
            sweeps=sweeps or (),
            seeds=seeds,
            from_run=from_run,
            freeze=freeze or (),
            name=name,
            address=address,
            detach=detach,
            in_process=in_process,
            gpus=gpus,
            cpus=cpus,
            workers=workers,
            time_limit=seconds(time_limit),
            retries=retries,
            rerun=rerun,
            report=meter.report,
            announce=meter.announce,
        )
    from scenebench.config import table_of

    if as_json or detach or (table := table_of(config)) is None:
        print_outcome(runs, as_json=as_json, address=where)
    else:
        _print_table(runs, table, where)
        return
    if not detach:
        from scenebench.runs.desk import reach
        from scenebench.runs.gain import Command, describe_gain

        flags = ["--address", address] if address else []
        given = overrides or (), sweeps or (), freeze or (), from_run
        with reach(where) as desk:
            gain = describe_gain(desk.store, runs, Command(plugin, config, *given, flags=flags))
        if gain:
            (warn if as_json else say)(f"\n{gain}")


def _print_table(runs: Sequence[Run], table: Table, where: str | None) -> None:
    from scenebench.runs.desk import reach
    from scenebench.runs.export import export
    from scenebench.store import grouped

    groups = grouped(runs)
    # A run that only pre-trains for the others may have none of the table's metrics.
    rows = [group for group in groups if _has_any(group.runs[0], table.metrics)]
    ids = [group.id for group in rows or groups]
    named = (g.id for g in groups if (g.runs[0].name or "").endswith(f"/{table.against}"))
    against = next(named, None)
    options = {"protocol": table.protocol, "metrics": ",".join(table.metrics), "against": against}
    flags = [f"--{name}={value}" for name, value in options.items() if value]
    warn(f"As LaTeX: {shlex.join(['platform', 'export', *ids, *flags, '--format=latex'])}\n")
    with reach(where) as desk:
        text = desk.call(
            export, ids, protocol=table.protocol, metrics=table.metrics, against=against
        )
    say(text.rstrip())


def _has_any(run: Run, metrics: Sequence[str]) -> bool:
    names = {score.name for scores in run.scores.values() for score in scores}
    return any(m.lower() in (name, name.partition("@")[0]) for m in metrics for name in names)


def evaluate(
    run: RunReference,
    overrides: Overrides = None,
    name: Name = None,
    address: Address = None,
    gpus: Gpus = None,
    cpus: Cpus = None,
    workers: Workers = 1,
    time_limit: TimeLimit = None,
    retries: Retries = 3,
    detach: Detach = False,
    in_process: InProcess = False,
    rerun: Rerun = False,
    as_json: AsJson = False,
) -> None:
    """Score a trained run on other data, as a new run."""
    import scenebench

    where = "local" if in_process else address
    with watched(as_json, where) as meter:
        new = scenebench.evaluate(
            run,
            overrides or (),
            name=name,
            address=address,
            detach=detach,
            in_process=in_process,
            gpus=gpus,
            cpus=cpus,
            workers=workers,
            time_limit=seconds(time_limit),
            retries=retries,
            rerun=rerun,
            report=meter.report,
            announce=meter.announce,
        )
    print_outcome([new], as_json=as_json, address=where)


def seconds(time_limit: str | None) -> float | None:
    if time_limit is None:
        return None
    if not (match := re.fullmatch(r"([0-9]+\.?[0-9]*)([smhd])", time_limit)):
        raise InputError(f"--time-limit {time_limit} is not a time. Write 90s, 30m, 2h or 3d.")
    return float(match[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[match[2]]


@contextmanager
def watched(as_json: bool, where: str | None) -> Iterator[Meter]:
    """Show progress, and if some runs fail, still print what there is."""
    from scenebench.runs.watching import RunsFailed

    try:
        with Meter() as meter:
            yield meter
    except RunsFailed as failure:
        print_outcome(failure.runs, as_json=as_json, address=where)
        raise
