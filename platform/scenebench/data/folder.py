"""The folder that a user names as a data set's root."""

import glob
from collections.abc import Iterable, Sequence
from pathlib import Path

from scenebench.errors import InputError
from scenebench.paths import user_path

from .files import reading

SYNTHETIC_MARKER = "SYNTHETIC.txt"


class Folder:
    """Looks for each name in the same few `places` under the root."""

    def __init__(self, root: Path | None, places: Sequence[str] = ("",)) -> None:
        if root is None:
            raise InputError(
                "dataset.root is not set. Name the data set's folder with --set dataset.root=DIR, "
                "or with --root DIR where the command has it."
            )
        self.root = user_path(root)
        with reading(self.root, "a folder"):
            if not self.root.is_dir():
                raise InputError(
                    f"{self.root}: no such folder. Point dataset.root or --root at the folder "
                    "that holds the data set."
                )
            self.places = [self.root / place for place in places if (self.root / place).is_dir()]

    def find(self, name: str) -> Path | None:
        with reading(self.root / name, "a file"):
            return next((path for at in self.places if (path := at / name).exists()), None)

    def first(self, names: Iterable[str]) -> Path | None:
        return next(filter(None, map(self.find, names)), None)

    def require(self, name: str, purpose: str) -> Path:
        if (path := self.find(name)) is None:
            alike = (
                path
                for at in self.places
                for path in at.glob(f"{glob.escape(name)}*", case_sensitive=False)
            )
            other = min(alike, default=None)
            aside = (
                f" There is {other.name}: unpack or rename it, or finish its download."
                if other
                else ""
            )
            raise InputError(
                f"{self.root / name}: no such file. It {purpose}: put it there, or point "
                f"dataset.root or --root at the folder that has it.{aside}"
            )
        return path
