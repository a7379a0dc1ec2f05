import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest

from scenebench.data.synthetic import write_rooms
from scenebench.data.synthetic.dataset import VERSION
from scenebench.errors import InputError
from scenebench.records import fingerprint
from tests.data.folders import dataset

CAPTION = re.compile(
    r"(?:there is an?|this is an?|an?|the) (\w+) (.+?)(?:\. it is| that is| is|) "
    r"(on|under|next to|closest to|between|in|taller than|shorter than) the (.+)\."
)


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rooms")
    write_rooms(folder, train_scenes=40, val_scenes=10)
    return folder


@pytest.fixture
def scenes(rooms):
    return dataset(root=rooms).annotations("train")


def centre(box):
    return (box[:3] + box[3:]) / 2


def gap(a, b):
    return np.linalg.norm(np.maximum(a[:2] - b[3:5], b[:2] - a[3:5]).clip(0))


def stands_on(a, b):
    above = (a[:2] > b[:2] - 0.02).all() and (a[3:5] < b[3:5] + 0.02).all()
    return above and abs(a[2] - b[5]) < 0.02


def holds(relation, box, targets, others, walls):
    """Judge a relation from the written boxes and points, not from the generator's plan."""
    match relation, targets:
        case "on", [other]:
            return stands_on(box, other)
        case "under", [other]:
            return stands_on(other, box)
        case "next to", [other]:
            return 0 < gap(box, other) < 0.72
        case "closest to", [other]:
            distances = [np.linalg.norm(centre(o) - centre(box)) for o in [other, *others]]
            return distances[0] < min(distances) + 0.02
        case "taller than", [other]:
            return box[5] - box[2] > other[5] - other[2] + 0.25
        case "shorter than", [other]:
            return box[5] - box[2] < other[5] - other[2] - 0.25
        case "between", [one, other]:
            a, b, c = (centre(x)[:2] for x in (one, box, other))
            return np.linalg.norm(a - b) + np.linalg.norm(b - c) < 1.05 * np.linalg.norm(a - c)
        case "in", []:
            return (np.minimum(box[:2] - walls[0], walls[1] - box[3:5]) < 0.32).all()
    return False


def test_every_caption_is_true(rooms, scenes):
    classes = [*dataset().classes[:-1], "lamp"]
    stated = Counter()
    for scan, scene in scenes.items():
        plan = np.load(rooms / f"scannet_data/{scan}_aligned_vert.npy")[:, :2]
        names = [classes[i] for i in scene.classes]
        for d in scene.descriptions:
            _, name, relation, rest = CAPTION.fullmatch(d.text).groups()
            assert name == names[d.region] == d.name.replace("_", " ")
            wanted = [] if rest == "corner of the room" else sorted(rest.split(" and the "))
            others = [i for i in range(len(names)) if i != d.region]
            walls, boxes = (plan.min(axis=0), plan.max(axis=0)), scene.boxes
            assert any(
                holds(relation, boxes[d.region], list(boxes[list(rows)]), boxes[others], walls)
                for rows in combinations(others, len(wanted))
                if sorted(names[i] for i in rows) == wanted
            ), (scan, d.text)
            stated[relation] += 1
    assert len(stated) == 8


def test_a_colour_word_tells_the_colour_of_the_points(rooms, scenes):
    seen = []
    for scan, scene in scenes.items():
        colors = np.load(rooms / f"scannet_data/{scan}_aligned_vert.npy")[:, 3:6]
        labels = np.load(rooms / f"scannet_data/{scan}_ins_label.npy")
        for region, text in {d.region: d.text for d in scene.descriptions}.items():
            own = colors[labels == int(scene.region_ids[region]) + 1]
            seen.append((CAPTION.fullmatch(text)[1], own.mean(axis=0)))
    words, means = map(np.array, zip(*seen, strict=True))
    alike = np.linalg.norm(means[:, None] - means, axis=2) < 45
    assert np.array_equal(alike, words[:, None] == words)
    assert [means[words == word][0].argmax() for word in ("red", "green", "blue")] == [0, 1, 2]


def test_rooms_are_evenly_stocked_and_their_objects_apart(scenes):
    counts = np.bincount(np.concatenate([scene.classes for scene in scenes.values()]))
    assert len(counts) == 18
    assert np.ptp(counts) <= 1
    for scene in scenes.values():
        assert 6 <= len(scene.boxes) <= 9
        for a, b in combinations(scene.boxes, 2):
            assert gap(a, b) > 0.3 or stands_on(a, b) or stands_on(b, a)
        for region in range(len(scene.boxes)):
            captions = [d.tokens for d in scene.descriptions if d.region == region]
            assert 3 <= len(set(captions)) == len(captions) <= 5
            assert all(8 <= len(tokens) <= 14 for tokens in captions)


def test_a_small_draw_covers_every_object(rooms, scenes):
    data = dataset("synthetic-rooms", root=rooms, points=2048)
    data.prepare(scenes)
    for scan, scene in scenes.items():
        sample = data.sample(scan, scene, np.random.default_rng(0), augment=False)
        assert np.bincount(sample.point_regions + 1).min() >= 50
        assert np.linalg.norm(sample.point_features[:, 3:6], axis=1).min() == 1


def test_rooms_are_synthetic_under_any_name(rooms, root):
    assert dataset("scanrefer", root=rooms).is_synthetic()
    assert dataset("scanrefer", root=rooms).name_classes(["shower_curtain", "lamp"]) == [13, 17]
    with pytest.raises(InputError, match="not a folder of synthetic rooms"):
        dataset("synthetic-rooms", root=root).annotations("train")


def test_the_seed_alone_decides_the_rooms(rooms):
    def val(**options):
        return dataset("synthetic-rooms", val_scenes=10, **options).annotations("val")

    assert fingerprint(val(train_scenes=1)) == fingerprint(val(root=rooms))
    groups = val(train_scenes=1, seed=1), val(root=rooms), dataset(root=rooms).annotations("train")
    assert len({scan for group in groups for scan in group}) == 60
    assert len({scene.boxes.tobytes() for group in groups for scene in group.values()}) == 60


def test_readers_that_start_together_share_one_whole_folder(cache):
    def read(_):
        data = dataset("synthetic-rooms", train_scenes=5, val_scenes=1)
        return data.prepare(data.annotations("train"))

    (cache / f"synthetic-rooms/v{VERSION}-5-1-10-seed0.partial/scannet_data").mkdir(parents=True)
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(read, range(3)))) == 1
    assert len([path for path in (cache / "synthetic-rooms").iterdir() if path.is_dir()]) == 1
