"""Starting Streamlit, quietly."""

import os
import socket
import sys
from importlib import import_module
from pathlib import Path

from scenebench.cluster.quiet import LOOPBACK, quiet_environment
from scenebench.errors import InputError
from scenebench.paths import READ_ONLY
from scenebench.store import read_store

_LOCAL = (LOOPBACK, "localhost", "::1")
_OPTIONS = {
    "server.fileWatcherType": "none",
    "client.toolbarMode": "viewer",  # no button that deploys to Streamlit's cloud
    "client.showErrorDetails": "type",  # the traceback goes to the terminal alone
    "client.showErrorLinks": "false",  # which would hand the error to a search engine
    "theme.light.primaryColor": "#2f7fd9",
    "theme.dark.primaryColor": "#2f7fd9",
    "runner.magicEnabled": "false",
    # A full collection after every showing takes longer than the showing, with many runs in memory.
    "runner.postScriptGC": "false",
}


def serve(host: str, port: int) -> None:
    """Serve the board until the process is told to stop."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.socket(family) as probe:  # which must not listen, or the board would seem up
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
    except OSError as error:
        raise InputError(
            f"The board cannot listen on {host} port {port}: {error.strerror}. "
            "Choose another --port or --host."
        ) from None
    with read_store():  # an unusable store is best reported here, in the terminal
        os.environ.update(quiet_environment("streamlit", host) | {READ_ONLY: "1"})
    if host in _LOCAL:  # or any web page could read the board, by pointing its own name here
        os.environ.setdefault("STREAMLIT_SERVER_ALLOWED_HOSTS", " ".join(_LOCAL))
    _warm_up()

    from streamlit import net_util
    from streamlit.web.cli import main

    # When a page of another origin tries to connect, Streamlit asks an outside service for this
    # machine's address before it refuses. No setting stops that.
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
    address = f"[{host}]" if family == socket.AF_INET6 else host
    print(f"The board is at http://{address}:{port} (Ctrl-C stops it)", file=sys.stderr)
    options = [f"--{key}={value}" for key, value in (_OPTIONS | {"server.port": port}).items()]
    main(["run", str(Path(__file__).with_name("app.py")), *options], prog_name="streamlit")


def _warm_up() -> None:
    """Load the code and the newest ranking before the first visitor has to wait for them."""
    from .shelf import Shelf

    with read_store() as store:
        if store and (cohorts := (shelf := Shelf(store)).cohorts()):
            shelf.entries(cohorts[0])
    import_module(".app", __package__)
    import_module("scipy.special")
