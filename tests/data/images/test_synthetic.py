import numpy as np
import pytest

from scenebench.data.synthetic import write_images
from scenebench.data.synthetic.pictures import COLORS, SCENES
from scenebench.errors import InputError
from scenebench.records import fingerprint
from tests.data.images.roots import dataset, draw, write_genome

FILLS = {"square": 1.0, "circle": 0.77, "triangle": 0.52, "cross": 0.5}


def synthetic(train=24, **options):
    return dataset(
        "synthetic-images", None, train_images=train, val_images=4, test_images=4, **options
    )


def test_phrases_are_true_of_their_boxes_and_tell_the_scene():
    data = synthetic()
    owners = {scene.own_color: name for name, scene in SCENES.items()}
    for image in data.annotations("train"):
        sample = draw(data, image, "train", seed=int(image), augment=True)
        scene = sample.annotations
        for description in scene.descriptions:
            *size, color, form = description.tokens[1:]
            x1, y1, x2, y2 = scene.boxes[description.region].astype(int)
            shown = np.abs(sample.pixels[y1:y2, x1:x2] - np.array(COLORS[color])).max(axis=2) < 35
            assert shown.mean() == pytest.approx(FILLS[form], abs=0.07)
            assert size in ([], ["large" if x2 - x1 > 32 else "small"])
        told = {owners[w] for d in scene.descriptions for w in d.tokens if w in owners}
        assert told == {data.scene_classes[scene.scene_class]}


def test_an_image_depends_on_its_seed_and_not_on_how_many_there_are():
    few, many, other = (
        d.annotations("val") for d in (synthetic(4), synthetic(8), synthetic(4, seed=1))
    )
    assert fingerprint(few) == fingerprint(many)
    assert set(few).isdisjoint(other)


def test_a_synthetic_folder_is_called_so_under_any_name(tmp_path):
    write_images(tmp_path / "a", train=2, val=2, test=2)
    assert dataset("visual-genome", tmp_path / "a").is_synthetic()
    with pytest.raises(InputError, match="not a folder of synthetic images"):
        dataset("synthetic-images", write_genome(tmp_path / "b")).annotations("val")
