"""The `platform` command. Libraries load inside the commands, so that `--help` is quick."""

import sys

from scenebench.errors import InputError, RunError

from .app import app
from .terminal import warn

__all__ = ["app", "main"]


def main() -> None:
    """Exit 0 on success, 1 on a failed run, 2 on bad input and 130 on Ctrl-C."""
    try:
        app(prog_name="platform")
    except (InputError, RunError) as error:
        warn(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:  # a run turns its own into a `RunError`, so none was under way
        if error.filename is None:
            raise
        warn(f"Error: {error.filename}: {error.strerror}. Check the path and its permissions.")
        sys.exit(2)
