import os
import pickle

import numpy as np
import pytest

from scenebench.data import glove
from scenebench.data.glove import read_glove
from scenebench.errors import InputError

VECTORS = {"1": [0.5, -1.0, 2.0], "café": [3.0, 0.25, -4.0], ". . .": [7.0, 8.0, 9.0]}
TEXT = "1 0.5 -1 2\ncafé 3 0.25 -4e0\n. . . 7 8 9\nother 0 0 0\n"


def read(path, content=None, words=(*VECTORS, "absent", ".", "  ")):
    if content is not None:
        path.write_bytes(content)
    vectors = read_glove(path, words)
    assert all(vector.dtype == np.float32 for vector in vectors.values())
    return {word: vector.tolist() for word, vector in vectors.items()}


@pytest.mark.parametrize(
    "text", [TEXT, "4 3\n" + TEXT, "\ufeff" + TEXT.replace("\n", " \r\n") + "\r\n", TEXT.strip()]
)
def test_the_text_format_is_read_however_it_was_saved(tmp_path, text):
    assert read(tmp_path / "glove.txt", text.encode()) == VECTORS


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize(
    "form", [list, np.array, lambda v: np.array(v, ">f4"), lambda v: list(np.float32(v))]
)
def test_pickles_of_every_protocol_are_read(tmp_path, protocol, form):
    table = {word: form(vector) for word, vector in VECTORS.items()}
    assert read(tmp_path / "glove.p", pickle.dumps(table, protocol)) == VECTORS


def test_a_python_2_pickle_is_read(tmp_path):
    content = (
        b"\x80\x02}U\x05caf\xc3\xa9cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\n"
        b"K\x00\x85U\x01b\x87R(K\x01K\x03\x85cnumpy\ndtype\nU\x02f8K\x00K\x01\x87R"
        b"(K\x03U\x01<NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89U\x18"
        + np.array(VECTORS["café"], "<f8").tobytes()
        + b"tbs."
    )
    assert read(tmp_path / "glove.p", content) == {"café": VECTORS["café"]}


def test_a_pickle_runs_nothing(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(InputError, match="mkdir, which is refused"):
        read(tmp_path / "glove.p", pickle.dumps({"1": MakesFolder()}))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("glove.txt", TEXT[:-3].encode(), "line 4 is not a word followed by 3 numbers"),
        ("glove.txt", TEXT.replace("0.25", "x").encode(), "line 2"),
        ("glove.txt", TEXT.replace("0.25", "nan").encode(), "'café' is not finite"),
        ("glove.txt", f"5 3\n{TEXT}".encode(), "4 words where the header says 5"),
        ("glove.txt", b"", "line 1"),
        ("glove.txt", None, "cannot be read"),
        ("glove.p", pickle.dumps(VECTORS)[:-9], "truncated"),
        ("glove.p", b"\x80\x02]r\xff\xff\xff\x0f.", "no dict"),  # a memo's index of 2**28
        ("glove.p", pickle.dumps({"1": [1e300]}), "not finite"),
        ("glove.p", pickle.dumps([1.0]), "no dict"),
        ("glove.p", pickle.dumps({"1": np.array([None])}), "not of floats"),
        ("glove.p", pickle.dumps({"1": [1.0], "café": [1.0, 2.0]}), "not as long"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path / name, content)


def test_the_subset_is_cached_until_the_file_or_the_words_change(tmp_path, monkeypatch):
    path = tmp_path / "glove.txt"
    assert read(path, b"1 5 5 5") == {"1": [5, 5, 5]}
    assert read(path, TEXT.encode()) == VECTORS
    assert read(path, words=["absent"]) == {}
    monkeypatch.delattr(glove, "_read_text")
    assert read(path) == VECTORS
    assert read(path, words=["absent"]) == {}
