"""What ScanRefer and Nr3D share: descriptions of the objects in ScanNet scans."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from scenebench.errors import InputError
from scenebench.records import Annotations, Description, Progress, Report, Sample, silent

from .audit import Audit
from .augmentation import STILL, draw_motion
from .base import Dataset, DatasetOptions
from .checks import Survey, point_regions, survey_scan
from .descriptions import Entry
from .features import CHANNELS, point_features
from .files import cache_key, in_parallel, map_array
from .folder import SYNTHETIC_MARKER
from .frames import Footage, cache_frames, frames_digest, load_frames
from .hidden import find_listing, hidden_scenes
from .images.pixels import MAX_PIXELS
from .labels import CLASS_OF_NYU40, CLASSES, LABEL_TABLE, category_name
from .multiview import COMPUTE, PUBLISHED, WIDTH, Multiview, compute_features, read_published
from .ply import MAX_POINTS
from .raw import ScanFiles
from .rotations import with_rotations
from .scan_audit import audit_scan
from .scannet import ScanFolder, read_boxes

SCANNET = "ScanNet's scans, lists and label table", "https://github.com/ScanNet/ScanNet"


@dataclass(frozen=True, kw_only=True)
class ScanOptions(DatasetOptions):
    points: int = 40_000  # drawn from each scan; 0 reads none, for the layout setting
    colors: bool = True
    normals: bool = True
    height: bool = True
    mirror: bool = True  # the papers' flips, which swap left and right under unchanged captions
    frames: int = 0  # camera frames of a scan that stages get, evenly spaced; 0 reads none
    frame_size: tuple[int, int] = (320, 240)  # their width and height in pixels
    frames_root: Path | None = None  # holds <id>/color and so on, if the root does not
    rotations: Path | None = None  # Scan2CAD's scannet_instance_rotations.json
    multiview: bool = False  # 128 features a point, from the published file
    multiview_file: Path | None = None  # that file, if it is not under the root
    multiview_backbone: str | None = None  # a timm network that computes them instead
    multiview_weights: Path | None = None  # of that network, in place of timm's
    multiview_frames: int = 100  # of a scan that it reads, evenly spaced

    def __post_init__(self) -> None:
        if self.split not in ("train", "val", "holdout", "test"):
            raise ValueError(f"split must be val, holdout, test or train, not {self.split!r}")
        if not 0 <= self.points <= MAX_POINTS:
            raise ValueError(f"points must be from 0 to {MAX_POINTS:,}, not {self.points}")
        if not all(16 <= side <= 2048 for side in self.frame_size):
            raise ValueError("frame_size must be a width and a height from 16 to 2,048 pixels")
        most = MAX_PIXELS // math.prod(self.frame_size)
        if not 0 <= self.frames <= most:
            raise ValueError(f"frames must be from 0 to {most:,} at this frame_size")
        if self.multiview_frames < 1:
            raise ValueError(f"multiview_frames must be at least 1, not {self.multiview_frames}")
        if self.multiview and not self.points:
            raise ValueError("multiview features belong to points, so points must be above 0")
        if (self.multiview_file or self.multiview_backbone) and not self.multiview:
            raise ValueError("multiview_file and multiview_backbone need multiview: true")
        if self.multiview_file and self.multiview_backbone:
            raise ValueError("name multiview_file or multiview_backbone, not both")
        if self.multiview_weights and not self.multiview_backbone:
            raise ValueError("multiview_weights needs multiview_backbone, to name their network")


@dataclass(frozen=True, eq=False)
class _Inputs:
    """Where a prepared scan's inputs lie; None for those that the options do not ask for."""

    points: tuple[ScanFiles, Survey] | None
    frames: Path | None
    multiview: Multiview | None
    posed: int  # of all its frames, if any are read
    lost: int
    incomplete: int

    def digest(self) -> str:
        parts = [self.points[1].digest] if self.points else []
        parts += [frames_digest(self.frames)] if self.frames else []
        return "".join([*parts, self.multiview.digest if self.multiview else ""])


