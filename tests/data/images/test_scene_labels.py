from collections import Counter

import pytest

from scenebench.data.images.balancing import Guess, balance
from scenebench.data.images.scene_labels import read_scene_labels, write_scene_labels
from scenebench.errors import InputError
from tests.data.images.roots import dataset, edit_json, write_genome


def labelled(tmp_path, text, name="labels.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return dataset("visual-genome", write_genome(tmp_path / "vg"), scene_labels=tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "id,label\n2,street\n3,living room\n"),
        ("a.csv", "\ufeffLabel;note;ID\r\nstreet ;x;2.0\r\nliving room;;3.jpg\r\n;;\r\n"),
        ("a.json", '{"2": "street", "3": "living room"}'),
        ("a.json", '[{"id": 2, "label": "street"}, {"id": 3, "label": "living room"}]'),
    ],
)
def test_the_splits_hold_the_images_that_a_user_labelled(tmp_path, name, text):
    data = labelled(tmp_path, text, name)
    assert data.scene_classes == ("living room", "street")
    assert {i: scene.scene_class for i, scene in data.annotations("train").items()} == {"2": 1}
    assert data.annotations("val")["3"].scene_class == 0
    assert (data.is_model_labelled(), data.notes()) == (False, ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,a\n2,b\n", "must name id, label"),
        ("id,label\n1,a\n2,\n", "row 3: image 2 has no label"),
        ("id,label\n1,a\n1,b\n", "row 3: image 1 is labelled 'a' above"),
        ("id,label\n1,Park\n2,park\n", "row 3: 'park' is 'Park' above"),
        ("id,label\n1,a\n2,b\x1b[0m\n", "row 3: .* control code"),
        ("id,label\n1,a\n2,a\n", "two or more"),
        ("id,label\n1,a\n77,b\n", "such as 77, have no entry"),
        ("id,label\n3,a\n4,b\n", "no image of the train split"),
    ],
)
def test_a_doubtful_file_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"labels\.csv.*{message}"):
        labelled(tmp_path, text).annotations("train")


def test_notes_name_the_labeller_and_labels_that_no_split_uses(tmp_path):
    data = labelled(tmp_path, "id,label,origin,labeller\n1,a,model-labelled,run 12ab\n2,b,,Ann\n")
    edit_json(tmp_path / "vg/densecap_splits.json", lambda lists: lists["train"].pop())
    assert data.is_model_labelled()
    origin, unused = data.notes()
    assert "model-labelled, by run 12ab." in origin
    assert "such as 2, are in no split" in unused


@pytest.mark.parametrize("origin", ["model-labelled ", "Model-Labelled", "model labeled"])
def test_a_retyped_file_keeps_its_mark_and_its_classes(tmp_path, origin):
    text = f"id,label,origin,labeller\n1,caf\u00e9,{origin},run\0\n2,cafe\u0301,,\n3,bar,,\n"
    labels = labelled(tmp_path, text).scene_labels
    assert (labels.labellers, labels.given, labels.classes) == (("run",), 2, ("bar", "café"))


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_odd_labels_come_back_as_written_and_are_no_formulas(tmp_path, name):
    labels = {"1": "=1+1", "2": 'a, "b"; c', "3": "café"}
    write_scene_labels(tmp_path / name, [{"id": i, "label": x} for i, x in labels.items()])
    assert read_scene_labels(tmp_path / name).labels == labels
    assert ",=" not in (tmp_path / name).read_text(encoding="utf-8")


def guessed(counts):
    """`counts` has each class's sure images by side. A fifth of all are doubtful ones of `a`."""
    guesses = {
        f"{side}-{label}-{n}": Guess(label, 0.9)
        for label, sizes in counts.items()
        for side, size in zip(("train", "test"), sizes, strict=True)
        for n in range(size)
    }
    guesses |= {f"train-doubt-{n}": Guess("a", 0.1) for n in range(len(guesses) // 4)}
    return guesses, {s: [i for i in guesses if i.startswith(s)] for s in ("train", "test")}


def test_a_large_root_gives_the_papers_numbers():
    guesses, sides = guessed({f"c{k}": (220 - k, 28) for k in range(104)})
    subset = balance(guesses, sides)
    assert set(subset.classes) == {f"c{k}" for k in range(100)}
    assert [len(images) for images in subset.images.values()] == [10_400, 2_600]


def test_a_small_root_gives_its_largest_balanced_subset_on_its_own_sides():
    guesses, sides = guessed({"a": (30, 9), "b": (25, 5), "c": (20, 6), "d": (3, 2), "e": (60, 0)})
    subset = balance(guesses, sides)
    for side, quota in {"train": 20, "test": 5}.items():
        images = subset.images[side]
        assert Counter(guesses[i].label for i in images) == dict.fromkeys("abc", quota)
        assert all(image.startswith(side) and "doubt" not in image for image in images)
    assert (
        balance(dict(reversed(guesses.items())), {s: i[::-1] for s, i in sides.items()}) == subset
    )
    assert balance(guesses, sides, classes=4).quotas == {"train": 3, "test": 2}
    with pytest.raises(InputError, match="Only 4 scenes"):
        balance(guesses, sides, classes=5)
