import json
import struct
import zipfile
from dataclasses import asdict
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.errors import InputError
from scenebench.metrics import read_predictions, write_predictions, write_submission
from scenebench.records import Predictions
from tests.metrics.scenes import predicted, write_json

REGION = {"box": [0, 1, 2, 3, 4, 5], "score": 0.5, "caption": "a chair"}
TEXT = json.dumps({"s": [REGION]})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "predictions.json"


def read_one(path, **changes):
    return read_predictions(write_json(path, {"s": [REGION | changes]}))["s"]


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_saved_predictions_come_back_whole_and_save_to_the_same_bytes(path):
    rng = np.random.default_rng(0)
    low = rng.normal(size=(6, 3))
    scene = Predictions(
        boxes=np.hstack([low, low + rng.random((6, 3))]),
        scores=rng.random(6),
        captions=("a chair .", None, "", "sos signs", " Café\n🪑 eos", "eos"),
        class_probabilities=rng.random((6, 18)),
        positions=rng.normal(size=(6, 3)),
        scene_probabilities=rng.random(4),
        diagnostics={"context": rng.normal(size=(6, 2, 3)), "gap": np.full(6, np.nan)},
    )
    write_predictions(path, {"b": scene, "a": predicted([])})
    first, back = path.read_bytes(), read_predictions(path)
    np.testing.assert_equal(asdict(back["b"]), asdict(scene))
    assert back["a"].boxes.shape == (0, 6)
    write_predictions(path, back)
    assert path.read_bytes() == first


def test_the_stored_format_stays_readable(path):
    path.write_text(
        '{"s":[{"box":[0.0,1.0,2.0,3.0,4.0,5.0],"score":0.25,"caption":null,'
        '"class_probabilities":[0.75,0.25],"position":[1.0,2.0,3.0],"diagnostics":{"d":[7.0]}}]}'
    )
    expected = Predictions(
        np.arange(6.0)[None], [0.25], (None,), [[0.75, 0.25]], [[1, 2, 3]], None, {"d": [[7]]}
    )
    np.testing.assert_equal(asdict(read_predictions(path)["s"]), asdict(expected))


def test_a_submission_has_the_benchmarks_fields_and_corner_order(path):
    write_submission(path, {"s": predicted([(2, 3), (0, 1)], ["a b", None], [0.75, 0.1], [1, 0])})
    top = [[3, 1], [3, 0], [2, 0], [2, 1]]
    assert json.loads(path.read_text())["s"] == [
        {
            "caption": "sos a b eos",
            "box": [[x, y, z] for z in (1, 0) for x, y in top],
            "obj_prob": [0.25, 0.75],
            "sem_prob": [0, 1, 0],
        }
    ]


@given(st.permutations(list(product((0, 3), (1, 4), (2, 5)))))
def test_corners_may_come_in_any_order(tmp_path_factory, corners):
    path = tmp_path_factory.mktemp("corners") / "p.json"
    opposite = [low + low + 3 - x for low, x in enumerate(corners[0])]
    for box in (corners, [*corners[0], *opposite]):
        assert read_one(path, box=box).boxes.tolist() == [REGION["box"]]


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        *((text, "a b") for text in ("sos a b eos", "sos a b", "a b eos", " SOS\na b EOS ")),
        *((text, "") for text in ("sos eos", "sos", "")),
        ("sosa videos", "sosa videos"),
    ],
)
def test_markers_are_taken_off(path, caption, expected):
    assert read_one(path, caption=caption).captions == (expected,)