class ScanDataset(Dataset):
    task = "scan-captioning"
    modality = "scan"
    classes = CLASSES
    subclasses = len(CLASS_OF_NYU40)
    official: ClassVar[Mapping[str, tuple[int, int]]]  # each split's scans and descriptions

    def __init__(self, options: ScanOptions) -> None:
        self.options = options
        self.frames = options.frames > 0
        if options.points:
            widths = {name: width for name, width in CHANNELS.items() if getattr(options, name)}
            if options.multiview:  # weights that learned from one source fit no other
                weights = options.multiview_weights.name if options.multiview_weights else None
                source = "multiview", options.multiview_backbone, weights
                widths[":".join(filter(None, source))] = WIDTH
            self.point_features, self.point_channels = sum(widths.values()), tuple(widths)
        self._prepared: dict[str, _Inputs] = {}

    @abstractmethod
    def entries(self, split: str) -> Iterable[Entry]:
        """The descriptions of train or val, in file order."""

    @cached_property
    def folder(self) -> ScanFolder:
        return ScanFolder(self.options.root)

    def annotations(self, split: str, report: Report = silent) -> Mapping[str, Annotations]:
        scenes, audit = self.readable(split, report)
        audit.refuse_faults(len(scenes) + len(audit.problems) + len(audit.missing), self.modality)
        rotations = self.rotation_file() if split == "train" else None  # only a loss reads them
        return with_rotations(scenes, rotations) if rotations else scenes

    def readable(
        self, split: str, report: Report = silent
    ) -> tuple[Mapping[str, Annotations], Audit]:
        if split in self.hidden_splits:
            return hidden_scenes(self.folder), Audit()
        if split not in self.splits:
            raise InputError(f"There is no annotated split {split!r}. Choose train or val.")
        by_scan: dict[str, list[Entry]] = {}
        for entry in self.entries(split):
            by_scan.setdefault(entry.scan_id, []).append(entry)
        if not by_scan:
            raise InputError(
                f"{self.folder.root}: the {split} split has no descriptions. Check its files."
            )

        def read(scan: str) -> Annotations | InputError:
            try:
                return self._annotate(scan, by_scan[scan])
            except InputError as error:
                return InputError(str(error))  # without the traceback, which holds the mesh

        raw = [scan for scan in by_scan if not self.folder.box_file(scan)]
        imported = {}
        for scan, found in zip(raw, in_parallel(read, raw), strict=True):
            imported[scan] = found
            report(Progress("importing", len(imported), len(raw)))
        scenes, audit = {}, Audit()
        for scan in by_scan:
            if isinstance(found := imported.get(scan) or read(scan), InputError):
                audit.add_fault(scan, found, missing=not self.folder.has_boxes(scan))
            else:
                scenes[scan] = found
        return scenes, audit

    def _annotate(self, scan: str, entries: Sequence[Entry]) -> Annotations:
        path = self.folder.box_file(scan) or self.folder.imported_box_file(scan)
        boxes, nyu40, ids = read_boxes(path)
        rows = {object_id: row for row, object_id in enumerate(ids)}
        if lost := next((e for e in entries if e.object_id not in rows), None):
            raise InputError(
                f"{lost.where}: object {lost.object_id} of {scan} has no box in {path}. "
                "Use descriptions and scans of one release, or remove the description."
            )
        described = (Description(rows[e.object_id], e.name, e.text, e.tokens) for e in entries)
        return Annotations(boxes, CLASS_OF_NYU40[nyu40], ids, tuple(described), subclasses=nyu40)

    def rotation_file(self) -> Path | None:
        return self.options.rotations

    def listed_splits(self) -> tuple[str, ...]:
        return self.splits + (self.hidden_splits if find_listing(self.folder) else ())

    def prepare(self, scenes: Mapping[str, Annotations], report: Report = silent) -> str:
        digests = {}
        if self.options.points or self.frames:
            each = map if self.options.multiview_backbone else in_parallel  # torch has its threads
            prepared = each(lambda scan: self._prepare(scan, scenes[scan]).digest(), list(scenes))
            for scan, digest in zip(scenes, prepared, strict=True):
                digests[scan] = digest
                report(Progress("preparing scans", len(digests), len(scenes)))
        for scan, scene in scenes.items():
            if scene.rotations is not None:
                digests[scan] = cache_key(digests.get(scan), scene.rotations.tolist())
        return cache_key(sorted(digests.items()))

    def _prepare(self, scan: str, annotations: Annotations) -> _Inputs:
        options = self.options
        points = self._points(scan, annotations) if options.points else None
        vertices = points[0].vertices if points else None
        footage = frames = multiview = None
        if self.frames or options.multiview_backbone:
            hidden = not annotations.region_ids
            footage = self.folder.footage(scan, options.frames_root, vertices, hidden=hidden)
        if footage and self.frames:
            frames = cache_frames(footage.spread(options.frames), options.frame_size, vertices)
        if vertices and options.multiview:
            multiview = self._multiview(scan, vertices, footage)
        counts = (len(footage), footage.lost, footage.incomplete) if footage else (0, 0, 0)
        self._prepared[scan] = _Inputs(points, frames, multiview, *counts)
        return self._prepared[scan]

    def _points(self, scan: str, annotations: Annotations) -> tuple[ScanFiles, Survey]:
        hidden = not annotations.region_ids
        files = self.folder.point_files(scan, normals=self.options.normals, hidden=hidden)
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
        return files, survey

    def _multiview(self, scan: str, vertices: Path, footage: Footage | None) -> Multiview:
        options = self.options
        if footage and options.multiview_backbone:
            if self.painter is None:
                raise ValueError("set `painter` to scenebench.api.multiview.paint_points first")
            network = self.painter, options.multiview_backbone, options.multiview_weights
            footage = footage.spread(options.multiview_frames)
            return compute_features(*network, vertices, footage, options.frame_size)
        if (path := options.multiview_file or self.folder.find(PUBLISHED)) is None:
            raise InputError(
                f"{self.folder.root / PUBLISHED}: no such file. Put ScanRefer's multiview features "
                f"there, name them with --set dataset.multiview_file=FILE, or {COMPUTE}."
            )
        return read_published(path, scan, vertices)

    def audit(self, scenes: Mapping[str, Annotations], report: Report = silent) -> Audit:
        audit = Audit()
        for done, (scan, scene) in enumerate(scenes.items(), start=1):
            try:
                audit_scan(audit, self.folder, scan, scene)
            except InputError as error:
                audit.problems.append(str(error))
            report(Progress("checking scans", done, len(scenes)))
        if len(audit.missing) == len(scenes):  # a root of boxes alone is whole, for what it serves
            audit.missing.clear()
        return audit

    def sample(
        self, scene_id: str, annotations: Annotations, rng: np.random.Generator, *, augment: bool
    ) -> Sample:
        motion = draw_motion(rng, mirror=self.options.mirror) if augment else STILL
        moved = annotations
        if augment:
            moved = replace(annotations, boxes=motion.move_boxes(annotations.boxes))
        inputs = self._prepared.get(scene_id) or self._prepare(scene_id, annotations)
        frames = load_frames(inputs.frames) if inputs.frames else None
        if frames:
            frames = replace(frames, poses=motion.move_cameras(frames.poses))
        if inputs.points is None:
            return Sample(scene_id, moved, frames=frames)

        (files, survey), count = inputs.points, self.options.points
        stored = map_array(files.vertices)
        # In random order: ball queries keep the first neighbours by index.
        rows = rng.choice(len(stored), count, replace=len(stored) < count)
        vertices = stored.take(rows, axis=0).astype(np.float32, copy=False)
        points = vertices[:, :3] @ motion.turn.T.astype(np.float32)
        points += motion.shift.astype(np.float32)
        turn = motion.turn @ survey.normal_turn
        features = point_features(vertices, self.point_channels, survey.floor, turn)
        if inputs.multiview:
            features = np.hstack([features, inputs.multiview.take(rows)], dtype=np.float32)
        regions = None
        if annotations.region_ids:
            regions = point_regions(map_array(files.instances).take(rows), annotations)
        return Sample(scene_id, moved, points, features, regions, frames=frames)

    def has_substitute_input(self) -> bool:
        return self.options.multiview_backbone is not None

    def notes(self) -> tuple[str, ...]:
        notes = []
        if self.has_substitute_input():
            notes.append(
                f"The multiview features come from {self.options.multiview_backbone}, not from the "
                "papers' ENet, so this is not the papers' input."
            )
        prepared = self._prepared.values()
        total = sum(inputs.posed + inputs.lost + inputs.incomplete for inputs in prepared)
        skipped = {
            "a lost pose": sum(inputs.lost for inputs in prepared),
            "a missing colour, depth or pose file": sum(inputs.incomplete for inputs in prepared),
        }
        for cause, count in skipped.items():
            if count:
                notes.append(f"{count:,} of {total:,} camera frames are skipped for {cause}.")
        return tuple(notes)

    def is_synthetic(self) -> bool:
        return self.folder.find(SYNTHETIC_MARKER) is not None

    def is_official(self, split: str, scenes: Mapping[str, Annotations]) -> bool:
        counts = len(scenes), sum(len(scene.descriptions) for scene in scenes.values())
        return counts == self.official.get(split) and not self.is_synthetic()

    def official_size(self, split: str) -> tuple[int, int | None] | None:
        return self.official.get(split)

    def place(self, scene_id: str) -> str:
        return re.sub(r"(?<=\d)_\d\d$", "", scene_id)  # scene0001_01 is a rescan of scene0001

    def name_classes(self, names: Sequence[str]) -> Sequence[int] | None:
        if self.folder.find(LABEL_TABLE) is None:
            return None
        nyu40 = [self.folder.labels.get(category_name(name), 0) for name in names]
        return [int(CLASS_OF_NYU40[number]) for number in nyu40]
