"""`plugins check`."""

from collections import Counter
from dataclasses import asdict
from typing import Annotated

import typer

from .options import AsJson
from .terminal import print_json, say


def check(
    plugin: Annotated[
        str, typer.Argument(metavar="PLUGIN", help="A name, a plugin's folder or a .py file.")
    ],
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Check it with another option."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check on synthetic data that a plugin keeps its contract. This runs its code."""
    from scenebench.testing.suite import reports

    counts: Counter[str] = Counter()
    for report in reports(plugin, overrides or ()):
        counts.update(outcome.status for outcome in report.outcomes)
        if as_json:
            print_json({**asdict(report), "passed": not report.failed})
        else:
            say(f"{report}\n")
    if not as_json:
        say(", ".join(f"{counts[status]} {status}" for status in ("passed", "failed", "skipped")))
    if counts["failed"]:
        raise typer.Exit(1)