def test_a_utf8_mark_a_zip_and_extra_fields_change_nothing(path):
    expected = asdict(read_one(path, label="chair"))
    path.write_bytes(b"\xef\xbb\xbf" + TEXT.encode() + b"\r\n\r\n")
    np.testing.assert_equal(asdict(read_predictions(path)["s"]), expected)
    zipped(path, {"out/p.json": TEXT, "__MACOSX/out/._p.json": "\0", "notes.txt": ""})
    np.testing.assert_equal(asdict(read_predictions(path)["s"]), expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"box": [0, 0, 0, 1, 1, float("nan")]}, '"box" is .*nan'),
        ({"box": [0, 0, 0, 1, 1, 1e30]}, '"box" is'),
        ({"box": [0, 0, 0, 1, 1, None]}, '"box" is'),
        ({"box": [0, 0, 1, 1]}, "6 finite numbers"),
        ({"box": [[0, 0, 0], [1, 1]]}, '"box" is'),
        ({"box": {"x": 1}}, '"box" is'),
        ({"box": ...}, '"box" is missing'),
        ({"score": float("inf")}, '"score" is inf'),
        ({"score": ...}, '"score" is missing'),
        ({"caption": ["a", "chair"]}, "Give one string"),
        ({"caption": ...}, '"caption" is missing'),
        ({"caption": "word " * 1001}, "limit of 1,000 words"),
        ({"caption": "!" * 4000}, "3,000 words and marks"),
        ({"caption": "a" * 20_001}, "20,000 characters"),
        ({"caption": "abcdefghijklmnopqr," * 1040}, "20,000 characters"),
        ({"caption": "(" * 2900 + "a" * 5000}, "20,000 characters"),  # PTB spells brackets out
        ({"caption": "cannot)) " * 990}, "3,000 words and marks"),
        ({"sem_prob": [-2.0, 3.0]}, "not logits"),
        ({"sem_prob": [1.0]}, "1 class probabilities"),
    ],
)
def test_a_bad_prediction_is_named_by_scene_and_index(path, changes, message):
    good = REGION | {"sem_prob": [0.5, 0.5]}
    bad = {key: value for key, value in (good | changes).items() if value is not ...}
    with pytest.raises(InputError, match=f"predictions.json, scene 's', index 1: .*{message}"):
        read_predictions(write_json(path, {"s": [good, bad]}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT[:-9].encode(), "line 1, column .*cut short"),
        (json.dumps({"r": [REGION], "s": [REGION] * 3}).encode()[:-9], "scene 's', index 2"),
        (b"", "not valid JSON"),
        (TEXT.encode("utf-16"), "not UTF-8"),
        (b'{"s": [], "t": [], "s": []}', "'s' appears twice.*index 0 and 2"),
        (b"[]", "expected an object"),
        (b'{"s": 3}', "scene 's': expected a list"),
        (b'{"s": [3]}', "index 0: expected an object"),
        (b'{"s":' + b"[" * 200_000, "nested too deeply"),
        (json.dumps({"s": [{}] * 10_001}).encode(), "limit is 10,000"),
        (b"PK\x03\x04 cut", "cannot be unzipped"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_a_message(path, content, message):
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_predictions(path)


def test_centres_and_sizes_are_not_taken_for_corners(path):
    regions = [REGION | {"box": [x, -x, 0.5, 1, 1, 1]} for x in (-4, -3, -2, 2, 3, 4)]
    with pytest.raises(InputError, match="centres and sizes"):
        read_predictions(write_json(path, {"s": regions}))


def test_a_zip_holds_one_document(path):
    with pytest.raises(InputError, match=r"holds 2 \.json files"):
        read_predictions(zipped(path, {"a.json": TEXT, "b.json": TEXT}))


def test_a_zip_bomb_is_refused_even_if_it_lies_about_its_size(path):
    content = bytearray(zipped(path, {"p.json": " " * 20_000_000 + TEXT}).read_bytes())
    with pytest.raises(InputError, match="limit of 100 times"):
        read_predictions(path)
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, 100)
    path.write_bytes(content)
    with pytest.raises(InputError, match="cannot be unzipped"):
        read_predictions(path)


@given(st.data())
def test_damage_to_a_file_gives_a_result_or_a_message(tmp_path_factory, data):
    path = tmp_path_factory.mktemp("damage") / "p"
    whole = data.draw(st.sampled_from([TEXT.encode(), zipped(path, {"p.json": TEXT}).read_bytes()]))
    at = data.draw(st.integers(0, len(whole) - 1))
    path.write_bytes(whole[:at] + data.draw(st.binary(max_size=2)) + whole[at + 1 :])
    try:
        outcome = all(np.isfinite(scene.boxes).all() for scene in read_predictions(path).values())
    except InputError as error:
        outcome = str(error).startswith(str(path))
    assert outcome
