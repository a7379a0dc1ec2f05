"""What a run's work hands back to its owner, which loads no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scenebench.records import ProtocolResult
from scenebench.store.records import Usage


@dataclass(frozen=True)
class Outcome:
    """The arguments of `Store.finish`."""

    results: Sequence[ProtocolResult]
    usage: Usage
    provenance: Mapping[str, Any] | None = None
    identity: str | None = None
