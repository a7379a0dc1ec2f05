"""Arguments and options that several commands share."""

from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print one line of JSON per result.")]
RunReference = Annotated[
    str, typer.Argument(metavar="RUN", help="An id, a unique prefix of one, or a name.")
]
