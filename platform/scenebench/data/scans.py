"""What ScanRefer and Nr3D share: descriptions of the objects in ScanNet scans."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.records import Annotations, Description, Progress, Report, Sample, silent

from .audit import CUT, Audit
from .augmentation import STILL, Motion, draw_motion
from .base import Dataset, DatasetOptions
from .checks import Survey, point_regions, survey_scan
from .descriptions import Entry
from .files import cache_key, in_parallel, map_array
from .folder import SYNTHETIC_MARKER
from .labels import CLASS_OF_NYU40, CLASSES, LABEL_TABLE
from .ply import MAX_POINTS
from .raw import ScanFiles
from .scannet import ScanFolder, read_boxes
from .vocabulary import MAX_WORDS

MEAN_COLOR = np.array([109.8, 97.2, 83.8])  # ScanNet's, as VoteNet has it


@dataclass(frozen=True, kw_only=True)
class ScanOptions(DatasetOptions):
    points: int = 40_000  # drawn from each scan; 0 reads none, for the layout setting
    colors: bool = True
    normals: bool = True
    height: bool = True
    mirror: bool = True  # the papers' flips, which swap left and right under unchanged captions
    frames: int = 0  # camera frames of a scan that stages get, evenly spaced; 0 reads none
    frame_size: tuple[int, int] = (320, 240)  # their width and height in pixels
    rotations: Path | None = None  # Scan2CAD's scannet_instance_rotations.json
    multiview: bool = False  # 128 features a point, from the published file
    multiview_file: Path | None = None  # that file, if it is not under the root
    multiview_backbone: str | None = None  # a timm network that computes them instead
    multiview_weights: Path | None = None  # of that network, in place of timm's

    def __post_init__(self) -> None:
        if self.split not in ("train", "val", "holdout"):
            raise ValueError(f"split must be val, holdout or train, not {self.split!r}")
        if not 0 <= self.points <= MAX_POINTS:
            raise ValueError(f"points must be from 0 to {MAX_POINTS:,}, not {self.points}")


class ScanDataset(Dataset):
    task = "scan-captioning"
    modality = "scan"
    classes = CLASSES
    subclasses = len(CLASS_OF_NYU40)
    official: ClassVar[Mapping[str, tuple[int, int]]]  # each split's scans and descriptions

    def __init__(self, options: ScanOptions) -> None:
        self.options = options
        if options.points:
            self.point_features = 3 * options.colors + 3 * options.normals + options.height
            self.point_channels = tuple(
                name for name in ("colors", "normals", "height") if getattr(options, name)
            )
        self._prepared: dict[str, tuple[ScanFiles, Survey]] = {}

    @abstractmethod
    def entries(self, split: str) -> Iterable[Entry]:
        """The descriptions of train or val, in file order."""

    @cached_property
    def folder(self) -> ScanFolder:
        return ScanFolder(self.options.root)

    def annotations(self, split: str, report: Report = silent) -> Mapping[str, Annotations]:
        if split not in ("train", "val"):
            raise InputError(f"There is no annotated split {split!r}. Choose train or val.")
        by_scan: dict[str, list[Entry]] = {}
        for entry in self.entries(split):
            by_scan.setdefault(entry.scan_id, []).append(entry)
        if not by_scan:
            raise InputError(
                f"{self.folder.root}: the {split} split has no descriptions. Check its files."
            )
        paths = {scan: path for scan in by_scan if (path := self.folder.box_file(scan))}
        raw = [scan for scan in by_scan if scan not in paths]
        for done, path in enumerate(in_parallel(self.folder.imported_box_file, raw)):
            paths[raw[done]] = path
            report(Progress("importing", done + 1, len(raw)))

        scenes = {}
        for scan, entries in by_scan.items():
            boxes, nyu40, ids = read_boxes(paths[scan])
            rows = {object_id: row for row, object_id in enumerate(ids)}
            if lost := next((e for e in entries if e.object_id not in rows), None):
                raise InputError(
                    f"{lost.where}: object {lost.object_id} of {scan} has no box in {paths[scan]}. "
                    "Use descriptions and scans of one release, or remove the description."
                )
            described = (Description(rows[e.object_id], e.name, e.text, e.tokens) for e in entries)
            scenes[scan] = Annotations(
                boxes, CLASS_OF_NYU40[nyu40], ids, tuple(described), subclasses=nyu40
            )
        return scenes

    def prepare(self, scenes: Mapping[str, Annotations], report: Report = silent) -> str:
        digests = {}
        if self.options.points:
            prepared = in_parallel(lambda scan: self._prepare(scan, scenes[scan]), list(scenes))
            for scan, (_, survey) in zip(scenes, prepared, strict=True):
                digests[scan] = survey.digest
                report(Progress("preparing scans", len(digests), len(scenes)))
        return cache_key(sorted(digests.items()))

    def _prepare(self, scan: str, annotations: Annotations) -> tuple[ScanFiles, Survey]:
        files = self.folder.point_files(scan, normals=self.options.normals)
        survey = survey_scan(files, annotations)
        for option, present, missing in (
            ("colors", survey.has_colors, "colours from 0 to 255"),
            ("normals", survey.has_normals, "normals"),
        ):
            if getattr(self.options, option) and not present:
                raise InputError(
                    f"{files.vertices}: scan {scan} has no {missing}. Do without them with "
                    f"--set dataset.{option}=false, or use ScanNet's raw meshes."
                )
        self._prepared[scan] = files, survey
        return files, survey

    def audit(self, scenes: Mapping[str, Annotations], report: Report = silent) -> Audit:
        """Points, colours and normals are counted and not demanded: some presets need none."""
        audit = Audit()
        for done, (scan, scene) in enumerate(scenes.items(), start=1):
            lengths = [len(description.tokens) for description in scene.descriptions]
            audit.count("descriptions without words", scan, lengths.count(0))
            audit.count(CUT, scan, sum(length > MAX_WORDS for length in lengths))
            if not self.folder.has_points(scan):
                audit.count("scans without points (layout presets only)", scan)
                continue
            try:
                survey = survey_scan(self.folder.point_files(scan, normals=True), scene)
            except InputError as error:
                audit.problems.append(str(error))
            else:
                audit.digests[scan] = survey.digest
                audit.count("scans without colours (dataset.colors)", scan, not survey.has_colors)
                audit.count("scans without normals (dataset.normals)", scan, not survey.has_normals)
            report(Progress("checking scans", done, len(scenes)))
        return audit

    def sample(
        self, scene_id: str, annotations: Annotations, rng: np.random.Generator, *, augment: bool
    ) -> Sample:
        motion = draw_motion(rng, mirror=self.options.mirror) if augment else STILL
        moved = annotations
        if augment:
            moved = replace(annotations, boxes=motion.move_boxes(annotations.boxes))
        if not (count := self.options.points):
            return Sample(scene_id, moved)

        files, survey = self._prepared.get(scene_id) or self._prepare(scene_id, annotations)
        stored = map_array(files.vertices)
        # In random order: ball queries keep the first neighbours by index.
        rows = rng.choice(len(stored), count, replace=len(stored) < count)
        vertices = stored.take(rows, axis=0).astype(np.float32, copy=False)
        points = vertices[:, :3] @ motion.turn.T.astype(np.float32)
        points += motion.shift.astype(np.float32)
        regions = point_regions(map_array(files.instances).take(rows), annotations)
        return Sample(scene_id, moved, points, self._features(vertices, survey, motion), regions)

    def _features(
        self, vertices: NDArray[np.float32], survey: Survey, motion: Motion
    ) -> NDArray[np.float32]:
        """Colour, normal and height. Each is affine in a vertex, so one product gives all."""
        weights, offsets = np.zeros((9, 7), dtype=np.float32), np.zeros(7, dtype=np.float32)
        weights[3:6, :3], offsets[:3] = np.eye(3) / 256, -MEAN_COLOR / 256
        weights[6:, 3:6] = (motion.turn @ survey.normal_turn).T
        weights[2, 6], offsets[6] = 1, -survey.floor  # before augmentation tilts the floor
        options = self.options
        wanted = [options.colors] * 3 + [options.normals] * 3 + [options.height]
        features = vertices @ np.ascontiguousarray(weights[: vertices.shape[1], wanted])
        features += offsets[wanted]
        return features

    def is_synthetic(self) -> bool:
        return self.folder.find(SYNTHETIC_MARKER) is not None

    def is_official(self, split: str, scenes: Mapping[str, Annotations]) -> bool:
        counts = len(scenes), sum(len(scene.descriptions) for scene in scenes.values())
        return counts == self.official.get(split) and not self.is_synthetic()

    def place(self, scene_id: str) -> str:
        return re.sub(r"(?<=\d)_\d\d$", "", scene_id)  # scene0001_01 is a rescan of scene0001

    def name_classes(self, names: Sequence[str]) -> Sequence[int] | None:
        if self.folder.find(LABEL_TABLE) is None:
            return None
        nyu40 = [self.folder.labels.get(name.replace("_", " "), 0) for name in names]
        return [int(CLASS_OF_NYU40[number]) for number in nyu40]
