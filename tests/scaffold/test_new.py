import json
import runpy

import pytest

import scenebench
from scenebench.errors import InputError
from scenebench.registry import KINDS, STAGE_KINDS
from scenebench.scaffold import new_plugin
from scenebench.store import open_store
from tests.scaffold.sizes import small


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_passes_its_own_test_and_runs_untouched(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    *_, path, preset = new_plugin(kind, "my-try", tmp_path)[-1].split()
    code = (tmp_path / "my-try/my_try/__init__.py").read_text()
    assert kind not in STAGE_KINDS or len(code.splitlines()) < 40
    runpy.run_path("my-try/tests/test_my_try.py")["test_it_keeps_the_contract"]()

    (run,) = scenebench.submit(path, preset, overrides=small(kind, preset), in_process=True)
    with open_store() as store:
        details, results = store.details(run.id), store.results(run.id)
    assert '"my-try"' in json.dumps(details.spec["config"])
    assert kind != "metric" or "my-try" in [score.name for score in results[0].scores]
    assert not [note for result in results for note in result.notes if "my-try" in note]


@pytest.mark.parametrize(
    ("kind", "name", "message"),
    [
        ("encoder", "mine", "Did you mean"),
        ("decoder", "../mine", "cannot name a plugin"),
        ("decoder", "Mine", "cannot name a plugin"),
        ("decoder", "slgc", "a relation-encoder of scenebench"),
        ("decoder", "train", "a key of configs"),
        ("decoder", "torch", "a Python module"),
        ("decoder", "class", "keyword"),
        ("decoder", "pillow", "an installed package"),
        ("decoder", "folder", "nothing is overwritten"),
        ("decoder", "file", "nothing is overwritten"),
        ("decoder", "link", "nothing is overwritten"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, kind, name, message):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").write_text("mine")
    (tmp_path / "link").symlink_to("nowhere")
    with pytest.raises(InputError, match=message):
        new_plugin(kind, name, tmp_path)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "folder", "link"]
    assert (tmp_path / "file").read_text() == "mine"
