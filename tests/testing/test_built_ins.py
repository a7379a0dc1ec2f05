"""All that is built in passes the suite that a plugin must."""

import pytest

from scenebench.data.synthetic.dataset import write_rooms
from scenebench.data.synthetic.images import write_images
from scenebench.registry import load_registry
from scenebench.testing import assert_conforms
from tests.data.images.roots import picture, save

ENTRIES = [entry for entry in load_registry().entries if entry.package == "scenebench"]


@pytest.mark.parametrize("name", sorted({e.name for e in ENTRIES if e.kind != "dataset"}))
def test_a_stage_method_or_metric_conforms(name):
    assert_conforms(name, overrides=[f"{name}.epochs=1"] * (name in ("lstm-text", "word2vec")))


def rooms(root):
    write_rooms(root, train_scenes=2, val_scenes=2)


def nr3d(root):
    rooms(root)
    for split, file in (("train", "nr3d_train.csv"), ("val", "nr3d_test.csv")):
        (root / file).write_text(
            "scan_id,target_id,instance_type,utterance,tokens\n"
            f"synthetic0-{split}0000_00,0,chair,a chair,\"['a', 'chair']\"\n"
        )


def images(root):
    write_images(root, train=4, val=4, test=1)


def photos(folder, lists, prefix=""):
    def write(root):
        for number, file in enumerate(lists):
            names = [f"{prefix}{scene}/{number}.jpg" for scene in ("bar", "pool")]
            (root / file).write_text("\n".join(names))
            for name in names:
                save(picture(), root / f"{folder}/{name}")

    return write


def sun397(root):
    photos("SUN397", ("Training_01.txt", "Testing_01.txt"), "/a/")(root)
    (root / "ClassName.txt").write_text("/a/bar\n/a/pool")


def folders(root):
    for number, split in enumerate(("train", "val", "test")):
        for scene in ("bar", "pool"):
            save(picture(), root / split / scene / f"{number}.jpg")


ROOTS = {
    "scanrefer": rooms,
    "synthetic-rooms": rooms,
    "nr3d": nr3d,
    "visual-genome": images,
    "synthetic-images": images,
    "mit67": photos("Images", ("TrainImages.txt", "TestImages.txt")),
    "sun397": sun397,
    "image-folders": folders,
}


@pytest.mark.parametrize("name", [entry.name for entry in ENTRIES if entry.kind == "dataset"])
def test_a_data_set_conforms(name, tmp_path):
    ROOTS[name](tmp_path)
    assert_conforms(name, overrides=[f"dataset.root={tmp_path}"])
