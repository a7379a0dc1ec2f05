"""Where a run's work happens: on a cluster, on a Ray of its own, or in this process."""

from .quiet import LOOPBACK, quiet_environment

__all__ = ["LOOPBACK", "quiet_environment"]
