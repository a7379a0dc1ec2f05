import gzip
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from scenebench.errors import InputError
from scenebench.metrics.captions.meteor import tables

load = tables.load_tables.__wrapped__  # past the copy that the process keeps


@pytest.fixture
def paraphrases(tmp_path, monkeypatch):
    """A tiny stand-in for pycocoevalcap's tables, indexed in a folder of its own."""
    jar, table = tmp_path / "meteor.jar", tmp_path / "paraphrases.gz"
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr("function/english.words", "a\nthe\n")
        archive.writestr("nonbreaking/english.prefixes", "#note\n\nMr\nNo #NUMERIC_ONLY#\n")
        archive.writestr("synonym/english.synsets", "goose\n1 2\nhot_dog\n3\n")
        archive.writestr("synonym/english.exceptions", "goose\ngeese\n")
    table.write_bytes(gzip.compress("0.5\nnext to\nby\n0.1\nnext to\nprès\n".encode()))
    monkeypatch.setattr(tables, "sources", lambda: (jar, table))
    monkeypatch.setattr(tables, "cache_folder", lambda name: tmp_path)
    return table


def test_callers_that_race_index_the_tables_once_and_say_so(paraphrases, caplog):
    with ThreadPoolExecutor(3) as pool:
        loaded = list(pool.map(lambda _: load(), range(3)))
    assert [message.split(",")[0] for message in caplog.messages] == ["Indexing METEOR's tables"]
    for result in loaded:
        words = [word.decode() for word in result.words]
        assert words == ["", "by", "geese", "goose", "next", "près", "to"]
        assert result.prefixes == {"Mr": False, "No": True}


def test_a_changed_source_is_indexed_again(paraphrases):
    assert len(load().paraphrases) == 2
    paraphrases.write_bytes(gzip.compress(b"0.5\nbig\nlarge\n"))
    assert len(load().paraphrases) == 1


def test_a_build_that_fails_leaves_no_index(paraphrases):
    paraphrases.write_bytes(paraphrases.read_bytes()[:-12])
    with pytest.raises(InputError, match="Reinstall pycocoevalcap"):
        load()
    assert list(paraphrases.parent.glob("*.index")) == []


@pytest.mark.parametrize("kept", [0, 10, -64])
def test_a_truncated_index_is_built_again(paraphrases, kept):
    expected = load().paraphrases.tolist()
    [index] = paraphrases.parent.glob("*.index")
    index.write_bytes(index.read_bytes()[:kept])
    assert load().paraphrases.tolist() == expected


def test_an_index_with_a_wrong_bit_is_built_again(paraphrases):
    load()
    [index] = paraphrases.parent.glob("*.index")
    whole = index.read_bytes()
    for at in np.linspace(0, len(whole) - 1, 12, dtype=int):
        index.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        load()
        assert index.read_bytes() == whole


def test_missing_tables_name_the_package_to_install(monkeypatch):
    monkeypatch.setattr(tables.importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install pycocoevalcap"):
        load()
