"""Small data sets on disk, and a plain importer of raw scans to compare with."""

import csv
import json

import numpy as np
from plyfile import PlyData, PlyElement

from scenebench.data.catalog import BUILT_IN

SCAN = "scene0001_00"
ROOM = "synthetic0-train0000_00"
# Centre, size, NYU40 id, object id: a chair, a lamp, and a table that nobody described.
BOXES = np.array(
    [[1, 2, 0.5, 1, 0.6, 1, 5, 7], [-2, 0, 1, 0.4, 0.4, 2, 35, 2], [0, -3, 0.4, 2, 1, 0.8, 7, 4]]
)
TURN = np.array([[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, 1]])
SHIFT = np.array([3.0, -2.0, 0.25])


def dataset(name="scanrefer", **options):
    make_options, make = BUILT_IN[name]
    return make(make_options(**options))


def first_sample(data, split="train", seed=0, augment=False):
    scenes = data.annotations(split)
    data.prepare(scenes)
    scan, scene = next(iter(scenes.items()))
    return data.sample(scan, scene, np.random.default_rng(seed), augment=augment)


def record(object_id="7", scene_id=SCAN, **changes):
    fields = {"object_name": "office_chair", "ann_id": "0", "description": "A chair."}
    tokens = ["a", "chair", "."]
    return {"scene_id": scene_id, "object_id": object_id, **fields, "token": tokens, **changes}


def write_records(root, records, split="train"):
    (root / f"ScanRefer_filtered_{split}.json").write_text(json.dumps(records))


def array_path(root, kind, scan=SCAN):
    return root / "scannet_data" / f"{scan}_{kind}.npy"


def write_arrays(root, scan=SCAN, **arrays):
    (root / "scannet_data").mkdir(exist_ok=True, parents=True)
    for kind, array in arrays.items():
        np.save(array_path(root, kind, scan), array)


def scan_arrays():
    """Aligned (400, 9) vertices, 100 in each box and 100 on the floor, and their labels."""
    rng = np.random.default_rng(0)
    boxes = np.vstack([BOXES, [0, 0, 0, 8, 8, 0.01, 2, 0]]).repeat(100, axis=0)
    points = boxes[:, :3] + boxes[:, 3:6] * rng.uniform(-0.5, 0.5, (400, 3))
    normals = rng.normal(size=(400, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    vertices = np.hstack([points, rng.integers(0, 256, (400, 3)), normals], dtype=np.float32)
    return vertices, boxes[:, 7].astype(np.uint32) + 1


def write_scanrefer(root):
    vertices, labels = scan_arrays()
    write_arrays(root, aligned_vert=vertices, ins_label=labels, aligned_bbox=BOXES)
    write_records(root, [record(), record("2", object_name="lamp")])
    return root


def raw_path(root, suffix, scan=SCAN):
    return root / "scans" / scan / f"{scan}{suffix}"


def write_ply(path, points, faces=None, text=False):
    fields = [(axis, "f4") for axis in "xyz"] + [(name, "u1") for name in ("red", "green", "blue")]
    vertex = np.array([(*point, 200, 100, 50) for point in points], dtype=fields)
    elements = [PlyElement.describe(vertex, "vertex")]
    if faces is not None:
        face = np.array([(f,) for f in faces], dtype=[("vertex_indices", "i4", len(faces[0]))])
        elements.append(PlyElement.describe(face, "face"))
    PlyData(elements, text=text).write(path)


def write_raw(root, scan=SCAN, size=1.0):
    """A raw scan. Once aligned: a tetrahedral chair with a corner at the origin, and a floor."""
    chair = size * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
    floor = [[-3, -3, 0], [3, -3, 0], [0, 3, 0]]
    faces = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3], [4, 5, 6]]
    raw_path(root, "", scan).parent.mkdir(parents=True, exist_ok=True)
    points = (np.vstack([chair, floor]) - SHIFT) @ TURN
    write_ply(raw_path(root, "_vh_clean_2.ply", scan), points, faces)
    segments = {"segIndices": [10, 10, 11, 11, 30, 30, 30]}
    raw_path(root, "_vh_clean_2.0.010000.segs.json", scan).write_text(json.dumps(segments))
    groups = [
        {"objectId": 0, "label": "floor", "segments": [30, 11]},
        {"objectId": 7, "label": "office chair", "segments": [10, 11]},
    ]
    raw_path(root, ".aggregation.json", scan).write_text(json.dumps({"segGroups": groups}))
    matrix = " ".join(map(str, [*np.column_stack([TURN, SHIFT]).ravel(), 0, 0, 0, 1]))
    raw_path(root, ".txt", scan).write_text(f"axisAlignment = {matrix} \nsceneType = Office\n")
    table = "id\traw_category\tnyu40id\n1\tfloor\t2\n2\toffice chair\t5\n3\tlamp\t35\n"
    (root / "scannetv2-labels.combined.tsv").write_text(table)
    write_records(root, [record(scene_id=scan)])
    return root


def plain_import(folder, table):
    """The (N, 9) vertices, labels and boxes of a whole raw mesh, by plyfile and plain NumPy."""
    stem = folder / folder.name
    with table.open() as file:
        nyu40 = {r["raw_category"]: int(r["nyu40id"]) for r in csv.DictReader(file, delimiter="\t")}
    ply = PlyData.read(f"{stem}_vh_clean_2.ply")
    points = np.column_stack([ply["vertex"][name] for name in "xyz"])
    colors = np.column_stack([ply["vertex"][name] for name in ("red", "green", "blue")])
    faces = np.vstack(ply["face"]["vertex_indices"])

    a, b, c = points[faces].astype(np.float64).transpose(1, 0, 2)
    of_faces = np.cross(b - a, c - a)
    of_faces /= np.linalg.norm(of_faces, axis=1, keepdims=True) + 1e-30
    normals = np.zeros(points.shape)
    for corner in faces.T:
        np.add.at(normals, corner, of_faces)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30

    lines = stem.with_suffix(".txt").read_text().splitlines()
    line = next(line for line in lines if line.startswith("axisAlignment"))
    matrix = np.array(line.split()[2:], dtype=float).reshape(4, 4)
    points, normals = points @ matrix[:3, :3].T + matrix[:3, 3], normals @ matrix[:3, :3].T

    segments_file = folder / f"{folder.name}_vh_clean_2.0.010000.segs.json"
    segments = np.array(json.loads(segments_file.read_text())["segIndices"])
    groups = json.loads(stem.with_suffix(".aggregation.json").read_text())["segGroups"]
    labels = np.zeros(len(points), dtype=np.uint32)
    for group in groups:
        labels[np.isin(segments, group["segments"])] = group["objectId"] + 1
    boxes = []
    for group in groups:
        own, number = points[labels == group["objectId"] + 1], nyu40[group["label"]]
        if len(own) and number not in (0, 1, 2, 22):
            low, high = own.min(axis=0), own.max(axis=0)
            boxes.append([*(low + high) / 2, *(high - low), number, group["objectId"]])
    return np.hstack([points, colors, normals]), labels, np.array(boxes)
