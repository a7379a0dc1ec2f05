"""`submit` and `evaluate`."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from .options import AsJson, RunReference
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
    int | None, typer.Option(metavar="N", help="GPUs for the run. Default: one if there is one.")
]
InProcess = Annotated[bool, typer.Option("--in-process", help="Run without Ray, for debugging.")]


def submit(
    plugin: Annotated[str, typer.Argument(metavar="PLUGIN", help="A method or a stage.")],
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
    gpus: Gpus = None,
    in_process: InProcess = False,
    as_json: AsJson = False,
) -> None:
    """Train a method, score it and store the run."""
    import scenebench
    from scenebench.config import table_of

    table = table_of(config)
    with _watched(as_json) as meter:
        runs = scenebench.submit(
            plugin,
            config,
            overrides=overrides or (),
            sweeps=sweeps or (),
            seeds=seeds,
            from_run=from_run,
            freeze=freeze or (),
            name=name,
            in_process=in_process,
            gpus=gpus,
            report=meter.report,
            announce=meter.announce,
        )
    if table is None or as_json:
        print_outcome(runs, as_json=as_json)
    else:
        _print_table(runs, table)


def _print_table(runs: Sequence[Run], table: Table) -> None:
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
    say(export(ids, protocol=table.protocol, metrics=table.metrics, against=against).rstrip())


def _has_any(run: Run, metrics: Sequence[str]) -> bool:
    names = {score.name for scores in run.scores.values() for score in scores}
    return any(m.lower() in (name, name.partition("@")[0]) for m in metrics for name in names)


def evaluate(
    run: RunReference,
    overrides: Overrides = None,
    name: Name = None,
    gpus: Gpus = None,
    in_process: InProcess = False,
    as_json: AsJson = False,
) -> None:
    """Score a trained run on other data, as a new run."""
    import scenebench

    with _watched(as_json) as meter:
        new = scenebench.evaluate(
            run,
            overrides or (),
            name=name,
            in_process=in_process,
            gpus=gpus,
            report=meter.report,
            announce=meter.announce,
        )
    print_outcome([new], as_json=as_json)


@contextmanager
def _watched(as_json: bool) -> Iterator[Meter]:
    """Show progress, and if some runs fail, still print what there is."""
    from scenebench.runs.owner import RunsFailed

    try:
        with Meter() as meter:
            yield meter
    except RunsFailed as failure:
        print_outcome(failure.runs, as_json=as_json)
        raise
