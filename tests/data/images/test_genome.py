import json
import pickle
import shutil
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from scenebench.data import files, json_stream
from scenebench.data.images import regions, survey
from scenebench.data.images.phrases import clean_phrase
from scenebench.data.splits import load_split, load_training
from scenebench.errors import InputError
from scenebench.records import fingerprint
from tests.data.images.roots import (
    dataset,
    draw,
    edit_json,
    picture,
    red_box,
    region,
    save,
    write_genome,
    write_json,
)

TEXT = st.text('[]{}," \\é', max_size=6)
DIRTY = [
    region("fine"),
    region("over the edge", (-5, 20, 15, 50)),
    region("outside", (50, 0, 5, 5)),
    region("flat", (5, 5, 0, 5)),
    region("backwards", (5, 5, 5, -2)),
    region(" ... "),
    region(None),
    region("  Last,\nT-shirt "),
]


def genome(root, **options):
    return dataset("visual-genome", root, **options)


@pytest.fixture
def root(tmp_path):
    return write_genome(tmp_path / "vg")


@pytest.mark.parametrize("version", ["1.0", "1.2"])
@pytest.mark.parametrize(
    "folders", [("VG_100K", "VG_100K_2"), ("images/VG_100K", "images2/VG_100K_2"), ("",)]
)
def test_every_layout_gives_the_same_data(root, tmp_path, version, folders):
    ours, theirs = (
        genome(root),
        genome(write_genome(tmp_path / "b", version=version, folders=folders)),
    )
    first, second = ours.annotations("train"), theirs.annotations("train")
    assert second["1"].boxes.tolist() == [[4, 6, 14, 14]]
    assert (second["1"].region_ids, second["1"].size) == (("100",), (40, 30))
    assert fingerprint(first) == fingerprint(second)
    assert ours.prepare(first) == theirs.prepare(second)


def test_files_saved_another_way_give_the_same_data(root):
    expected = fingerprint(genome(root).annotations("train"))
    write_json(root / "densecap_splits.json", {"train": ["2", 1.0, "1.jpg"]})
    for path in root.glob("*.json"):
        text = json.dumps(json.loads(path.read_bytes()), indent="\t", sort_keys=True)
        path.write_text(f"{text}\n\n", encoding="utf-8-sig", newline="\r\n")
    assert fingerprint(genome(root).annotations("train")) == expected


def test_annotations_keep_every_region_as_written(tmp_path):
    scene = genome(write_genome(tmp_path, DIRTY)).annotations("val")["3"]
    assert [d.text for d in scene.descriptions] == [r["phrase"] or "" for r in DIRTY]
    assert scene.boxes[[1, 4]].tolist() == [[-5, 20, 10, 70], [5, 5, 10, 3]]


def test_a_sample_clips_boxes_and_drops_what_cannot_be_learned(tmp_path):
    scene = draw(genome(write_genome(tmp_path, DIRTY))).annotations
    assert scene.boxes.tolist() == [[4, 6, 14, 14], [0, 20, 10, 30], [4, 6, 14, 14]]
    assert scene.region_ids == ("300", "301", "307")
    assert [(d.region, d.tokens[-1]) for d in scene.descriptions] == [
        (0, "fine"),
        (1, "edge"),
        (2, "tshirt"),
    ]


def test_the_audit_counts_each_repair_once(tmp_path):
    data = genome(write_genome(tmp_path, DIRTY))
    assert data.audit(data.annotations("val")).counts == {
        "PNG files under another ending": 1,
        "boxes clipped to the image": 1,
        "regions dropped from training: outside the image": 1,
        "regions dropped from training: no size": 2,
        "regions dropped from training: no words": 2,
    }


def test_an_image_without_regions_stays_in_its_split(tmp_path):
    data = genome(write_genome(tmp_path, []))
    assert draw(data, augment=True).annotations.boxes.shape == (0, 4)
    assert data.audit(data.annotations("val")).counts["images without regions"] == 1


def test_phrases_are_cleaned_as_densecap_cleans_them():
    words = ("half", "a", "cafes", "tshirt", "90", "degree")
    assert clean_phrase("½ A café's T-shirt™…\n 90° 猫") == words


@pytest.mark.parametrize(("mirror", "lefts"), [(True, {4, 26}), (False, {4})])
def test_boxes_follow_the_mirror(root, mirror, lefts):
    data = genome(root, mirror=mirror)
    samples = [draw(data, seed=seed, augment=True) for seed in range(8)]
    assert all(s.annotations.boxes.tolist() == [red_box(s.pixels)] for s in samples)
    assert {s.annotations.boxes[0, 0] for s in samples} == lefts


@pytest.mark.parametrize(
    ("image", "orientation", "resized"),
    [
        (picture().transpose(Image.Transpose.ROTATE_90), 6, False),  # boxes drawn upright
        (picture(), 6, False),  # boxes drawn on the stored rows
        (picture().resize((80, 60)), None, True),
    ],
)
def test_pixels_come_in_the_frame_of_the_boxes(root, image, orientation, resized):
    save(image, root / "images/3.jpg", orientation=orientation)
    data = genome(root)
    data.prepare(data.annotations("val"))
    sample = draw(data)
    assert sample.annotations.boxes.tolist() == [red_box(sample.pixels)] == [[4, 6, 14, 14]]
    assert any("such as 3, were resized" in note for note in data.notes()) == resized


def test_an_id_without_a_size_row_gets_the_size_of_its_file(root):
    edit_json(root / "image_data.json", lambda rows: rows.pop(1))
    save(picture((50, 20)), root / "images/3.jpg")
    assert genome(root).annotations("val")["3"].size == (50, 20)
    (root / "images/3.jpg").unlink()
    assert genome(root).annotations("val")["3"].size is None


