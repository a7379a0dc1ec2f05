"""The built-in data sets, which load without any plugin."""

from collections.abc import Mapping

from .base import Dataset, DatasetOptions
from .images.genome import GenomeOptions, VisualGenome
from .images.scene_sets import MIT67, SUN397, ImageFolders, SceneOptions, SunOptions
from .nr3d import Nr3D
from .scanrefer import ScanRefer
from .scans import ScanOptions
from .synthetic import PictureOptions, RoomOptions, SyntheticImages, SyntheticRooms

# Each is built as `dataset(options(...))`.
BUILT_IN: Mapping[str, tuple[type[DatasetOptions], type[Dataset]]] = {
    "scanrefer": (ScanOptions, ScanRefer),
    "nr3d": (ScanOptions, Nr3D),
    "synthetic-rooms": (RoomOptions, SyntheticRooms),
    "visual-genome": (GenomeOptions, VisualGenome),
    "mit67": (SceneOptions, MIT67),
    "sun397": (SunOptions, SUN397),
    "image-folders": (SceneOptions, ImageFolders),
    "synthetic-images": (PictureOptions, SyntheticImages),
}
