"""Starting Streamlit, quietly."""

import os
import socket
import sys
from pathlib import Path

from scenebench.cluster.quiet import quiet_environment
from scenebench.errors import InputError
from scenebench.store import read_store

_OPTIONS = {
    "server.fileWatcherType": "none",
    "client.toolbarMode": "viewer",  # no button that deploys to Streamlit's cloud
    "client.showErrorDetails": "type",  # the traceback goes to the terminal alone
}


def serve(host: str, port: int) -> None:
    """Serve the board until the process is told to stop."""
    with read_store():  # an unusable store is best reported here, in the terminal
        pass
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise InputError(
            f"The board cannot listen on {host} port {port}: {error.strerror}. "
            "Choose another --port or --host."
        ) from None
    os.environ.update(quiet_environment("streamlit", host))

    from streamlit import net_util
    from streamlit.web.cli import main

    # When a page of another origin tries to connect, Streamlit asks an outside service for this
    # machine's address before it refuses. No setting stops that.
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
    address = f"[{host}]" if family == socket.AF_INET6 else host
    print(f"The board is at http://{address}:{port} (Ctrl-C stops it)", file=sys.stderr)
    options = [f"--{key}={value}" for key, value in (_OPTIONS | {"server.port": port}).items()]
    main(["run", str(Path(__file__).with_name("app.py")), *options], prog_name="streamlit")
