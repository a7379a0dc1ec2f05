"""The built-in data sets, which load without any plugin."""

from collections.abc import Mapping

from .base import Dataset, DatasetOptions
from .nr3d import Nr3D
from .scanrefer import ScanRefer
from .scans import ScanOptions
from .synthetic import RoomOptions, SyntheticRooms

# Each is built as `dataset(options(...))`.
BUILT_IN: Mapping[str, tuple[type[DatasetOptions], type[Dataset]]] = {
    "scanrefer": (ScanOptions, ScanRefer),
    "nr3d": (ScanOptions, Nr3D),
    "synthetic-rooms": (RoomOptions, SyntheticRooms),
}
