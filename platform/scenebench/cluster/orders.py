"""What an owner and its workers tell each other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

from scenebench.records import Progress, Report, Supervisor

from .capacity import Share

RETRIES = 3


@dataclass(frozen=True)
class Needs:
    """What a node must have to take a run."""

    packages: tuple[tuple[str, str], ...] = ()  # names and versions
    paths: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Order:
    """All that it takes to start a run, now or under a later owner."""

    work: str  # the parcel of a pickled `Work`
    share: Share
    needs: Needs = Needs()
    pretrained: Mapping[str, str] = field(default_factory=dict)  # parcels, by path in a hub cache
    retries: int = RETRIES
    time_limit: float | None = None  # seconds, over all attempts
    spent: float = 0  # seconds before it was last resumed, which the limit leaves out

    @property
    def parcels(self) -> set[str]:
        return {self.work, *self.pretrained.values()}

    @property
    def kind(self) -> tuple[Share, Needs]:
        """Orders of one kind fit the same nodes."""
        return self.share, self.needs

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, terms: Mapping[str, Any]) -> Order:
        packages, paths = terms["needs"]["packages"], terms["needs"]["paths"]
        needs = Needs(tuple((name, version) for name, version in packages), tuple(paths))
        return cls(**{**terms, "needs": needs, "share": Share(**terms["share"])})


@dataclass(frozen=True)
class Seat:
    """Where Ray put a worker."""

    node: str  # Ray's id
    host: str
    gpus: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Job:
    """One attempt. Its files are named as `Link.read` takes them."""

    key: str  # of this attempt alone
    order: Order
    seed: int | None
    parent: str | None
    checkpoint: str | None
    parent_checkpoint: str | None


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """What the work is given on the node."""

    seed: int | None
    folder: Path  # what the work leaves here reaches the run's folder
    parent: str | None
    parent_folder: Path
    report: Report
    supervisor: Supervisor
    share: Share


Work = Callable[[Assignment], object]


@dataclass(frozen=True)
class Done:
    result: Any


@dataclass(frozen=True)
class Failed:
    """By the work's own fault, so another attempt would end alike."""

    error: str


@dataclass(frozen=True)
class Lost:
    """By the machine's fault."""

    reason: str


@dataclass(frozen=True)
class Stopped:
    """As the owner asked."""


@dataclass(frozen=True)
class Unfit:
    """The node cannot take the run, which did not begin."""

    node: str
    lack: str


End = Done | Failed | Lost | Stopped | Unfit


class Link(Protocol):
    """The owner, as a worker sees it. A key that is no longer current changes nothing."""

    def begin(self, key: str, seat: Seat) -> Job | None:
        """None if the offer was withdrawn. Raises `InputError` while the store is away."""

    def tell(self, key: str, node: str, rank: int, reports: Sequence[Progress], log: bytes) -> bool:
        """A heartbeat. True if the worker is to checkpoint and stop."""

    def read(self, name: str, offset: int) -> bytes: ...

    def write(self, key: str, name: str, offset: int, data: bytes, last: bool) -> str | None:
        """Put a piece of a file in the run's folder, or say why that cannot be done."""
