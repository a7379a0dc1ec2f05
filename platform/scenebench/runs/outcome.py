"""What a run's work hands back to its owner, which loads no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scenebench.records import ProtocolResult


@dataclass(frozen=True)
class Outcome:
    results: Sequence[ProtocolResult]
    wall_seconds: float
    peak_memory: int
    provenance: Mapping[str, Any] | None = None  # what only the worker knows
    identity: str | None = None  # by which a later submit may reuse the run