def test_prepare_names_every_unusable_image(root):
    (root / "images/1.jpg").write_bytes(b"<html>404</html>")
    (root / "images/2.jpg").unlink()
    data = genome(root)
    with pytest.raises(InputError, match=r"(?s)2 of 2 images.*1\.jpg: not an.*2\.jpg: cannot"):
        data.prepare(data.annotations("train"))


def test_files_are_read_again_only_once_they_change(root, monkeypatch):
    def prepare():
        data = genome(root)
        return data.prepare(data.annotations("val"))

    before = prepare()
    with monkeypatch.context() as patch:
        patch.delattr(survey, "decode")
        patch.delattr(regions, "read_json_items")
        assert prepare() == before
    save(picture(tint=99), root / "images/3.jpg")
    assert prepare() != before
    edit_json(root / "region_descriptions.json", lambda rows: rows[2]["regions"].clear())
    assert genome(root).annotations("val")["3"].descriptions == ()


def in_region(**values):
    return lambda rows: rows[2]["regions"][0].update(values)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("region_descriptions", lambda rows: rows.pop(2), "1 of its 1 images, such as 3, have no"),
        ("region_descriptions", lambda rows: rows.append(rows[0]), "entry 5: image 1 is entry 1"),
        ("region_descriptions", lambda rows: rows[1].pop("id"), "entry 2: no id"),
        ("region_descriptions", lambda rows: rows[1].update(id="../2"), "is no image id"),
        ("region_descriptions", lambda rows: rows[2]["regions"][0].pop("x"), "region 1: no 'x'"),
        ("region_descriptions", in_region(y="top"), r"\(image 3\), region 1: a value of the wrong"),
        ("region_descriptions", in_region(y=float("nan")), "region 1: the box holds nan"),
        ("region_descriptions", in_region(phrase="a " * 1001), "limit of 1,000 words"),
        ("region_descriptions", list.clear, "the list is empty"),
        ("image_data", lambda rows: rows[0].update(width=10**7), "entry 1: .* 100 megapixels"),
        ("densecap_splits", lambda lists: lists.update(val=3), "not lists of ids"),
        ("densecap_splits", lambda lists: lists.pop("val"), "no image of the val split"),
    ],
)
def test_a_fault_is_named_with_its_place(root, name, change, message):
    edit_json(root / f"{name}.json", change)
    with pytest.raises(InputError, match=message):
        genome(root).annotations("val")


@given(
    items=st.lists(st.dictionaries(TEXT, TEXT, max_size=2), max_size=4),
    chunk=st.integers(1, 40),
    indent=st.sampled_from([None, 2]),
    cut=st.floats(0, 1, exclude_max=True),
)
def test_a_streamed_list_is_the_parsed_one_and_a_cut_one_is_refused(
    tmp_path_factory, items, chunk, indent, cut
):
    path, text = tmp_path_factory.getbasetemp() / "list.json", json.dumps(items, indent=indent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_CHUNK", chunk)
        path.write_text(text)
        assert list(files.read_json_items(path)) == items
        for broken in (text[: int(len(text) * cut)], text + text):
            path.write_text(broken)
            with pytest.raises(InputError, match="truncated, or not a JSON list"):
                list(files.read_json_items(path))


def test_regions_are_never_all_in_memory(root, monkeypatch):
    monkeypatch.setattr(json_stream, "_CHUNK", 1 << 14)
    path = write_json(
        root / "region_descriptions.json",
        [{"id": image, "regions": [region("a red box " * 30)] * 20} for image in range(200)],
    )
    write_json(root / "image_data.json", [{"id": i, "width": 9, "height": 9} for i in range(200)])
    write_json(root / "densecap_splits.json", {"train": list(range(200))})
    genome(write_genome(root / "warm")).annotations("val")  # imports
    tracemalloc.start()
    try:
        scenes = load_training(genome(root), "holdout")
        fingerprint(scenes)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 3
    copy = pickle.dumps(scenes)
    assert len(copy) < 20_000
    assert fingerprint(pickle.loads(copy)) == fingerprint(scenes)


def test_real_regions_load_without_images_or_splits(real_data):
    data = genome(real_data / "vg-regions")
    scenes = data.annotations("all")
    assert (len(scenes), sum(len(scene.boxes) for scene in scenes.values())) == (29, 4255)
    assert scenes["27"].size is None
    assert scenes["1"].boxes[0].tolist() == [421, 57, 503, 196]
    assert draw(data, "1", "all").pixels.shape == (600, 800, 3)
    with pytest.raises(InputError, match=r"densecap_splits\.json: no such file"):
        data.annotations("val")


def test_real_flickr_regions_keep_their_splits(real_data):
    data = genome(real_data / "flickr-regions")
    splits = {name: data.annotations(name) for name in data.splits}
    assert list(map(len, splits.values())) == [2132, 247, 185]
    assert sum(len(s.boxes) for scenes in splits.values() for s in scenes.values()) == 33_966
    assert set(load_split(data, "holdout")) < set(splits["train"])
    assert not data.is_official("test", splits["test"])


def test_only_densecaps_whole_lists_are_official(real_data, root):
    shutil.copyfile(real_data / "lists/densecap_splits.json", root / "densecap_splits.json")
    data = genome(root)
    for side, ids in data.sides.items():
        assert data.is_official(side, dict.fromkeys(ids))
        assert not data.is_official(side, dict.fromkeys(["1", *ids[1:]]))
