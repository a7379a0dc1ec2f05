"""No cache outlives a change to its source, and no reader needs to write under a root."""

import json
import os
import shutil

import numpy as np
import pytest

from scenebench.data.images import regions
from scenebench.data.overview import check_dataset
from scenebench.errors import InputError
from scenebench.runs.datasets import open_named
from tests.data.folders import ROOM, SCAN, dataset, raw_path, write_raw
from tests.data.images.roots import write_genome
from tests.data.typed_files import SAMPLES, read


@pytest.mark.parametrize("name", ["region_descriptions.json", "glove.txt"])
def test_a_half_written_file_is_refused_and_then_read_whole(tmp_path, name):
    text = SAMPLES[name].text
    whole = read(tmp_path, name, text)
    with pytest.raises(InputError, match="truncated"):
        read(tmp_path, name, text[:-3])
    np.testing.assert_equal(read(tmp_path, name, text), whole)


def test_a_copy_that_keeps_size_and_date_is_a_change(tmp_path):
    text, path = SAMPLES["glove.txt"].text, tmp_path / "glove.txt"
    assert read(tmp_path, path.name, text)["the"][0] == 0.5
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:  # until the file system's clock ticks
        path.write_text(text.replace("0.5", "1.5"), encoding="utf-8")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert SAMPLES[path.name].read(path)["the"][0] == 1.5


def test_a_file_replaced_while_it_is_indexed_is_indexed_again(tmp_path, monkeypatch):
    name, items = "region_descriptions.json", regions.read_json_items

    def replacing(path):
        yield from items(path)
        path.write_text(json.dumps([{"id": 9, "regions": []}]))

    with monkeypatch.context() as patch:
        patch.setattr(regions, "read_json_items", replacing)
        assert list(read(tmp_path, name, SAMPLES[name].text)) == ["1", "2"]
    assert list(SAMPLES[name].read(tmp_path / name)) == ["9"]


def test_an_empty_description_of_a_raw_scan_is_not_taken_for_no_alignment(tmp_path):
    info = raw_path(write_raw(tmp_path), ".txt")
    text = info.read_text()
    info.write_text("")
    with pytest.raises(InputError, match="no axisAlignment"):
        dataset(root=tmp_path).annotations("train")
    info.write_text(text)
    boxes = dataset(root=tmp_path).annotations("train")[SCAN].boxes
    assert boxes[0] == pytest.approx([0, 0, 0, 1, 1, 1], abs=1e-5)


def test_frames_are_counted_anew_when_a_pose_is_rewritten_or_a_file_goes(filmed):
    def counts():
        found = check_dataset(dataset(root=filmed)).splits[0].audit.counts
        skipped = ("a lost pose", "a missing colour, depth or pose file")
        return [found[f"frames skipped for {cause}"] for cause in skipped]

    folder = filmed / "scans" / ROOM
    poses = sorted((folder / "pose").iterdir())
    lost = next(path for path in poses if "inf" in path.read_text())
    assert counts() == [2, 0]
    shutil.copyfile(next(path for path in poses if path != lost), lost)
    assert counts() == [1, 0]
    for kind, number in (("color", 0), ("depth", 1), ("pose", 2)):
        next((folder / kind).glob(f"{poses[number].stem}.*")).unlink()
    assert counts() == [1, 3]


@pytest.mark.parametrize(
    ("name", "write"), [("scanrefer", write_raw), ("visual-genome", write_genome)]
)
def test_a_root_may_be_a_link_at_home_and_nothing_is_written_there(
    tmp_path, monkeypatch, name, write
):
    def state():
        return {path: path.stat().st_ctime_ns for path in (root, *root.rglob("*"))}

    root = write(tmp_path / "disk")
    (tmp_path / "mes données").symlink_to(root)
    monkeypatch.setenv("HOME", str(tmp_path))
    before = state()
    train = check_dataset(open_named(name, root=type(root)("~/mes données"))[0]).splits[0]
    assert len(train.audit.digests) == train.scenes > 0
    assert state() == before
