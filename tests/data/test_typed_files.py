"""Files as people save them give the clean file's result, or a message that names the cause."""

import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.errors import InputError
from tests.data.typed_files import SAMPLES, read

TABLES = ("nr3d.csv", "labels.tsv", "scenes.csv")
SAVED = {
    "mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text + "\n \n\r\n",
    "no last line end": str.rstrip,
}


def assert_same(tmp_path, name, content):
    expected = read(tmp_path / "clean", name, SAMPLES[name].text)
    np.testing.assert_equal(read(tmp_path / "Mes données [2]", name, content), expected)


@pytest.mark.parametrize("name", SAMPLES)
def test_marks_line_ends_and_odd_folders_change_nothing(tmp_path, name):
    for save in SAVED.values():
        assert_same(tmp_path, name, save(SAMPLES[name].text))


@pytest.mark.parametrize("name", TABLES)
def test_a_table_may_have_any_separator_title_case_and_order_of_columns(tmp_path, name):
    text = io.StringIO(SAMPLES[name].text)
    header, *rows = csv.reader(text, delimiter="\t" if name.endswith("tsv") else ",")
    header = [cell.replace("_", " ").title() for cell in header]
    for delimiter in ",;\t|":
        for above in ("", f"sep={delimiter}\n", 'Exported 3 May, 14:00; the "final\n\n'):
            out = io.StringIO()
            table = csv.writer(out, delimiter=delimiter, quoting=csv.QUOTE_ALL)
            table.writerows([[*header[::-1], "note"], *([*row[::-1], "x"] for row in rows)])
            assert_same(tmp_path, name, above + out.getvalue())


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("config.yaml", "0.0001", "1e-4"),
        ("config.yaml", "0.0001", ".1E-3"),
        ("ScanRefer.json", "scene0001", "SCENE0001"),
        ("ScanRefer.json", "office_chair", "Office Chair"),
        ("ScanRefer.json", '"7"', "7.0"),
        ("nr3d.csv", "scene0001", "Scene0001"),
        ("labels.tsv", "office chair\t5", "Office_Chair\t5.0"),
        ("scannetv2_val.txt", "\n", ", "),
        ("scannetv2_val.txt", "scene0001_00", '"SCENE0001_00";'),
        ("region_descriptions.json", '"region_id": 1', '"region_id": 1.0, "note": "x"'),
        ("densecap_splits.json", '"val"', '"note": "x", "Val"'),
        ("densecap_splits.json", "3", '"3.JPG"'),
        ("TestImages.txt", "/", "\\"),
        ("scenes.json", '"label"', '"Label"'),
        ("scans.json", '"score"', '"note": "x", "Score"'),
        ("images.json", '"caption"', '"note": "x", "CAPTION"'),
        ("densecap.json", '"results"', '"note": {"by": "me"}, "results"'),
        ("glove.txt", " ", "\t"),
    ],
)
def test_another_spelling_changes_nothing(tmp_path, name, old, new):
    assert old in SAMPLES[name].text
    assert_same(tmp_path, name, SAMPLES[name].text.replace(old, new))


@pytest.mark.parametrize("value", ["010", "1:30", "2024-05-01"])
def test_a_config_has_no_octals_hours_or_dates(tmp_path, value):
    assert read(tmp_path, "config.yaml", f"key: {value}") == {"key": value}


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("config.yaml", "b:", "train:", "line 6: 'train' is given twice"),
        ("config.yaml", "  root", "\troot", "Indent with spaces"),
        ("config.yaml", "extends: ", "extends:\xa0", "no-break spaces"),
        ("config.yaml", "demo", "!!bool demo", "not valid YAML"),
        ("labels.tsv", "floor", "Office Chair", "row 3: 'office chair' has another nyu40id"),
        ("scannetv2_val.txt", "scene0002", "#scene0002", "line 2: '#scene0002_00' is no scan id"),
        ("scene0001_00.txt", "axisAlignment", "other", "no axisAlignment"),
        ("densecap_splits.json", '"test"', '"val"', "'val' appears twice"),
        ("densecap_splits.json", '"test"', '"Val"', "'val' appears twice"),
        ("scenes.json", '"id": 2', '"id": 2, "label": "park"', "'label' appears twice"),
        ("scans.json", '"score"', '"Score": 1, "score"', "index 0: 'score' appears twice"),
        ("images.json", '"1"', '"note": 3, "1"', "image 'note': expected a list"),
        ("glove.txt", " ", ",", "line 1 is not a word followed by numbers"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_cause(tmp_path, name, old, new, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path, name, SAMPLES[name].text.replace(old, new))


# Bytes that mean something to one of the parsers.
PIECES = [
    *(bytes([byte]) for byte in b"\"'[]{},:;\t\r\n\\ -.0e#&*!=/\0\xff"),
    *(b"null", b"true", b"NaN", b"1e999", b"[]", b"{}", b'""', b"\\ud800", b"!!int ", b"<<: "),
    b"9" * 5000,
    "²٣".encode(),
]
VALUES = [None, True, -1, 0.5, 1e300, 10**30, float("nan"), "", "x", "\ud800", [], [[]], [1], {}]


def damaged(data, text):
    content = text.encode()
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(content)))
        cut = data.draw(st.sampled_from([0, 1, 1, 3, 8, len(content)]))
        content = content[:at] + data.draw(st.sampled_from([b"", *PIECES])) + content[at + cut :]
    return content


def retyped(data, value):
    """JSON that is valid, with one value replaced by another kind."""
    if isinstance(value, list | dict) and value and data.draw(st.integers(0, 5)):
        key = data.draw(
            st.sampled_from(list(value) if isinstance(value, dict) else range(len(value)))
        )
        value[key] = retyped(data, value[key])
        return value
    return data.draw(st.sampled_from(VALUES))


@pytest.mark.parametrize("name", SAMPLES)
@given(data=st.data())
def test_any_damage_gives_a_result_or_a_message_that_names_the_file(tmp_path_factory, name, data):
    text, folder = SAMPLES[name].text, tmp_path_factory.getbasetemp() / "damaged"
    whole = name.endswith(".json") and data.draw(st.booleans())
    content = json.dumps(retyped(data, json.loads(text))) if whole else damaged(data, text)
    message = str(folder / name)
    try:
        read(folder, name, content)
    except InputError as error:
        message = str(error)
    assert message.startswith(str(folder / name))
