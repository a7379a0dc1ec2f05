"""The settings under which Ray and Streamlit contact nothing outside this machine."""

import os
import site
from collections.abc import MutableMapping
from pathlib import Path
from typing import Literal
from urllib.request import getproxies_environment

from scenebench.paths import home, replacing

LOOPBACK = "127.0.0.1"
_REAL_HOME = "SCENEBENCH_REAL_HOME"


def quiet_environment(program: Literal["ray", "streamlit"], host: str = LOOPBACK) -> dict[str, str]:
    """The environment to start `program` in. Every start of either goes through here.

    `host` is where Streamlit listens. Ray gets a private HOME: its workers call `restore_home`.
    """
    if program == "streamlit":
        return dict(os.environ) | {
            "STREAMLIT_BROWSER_GATHER_USAGE_STATS": "false",
            "STREAMLIT_SERVER_ADDRESS": host,
            "STREAMLIT_SERVER_HEADLESS": "true",  # else it asks for an e-mail address to send
            "STREAMLIT_LOGGER_HIDE_WELCOME_MESSAGE": "true",  # which looks up the public address
        }
    # Without this file a head asks the cloud metadata addresses where it is, usage stats or not.
    private = home() / "ray-home"
    private.mkdir(parents=True, exist_ok=True)
    with replacing(private / "ray_bootstrap_config.yaml") as partial:
        partial.write_text("provider: {type: local}\n", encoding="utf-8")
    # RAY_ADDRESS and its like describe another cluster. Tuning, as in RAY_memory_..., passes.
    inherited = {k: v for k, v in os.environ.items() if not (k.startswith("RAY_") and k.isupper())}
    # Ray reports once that it will not report. A proxy must not carry that off the machine.
    direct = getproxies_environment().get("no", "")
    return inherited | {
        "no_proxy": direct if direct == "*" else ",".join(filter(None, [direct, LOOPBACK])),
        "SCENEBENCH_HOME": str(home()),
        _REAL_HOME: str(Path.home()),
        "HOME": str(private),
        "USERPROFILE": str(private),  # HOME, on Windows
        "PYTHONUSERBASE": site.getuserbase(),  # where `pip install --user` put things
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": f"http://{LOOPBACK}:9/",
        # Each node is told its address. With 1, Ray looks up its route to a public name server.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }


def restore_home(environment: MutableMapping[str, str] = os.environ) -> None:
    if real := environment.get(_REAL_HOME):
        environment["HOME"] = environment["USERPROFILE"] = real
