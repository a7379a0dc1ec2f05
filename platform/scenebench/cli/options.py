"""Arguments and options that several commands share."""

from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print one line of JSON per result.")]
RunReference = Annotated[
    str, typer.Argument(metavar="RUN", help="An id, a unique prefix of one, or a name.")
]
Address = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        help="A cluster's head. Default: RAY_ADDRESS, or the cluster that is up here. "
        "`local` takes none.",
    ),
]
