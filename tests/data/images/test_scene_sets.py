import pytest

from scenebench.data.splits import load_split, load_training
from scenebench.errors import InputError
from tests.data.images.roots import dataset, draw, picture, save


def labels(data, split):
    return {i: data.scene_classes[s.scene_class] for i, s in data.annotations(split).items()}


def fill(root, *names):
    for name in names:
        save(picture(), root / name)
    return root


def test_mit67_takes_its_lists_as_people_save_them(tmp_path):
    fill(tmp_path / "Images", "bar/a b_gif.jpg")
    (tmp_path / "TrainImages.txt").write_text("pool/1.jpg\nbar/1.jpg")
    (tmp_path / "TestImages.txt").write_bytes("\ufeffbar\\a b_gif.jpg \r\n\r\n".encode())
    data = dataset("mit67", tmp_path)
    assert (data.scene_classes, data.options.split) == (("bar", "pool"), "test")
    assert labels(data, "test") == {"bar/a b_gif.jpg": "bar"}
    assert draw(data, "bar/a b_gif.jpg", "test", augment=True).pixels.shape == (30, 40, 3)
    assert not data.is_official("test", data.annotations("test"))
    with pytest.raises(InputError, match=r"no val split\. Score test, or holdout"):
        data.annotations("val")


@pytest.mark.parametrize(
    ("line", "message"),
    [("../x/1.jpg", "line 1"), ("1.jpg", "line 1"), ("zoo/1.jpg", "class of zoo")],
)
def test_a_listed_image_outside_the_classes_is_refused(tmp_path, line, message):
    (tmp_path / "TrainImages.txt").write_text("pool/1.jpg\nbar/1.jpg")
    (tmp_path / "TestImages.txt").write_text(line)
    with pytest.raises(InputError, match=rf"TestImages\.txt.*{message}"):
        dataset("mit67", tmp_path).annotations("test")


def test_mit67s_real_lists_are_official(real_data):
    data = dataset("mit67", real_data / "lists")
    assert len(data.scene_classes) == 67
    for split, count in {"train": 5360, "test": 1340}.items():
        assert len(scenes := data.annotations(split)) == count
        assert data.is_official(split, scenes)


def test_sun397_numbers_classes_by_line_and_names_its_partition(tmp_path):
    lists = tmp_path / "Partitions"
    lists.mkdir()
    classes = ["/d/desert/sand", *(f"/a/c{n}" for n in range(396))]
    (lists / "ClassName.txt").write_text("\n".join(classes))
    (lists / "Testing_01.txt").write_text("/d/desert/sand/0.jpg")
    (lists / "Testing_10.txt").write_text(
        "".join(f"{c}/{n}.jpg\n" for c in classes for n in range(50))
    )
    fill(tmp_path / "SUN397", "d/desert/sand/0.jpg")
    first, last = dataset("sun397", tmp_path), dataset("sun397", tmp_path, partition=10)
    assert labels(first, "test") == {"d/desert/sand/0.jpg": "desert/sand"}
    assert draw(first, "d/desert/sand/0.jpg", "test").annotations.scene_class == 0
    assert [d.is_official("test", d.annotations("test")) for d in (first, last)] == [False, True]
    assert last.notes() == ("SUN397 partition 10 of 10.",)
    with pytest.raises(ValueError, match="from 1 to 10"):
        dataset("sun397", tmp_path, partition=11)


def test_real_sun_images_hold_out_part_of_train(real_data):
    data = dataset("sun397", real_data / "sun-scenes")
    held, kept = load_split(data, "holdout"), load_training(data, "holdout")
    assert (len(held) + len(kept), len(data.scene_classes)) == (500, 10)
    assert set(held).isdisjoint([*kept, *data.annotations("test")])
    data.prepare(held)


def test_folders_with_their_own_split_keep_it(tmp_path):
    fill(tmp_path, "train/b/1.JPG", "train/a/deep/1.png", "test/b/1.jpeg", "test/b/._1.jpeg")
    (tmp_path / "test/b/2.heic").touch()
    data = dataset("image-folders", tmp_path)
    assert labels(data, "train") == {"train/a/deep/1.png": "a", "train/b/1.JPG": "b"}
    assert labels(data, "test") == {"test/b/1.jpeg": "b"}
    assert "such as test/b/2.heic, are left out" in data.notes()[0]


def test_bare_class_folders_are_split_so_that_new_images_move_no_old_one(tmp_path):
    names = [f"{name}/{n}.png" for name, count in {"a": 40, "b": 2}.items() for n in range(count)]
    data = dataset("image-folders", fill(tmp_path, *names))
    train, test = labels(data, "train"), labels(data, "test")
    assert sorted([*train, *test]) == sorted(names)
    assert set(train.values()) == set(test.values()) == {"a", "b"}
    assert 4 <= len(test) <= 14
    more = dataset("image-folders", fill(tmp_path, *(f"a/new{n}.png" for n in range(20))))
    assert labels(more, "test").keys() & names == test.keys()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a/caf\udce9.png"], "the name is not UTF-8"),
        (["1.png"], "images of 0 classes"),
        (["a/1.png", "a/2.png", "b/1.png"], "one image cannot be split"),
    ],
)
def test_folders_that_cannot_be_learned_are_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        dataset("image-folders", fill(tmp_path, *names)).annotations("train")


def test_splits_are_known_by_their_longer_names(tmp_path):
    fill(tmp_path, "Training/a/1.png", "Training/b/1.png", "validation/b/2.png")
    data = dataset("image-folders", tmp_path)
    assert data.scene_classes == ("a", "b")
    assert labels(data, "val") == {"validation/b/2.png": "b"}


@pytest.mark.parametrize("sides", [("seg_train", "seg_test"), ("val", "test"), ("train", "eval")])
def test_splits_of_other_names_are_not_taken_for_classes(tmp_path, sides):
    fill(tmp_path, *(f"{side}/{name}/1.png" for side in sides for name in "ab"))
    with pytest.raises(InputError, match="look like splits"):
        dataset("image-folders", tmp_path).annotations("train")


def test_a_class_may_be_named_train(tmp_path):
    classes = ("train", "train_station", "valley")
    fill(tmp_path, *(f"{name}/{time}/1.png" for name in classes for time in ("day", "night")))
    assert dataset("image-folders", tmp_path).scene_classes == classes


def test_images_in_no_class_are_counted(tmp_path):
    fill(tmp_path, "train/a/1.png", "train/b/1.png", "test/a/1.png", "test/2.png", "more/a/1.png")
    data = dataset("image-folders", tmp_path)
    assert data.notes()[0].startswith("2 images or folders, such as test/2.png, are left out")
    counts = data.audit(data.annotations("test")).counts
    assert counts == {"images or folders left out as in no class": 2}


def test_a_scored_file_that_is_trained_on_under_another_name_is_noted(tmp_path):
    tints = {"train/a/1.png": 1, "train/b/1.png": 1, "test/a/new.png": 2, "test/b/copy.png": 1}
    for name, tint in tints.items():
        save(picture(tint=tint), tmp_path / name)
    data = dataset("image-folders", tmp_path)
    for _ in range(2):
        data.prepare(data.annotations("train"))
    assert data.notes() == ()
    data.prepare(data.annotations("test"))
    assert "another split: 1, such as test/b/copy.png and train/a/1.png." in data.notes()[0]
