import ast
import csv

import pytest

from scenebench.errors import InputError
from scenebench.records import Description
from tests.data.folders import BOXES, SCAN, dataset, write_arrays

HEADER = "assignmentid,scan_id,target_id,instance_type,utterance,tokens,correct_guess\n"
ROW = f'1,{SCAN},7,office chair,"Red, by Bo\'s","[\'red\', ""bo\'s""]",False\n'
EXPECTED = (Description(0, "office_chair", "red, by bo's", ("red", "bo's")),)


def read(root, split="val"):
    return dataset("nr3d", root=root).annotations(split)


def test_one_file_is_split_by_scannets_lists(root):
    write_arrays(root, "scene0002_00", aligned_bbox=BOXES)
    (root / "nr3d.csv").write_text(HEADER + ROW + ROW.replace(SCAN, "scene0002_00"))
    (root / "meta_data").mkdir()
    (root / "meta_data/scannetv2_val.txt").write_text(f"{SCAN}\r\nscene0003_00\r\n", "utf-8-sig")
    assert {scan: scene.descriptions for scan, scene in read(root).items()} == {SCAN: EXPECTED}
    with pytest.raises(InputError, match=r"scannetv2_train.txt: no such file"):
        read(root, "train")
    (root / "scannetv2_train.txt").write_text("scene0002_00")
    assert list(read(root, "train")) == ["scene0002_00"]


def test_a_spreadsheets_copy_reads_the_same(root):
    text = f",{HEADER.title()},{ROW.replace(',7,', ',7.0,')},,,,,,,\n\n".replace("\n", "\r\n")
    (root / "nr3d_test.csv").write_text(text, encoding="utf-8-sig")
    assert read(root)[SCAN].descriptions == EXPECTED


@pytest.mark.parametrize("delimiter", ";\t")
def test_another_delimiter_reads_the_same(root, delimiter):
    with (root / "nr3d_test.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=delimiter).writerows(csv.reader([HEADER, ROW]))
    assert read(root)[SCAN].descriptions == EXPECTED


def test_real_tokens_are_what_python_reads(real_data):
    with (real_data / "nr3d/nr3d_test.csv").open(encoding="utf-8") as file:
        expected = [
            (row["scan_id"], row["target_id"], tuple(ast.literal_eval(row["tokens"])))
            for row in csv.DictReader(file)
        ]
    scenes = read(real_data / "nr3d")
    found = [
        (i, s.region_ids[d.region], d.tokens) for i, s in scenes.items() for d in s.descriptions
    ]
    assert sorted(found) == sorted(expected)
    assert (len(found), len(scenes)) == (7485, 130)
    assert not dataset("nr3d", root=real_data / "nr3d").is_official("val", scenes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER.replace("tokens", "words") + ROW, "lacks or repeats the column tokens"),
        ("Nr3D\n" + ROW, "the header lacks"),
        ("Nr3D\n\n" + HEADER + ROW + ROW, "row 5: a duplicate of number 4"),
        (HEADER + ROW[:-12], "truncated"),
        (HEADER + ROW[:-7], "row 2: 6 fields under 7 columns"),
        (HEADER + ROW + ROW, "row 3: a duplicate of number 2"),
        (HEADER + f"1,{SCAN},7,chair,red,red chair,True", "row 2: tokens is 'red chair'"),
        (HEADER + ROW.replace(",7,", ",8,"), "row 2: object 8 of scene0001_00 has no box"),
    ],
)
def test_a_bad_table_is_named(root, text, message):
    (root / "nr3d_test.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read(root)
