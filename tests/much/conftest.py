"""A few synthetic images in the layouts of Visual Genome, SUN397 and MIT67."""

import json
import shutil

import pytest

from scenebench.data.images.scene_labels import read_scene_labels
from scenebench.data.synthetic.images import LABELS, write_images


@pytest.fixture(scope="session")
def genome(tmp_path_factory):
    root = tmp_path_factory.mktemp("data") / "genome"
    write_images(root, train=16, val=4, test=4)
    return root


@pytest.fixture(scope="session")
def sun(tmp_path_factory):
    """Other images, of three of the same scenes, in SUN397's layout."""
    source, root = tmp_path_factory.mktemp("data") / "source", tmp_path_factory.mktemp("sun")
    write_images(source, train=16, val=1, test=8, seed=1)
    labels, splits = read_scene_labels(source / LABELS), source / "densecap_splits.json"
    classes = {name: f"/{name[0]}/{name.replace(' ', '_')}" for name in labels.classes[1:4]}
    (root / "ClassName.txt").write_text("\n".join(classes.values()))
    for side, listing in (("train", "Training_01.txt"), ("test", "Testing_01.txt")):
        with (root / listing).open("w") as file:
            for image in map(str, json.loads(splits.read_text())[side]):
                if folder := classes.get(labels.labels[image]):
                    (root / f"SUN397{folder}").mkdir(parents=True, exist_ok=True)
                    shutil.copy(source / f"images/{image}.jpg", root / f"SUN397{folder}")
                    print(f"{folder}/{image}.jpg", file=file)
    return root
