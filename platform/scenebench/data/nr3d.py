"""Nr3D: Achlioptas et al., ReferIt3D (ECCV 2020)."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from .descriptions import Entry, read_nr3d, read_scan_list
from .scans import SCANNET, ScanDataset


class Nr3D(ScanDataset):
    sources = (("nr3d.csv", "https://referit3d.github.io"), SCANNET)
    official: ClassVar[Mapping[str, tuple[int, int]]] = {
        "train": (511, 32_919),
        "val": (130, 8_584),
    }

    def entries(self, split: str) -> Iterable[Entry]:
        if whole := self.folder.find("nr3d.csv"):
            scans = self.folder.require(f"scannetv2_{split}.txt", "splits nr3d.csv by scan")
            return read_nr3d(whole, set(read_scan_list(scans)))
        # ReferIt3D tests on the scans of ScanNet's val.
        name = "nr3d_train.csv" if split == "train" else "nr3d_test.csv"
        purpose = f"holds the descriptions of {split}, where there is no nr3d.csv"
        return read_nr3d(self.folder.require(name, purpose))
