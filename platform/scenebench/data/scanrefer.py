"""ScanRefer: Chen, Chang and Nießner (ECCV 2020)."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from .descriptions import Entry, read_scanrefer
from .scans import SCANNET, ScanDataset


def description_file(split: str) -> str:
    return f"ScanRefer_filtered_{split}.json"


class ScanRefer(ScanDataset):
    sources = (("ScanRefer_filtered_*.json", "https://github.com/daveredrum/ScanRefer"), SCANNET)
    hidden_splits = ("test",)
    official: ClassVar[Mapping[str, tuple[int, int]]] = {
        "train": (562, 36_665),
        "val": (141, 9_508),
    }

    def entries(self, split: str) -> Iterable[Entry]:
        path = self.folder.require(description_file(split), f"holds the descriptions of {split}")
        return read_scanrefer(path)
