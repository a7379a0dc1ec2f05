"""Where a run's work happens: on a Ray of its own, or in this process."""

from .embedded import embedded_ray
from .grant import Grant, grant
from .quiet import LOOPBACK, quiet_environment
from .work import Runner, in_this_process

__all__ = [
    "LOOPBACK",
    "Grant",
    "Runner",
    "embedded_ray",
    "grant",
    "in_this_process",
    "quiet_environment",
]
