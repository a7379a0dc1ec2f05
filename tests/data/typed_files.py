"""A clean sample of every kind of file that users type or save, and how it is read."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from scenebench.config.documents import read_document
from scenebench.data.cameras import read_lens, read_pose
from scenebench.data.descriptions import read_nr3d, read_scan_list, read_scanrefer
from scenebench.data.glove import read_glove
from scenebench.data.images.regions import open_index
from scenebench.data.images.scene_labels import read_scene_labels
from scenebench.data.labels import read_label_table
from scenebench.data.raw import read_alignment
from scenebench.metrics import read_image_predictions, read_predictions
from tests.data.folders import record
from tests.data.images.roots import dataset, region


class Sample(NamedTuple):
    text: str
    read: Callable[[Path], object]


def _json(content):
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def _regions(path):
    index = open_index(path, None)
    return {image: tuple(index.regions(image)) for image in index.rows}


def _records(scenes):
    return {name: asdict(scene) for name, scene in scenes.items()}


POSE = "0 -1 0 1.5\n1 0 0 -2\n0 0 1 0\n0 0 0 1\n"
SAMPLES = {
    "config.yaml": Sample(
        "extends: demo\ndataset: &a\n  root: café\n  size: [1, 2]\ntrain: {rate: 0.0001}\nb: *a\n",
        read_document,
    ),
    "ScanRefer.json": Sample(
        _json([record(description="A café chair."), record("2")]),
        lambda path: [entry[1:] for entry in read_scanrefer(path)],
    ),
    "nr3d.csv": Sample(
        "scan_id,target_id,instance_type,utterance,tokens\n"
        """scene0001_00,7,office chair,"red, café","['red', 'café']"\n"""
        """scene0002_00,2,lamp,bo's,"[""bo's""]"\n""",
        lambda path: [entry[1:] for entry in read_nr3d(path, {"scene0001_00", "scene0002_00"})],
    ),
    "labels.tsv": Sample("raw_category\tnyu40id\nfloor\t2\noffice chair\t5\n", read_label_table),
    "scannetv2_val.txt": Sample("scene0001_00\nscene0002_00\n", read_scan_list),
    "scene0001_00.txt": Sample(
        f"axisAlignment = {' '.join(POSE.split())}\nsceneType = Café\n",
        lambda path: read_alignment(path, hidden=False),
    ),
    "pose.txt": Sample(POSE, read_pose),
    "intrinsics.txt": Sample(
        "577 0 319.5\n0 577 239.5\n0 0 1\n", lambda path: read_lens(path, "depth", (640, 480))
    ),
    "region_descriptions.json": Sample(
        _json([{"id": n, "regions": [region("a café") | {"region_id": n}]} for n in (1, 2)]),
        _regions,
    ),
    "densecap_splits.json": Sample(
        _json({"train": [1, 2], "val": [3], "test": [4]}),
        lambda path: dataset("visual-genome", path.parent).sides,
    ),
    "TestImages.txt": Sample(
        "bar/a 1.jpg\ncafé/b.jpg\n", lambda path: dataset("mit67", path.parent).listing("test")[1]
    ),
    "ClassName.txt": Sample(
        "/c/café\n/d/desert/sand\n", lambda path: dataset("sun397", path.parent).scene_classes
    ),
    "scenes.csv": Sample("id,label\n1,café\n2,living room\n", read_scene_labels),
    "scenes.json": Sample(
        _json([{"id": 1, "label": "café"}, {"id": 2, "label": "living room"}]), read_scene_labels
    ),
    "scans.json": Sample(
        _json({"s": [{"box": [0, 1, 2, 3, 4, 5.5], "score": 0.25, "caption": "a café"}], "t": []}),
        lambda path: _records(read_predictions(path)),
    ),
    "images.json": Sample(
        _json({"1": [{"box": [0, 1, 2, 3.5], "score": 0.25, "caption": "a café"}], "2": []}),
        lambda path: _records(read_image_predictions(path)[0]),
    ),
    "densecap.json": Sample(
        _json(
            {
                "results": [
                    {"img_name": "1.jpg", "boxes": [[1, 2, 3, 4]], "scores": [1], "captions": ["a"]}
                ],
                "opt": {"image_size": 720},
            }
        ),
        lambda path: _records(read_image_predictions(path)[0]),
    ),
    "glove.txt": Sample(
        "the 0.5 -1\ncafé 3 2.5e-1\nother 0 0\n", lambda path: read_glove(path, ["the", "café"])
    ),
}


def read(folder, name, content):
    """What the sample's reader makes of this content."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return SAMPLES[name].read(folder / name)
