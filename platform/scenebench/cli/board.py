"""`leaderboard`."""

from typing import Annotated

import typer


def leaderboard(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8501,
    host: Annotated[
        str, typer.Option(help="The address to listen on. The board has no login.")
    ] = "127.0.0.1",
) -> None:
    """Serve the ranking of the stored runs, until Ctrl-C."""
    from scenebench_leaderboard.server import serve

    serve(host, port)
