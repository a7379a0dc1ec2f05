"""How one node is to run. Its starter leaves these in a folder that only their user can enter."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from scenebench.paths import home

KEY_LABEL = "scenebench-node"
GRACE_SECONDS = 60.0


@dataclass(frozen=True, kw_only=True)
class NodeOptions:
    host: str | None = None  # the address to listen on
    token_file: Path | None = None
    cpus: int | None = None
    gpus: int | None = None
    grace: float = GRACE_SECONDS  # for its runs to checkpoint before it ends
    tied: bool = False  # it ends with the process that started it
    ray_options: tuple[str, ...] = ()  # more for `ray start`
    # Of a head alone:
    port: int = 0
    elastic: bool = False  # more nodes may come
    autoscaling_config: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Settings:
    role: Literal["head", "node", "embedded"]
    options: NodeOptions
    scratch: Path  # Ray's sockets and logs
    log: Path
    host: str
    address: str  # of the head; "auto" for a node that follows its home's
    token: str = field(repr=False)
    # Of a head alone:
    desk: str = ""  # names the context manager that runs the owner, given its place and these
    owner: str = ""  # its name in the store
    database: dict[str, str] = field(default_factory=dict, repr=False)  # variables

    @property
    def key(self) -> str:
        return self.scratch.name

    def write(self) -> None:
        (self.scratch / "settings").write_bytes(pickle.dumps(self))

    @staticmethod
    def read(scratch: Path) -> Settings:
        settings: Settings = pickle.loads((scratch / "settings").read_bytes())
        return settings


def work_folder(key: str) -> Path:
    """Where the workers of a node keep their attempts."""
    return home() / "work" / key
