"""`platform data check` on data sets that are half there."""

import json

from tests.data.folders import (
    BOXES,
    array_path,
    raw_path,
    record,
    write_arrays,
    write_raw,
    write_records,
    write_scanrefer,
)
from tests.data.images.roots import picture, save, write_genome


def check(platform, name, root, *options):
    status, out, err = platform("data", "check", name, "--root", root, *options)
    return status, json.loads(out) if "--json" in options else " ".join((out + err).split())


def test_every_missing_and_damaged_scan_is_counted_and_the_rest_is_checked(platform, tmp_path):
    write_scanrefer(tmp_path)
    scans = [f"scene000{n}_00" for n in range(1, 7)]  # the first is whole, and the last is absent
    write_arrays(tmp_path, scans[1], aligned_bbox=BOXES)
    array_path(tmp_path, "aligned_bbox", scans[2]).write_bytes(b"\x93NUMPY")
    for scan in scans[3:5]:
        write_raw(tmp_path, scan)
    raw_path(tmp_path, ".aggregation.json", scans[4]).unlink()
    write_records(tmp_path, [record(scene_id=scan) for scan in scans])

    status, found = check(platform, "scanrefer", tmp_path, "--json")
    (train,) = found["splits"]
    assert (status, train["scenes"], train["official"]) == (2, 3, False)
    assert sorted(train["missing"]) == [scans[1], scans[4], scans[5]]
    text = check(platform, "scanrefer", tmp_path)[1]
    for expected in (
        "scans in the official split 562",
        "descriptions in the official split 36,665",
        "train lacks files of 3 of its 6 scans",
        f"{scans[2]}_aligned_bbox.npy: truncated",
        "ScanRefer_filtered_val.json: no such file",
        "https://github.com/ScanNet/ScanNet",
    ):
        assert expected in text


def test_thousands_of_missing_images_make_one_line(platform, tmp_path):
    for side in ("Train", "Test"):
        names = [f"{scene}/{side}{n}.jpg" for scene in ("bar", "gym") for n in range(1000)]
        (tmp_path / f"{side}Images.txt").write_text("\n".join(names))
    save(picture(), tmp_path / "Images/bar/Train0.jpg")
    status, text = check(platform, "mit67", tmp_path)
    assert (status, text.count("Problem: ")) == (2, 2)
    assert "train lacks files of 1,999 of its 2,000 images" in text
    assert "official split no no images in the official split 5,360 1,340" in text
    assert "https://web.mit.edu/torralba/www/indoor.html" in text


def test_an_archive_that_was_not_unpacked_is_named(platform, tmp_path):
    (tmp_path / "region_descriptions.json.zip").touch()
    status, text = check(platform, "visual-genome", tmp_path)
    assert (status, "There is region_descriptions.json.zip: unpack" in text) == (2, True)
    assert "https://github.com/jcjohnson/densecap" in text


def test_an_empty_folder_is_told_of_each_split(platform, tmp_path):
    status, text = check(platform, "scanrefer", tmp_path)
    assert (status, text.count("no such file"), text.count("https://")) == (2, 2, 2)


def test_visual_genome_without_its_splits_is_told_where_they_are(platform, tmp_path):
    (write_genome(tmp_path) / "densecap_splits.json").unlink()
    status, text = check(platform, "visual-genome", tmp_path)
    assert (status, "for want of densecap_splits.json 4" in text) == (0, True)
    assert "Get info/densecap_splits.json from" in text


def test_a_file_of_labels_may_be_named_from_home(platform, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(write_genome(tmp_path)))
    (tmp_path / "my labels.csv").write_text("id,label\n1,a\n3,b\n4,a\n")
    status, found = check(
        platform, "visual-genome", "~", "--scene-labels=~/my labels.csv", "--json"
    )
    assert (status, found["scene_classes"]) == (0, ["a", "b"])
