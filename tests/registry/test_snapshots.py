"""Plugins given by their paths."""

import json
import os
import pickle
import shutil
import subprocess
import sys

import pytest

import scenebench
from scenebench.config import reopen, resolve
from scenebench.errors import InputError
from scenebench.registry import select
from scenebench.runs.card import CARD, find_card
from scenebench.runs.trained import load_trained
from tests.registry.installing import installed

ENCODER = """
from dataclasses import dataclass
from torch import nn
from scenebench.api import Component, Context, RelationEncoder, hookimpl

@dataclass(frozen=True)
class Options:
    width: int = {width}

class Mine(RelationEncoder):
    def __init__(self, options, setup):
        super().__init__()
        self.width = options.width
        self.project = nn.Linear(setup.context_width, options.width)

    def forward(self, batch, regions, targets, context):
        return Context(context.features, self.project(context.items), context.mask), {{}}

@hookimpl
def scenebench_relation_encoders():
    return [Component(name, Options, Mine) for name in {names}]
"""
TINY = ["train.steps=1", "dataset.train_scenes=4", "dataset.val_scenes=2", "search.max_words=2"]


def encoder(width=8, names=("mine",)):
    return ENCODER.format(width=width, names=names)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def project(folder, source):
    points = '[project.entry-points.scenebench]\nx = "my_pack"'
    write(folder / "pyproject.toml", f'[project]\nname = "my-pack"\nversion = "3"\n{points}')
    write(folder / "src/my_pack/__init__.py", "from my_pack.inner import *")
    write(folder / "src/my_pack/inner.py", source)
    return folder


def width(spec):
    return next(stage.options.width for stage in spec.stages if stage.name == "mine")


def test_a_spec_arrives_elsewhere_with_the_code_as_it_was(tmp_path):
    folder = project(tmp_path / "plugin", encoder(width=5))
    write(folder / "src/my_pack/.env", "PASSWORD=1")
    first = resolve(str(folder), "demo")
    write(folder / "src/my_pack/inner.py", encoder(width=6))
    assert width(resolve(str(folder), "demo")) == 6
    shutil.rmtree(folder)
    read = "import pickle, sys; print(type(pickle.load(sys.stdin.buffer).stages[1].options)())"
    node = tmp_path / "node"
    arrived = subprocess.run(
        [sys.executable, "-c", read],
        input=pickle.dumps(first),
        env=os.environ | {"SCENEBENCH_HOME": str(node)},
        capture_output=True,
    )
    assert arrived.stdout.strip() == b"Options(width=5)", arrived.stderr
    assert list(node.rglob("inner.py"))
    assert not list(node.rglob(".env"))


def test_a_run_is_evaluated_continued_and_loaded_after_its_file_is_gone(
    tmp_path, home, monkeypatch
):
    file = write(tmp_path / "my-encoder.py", encoder())
    (run,) = scenebench.submit(file, "demo", overrides=TINY, in_process=True)
    assert run.method == "more (mine)"
    file.unlink()
    select("more")
    shutil.rmtree(home / "plugins")  # the store's record is enough

    assert scenebench.evaluate(run.id, in_process=True).scores == run.scores
    card = find_card(run.id)
    assert "mine" in load_trained(card).pipeline.stages
    again = resolve("more", "demo", freeze=["captioner"], parent=card.spec)
    assert (width(again), len(again.snapshots)) == (8, 1)
    assert resolve("more", "demo", parent=card.spec).snapshots == ()
    assert "mine" in load_trained(find_card(str(run.folder))).pipeline.stages

    # On another machine the folder runs no code, even if someone has put some into its record.
    record = json.loads((run.folder / CARD).read_text())
    assert "code" not in record["spec"]
    card_file = write(run.folder / CARD, json.dumps(record | {"spec": card.spec}))
    monkeypatch.setenv("SCENEBENCH_HOME", str(tmp_path / "elsewhere"))
    with pytest.raises(InputError, match="Install that plugin"):
        load_trained(find_card(str(card_file.parent)))


def test_what_is_named_now_replaces_other_copies_of_itself(tmp_path):
    file = write(tmp_path / "draft/my_encoder.py", encoder(width=5))
    with installed(tmp_path, my_encoder=encoder(width=6)):
        stored = resolve(str(file), "demo").to_json()
        assert width(reopen(stored)) == 5
        assert width(resolve("mine", "demo")) == 6
        assert resolve("mine", "demo", parent=stored).snapshots == ()
        write(file, encoder(width=7))
        (snapshot,) = resolve(str(file), "demo", parent=stored).snapshots
        assert snapshot.digest not in stored["snapshots"]


def test_an_edit_is_never_answered_by_an_earlier_run(tmp_path):
    file = write(tmp_path / "pack/__init__.py", "from .inner import *")
    inner = write(tmp_path / "pack/inner.py", encoder())

    def submit():
        overrides = [*TINY, "detector=gt-boxes", "dataset.points=0"]
        return scenebench.submit(file, "demo", overrides=overrides, in_process=True)[0].id

    first = submit()
    assert submit() == first
    times = inner.stat()
    write(inner, encoder().replace("(context.items)", "(-context.items)"))
    os.utime(inner, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert submit() != first


@pytest.mark.parametrize(
    ("plugin", "neighbor", "remedy"),
    [
        ("mine.py", "helper.py", "Put both in one package"),
        ("mine.py", "helper/layers.py", "Put both in one package"),
        ("pack/__init__.py", "helper.py", "Put both in one package"),
        ("pack/__init__.py", "pack/helper.py", "Import it relatively"),
    ],
)
def test_an_import_of_what_is_not_copied_is_refused(
    tmp_path, monkeypatch, plugin, neighbor, remedy
):
    monkeypatch.syspath_prepend(tmp_path)  # as under a script, where the import would work
    write(tmp_path / neighbor, "")
    with pytest.raises(InputError, match=remedy):
        select(str(write(tmp_path / plugin, "import helper\n" + encoder())))


def test_a_neighbor_with_a_librarys_name_is_not_taken_for_it(tmp_path):
    for neighbor in ("dataclasses.py", "torch/notes.py", "scenebench/notes.py"):
        write(tmp_path / neighbor, "")
    assert select(str(write(tmp_path / "mine.py", encoder())))


def test_an_option_under_the_files_name_is_pointed_to_the_stage(tmp_path):
    with pytest.raises(InputError, match=r"mine\.width"):
        resolve(str(write(tmp_path / "ev.py", encoder())), "demo", ["ev.width=3"])


def test_a_config_lists_further_paths_and_a_colon_chooses(tmp_path):
    file = write(tmp_path / "two.py", encoder(names=("mine", "yours")))
    config = write(tmp_path / "c.yaml", "extends: demo\nplugins: [two.py]")
    assert resolve("yours", str(config)).method == "more (yours)"
    assert resolve(f"{file}:yours", "demo").method == "more (yours)"
    assert [entry.name for entry in select(str(file))] == ["mine", "yours"]


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("a.py", encoder(names=("a", "b")), r"offers a, b. Choose one, as in .*a.py:a"),
        ("a.py", encoder(names=("slgc",)), "'slgc' is built into scenebench"),
        ("a.py", encoder(names=("more",)), "'more' is built into scenebench"),
        ("a.py", "\nimport missing", r"did not load. ModuleNotFoundError.* at a.py line 2"),
        ("a.py", "def f(:", r"SyntaxError.*a.py, line 1"),
        ("a.py", "", "offers nothing"),
        ("a.py", "#" * 1_000_001, "over 1 MB"),
        ("a.txt", "", "is no plugin"),
        ("random.py", encoder(), "would hide another"),
        ("timm.py", encoder(), "would hide another"),
        ("scenebench_more.py", encoder(), "would hide another"),
        ("p/pyproject.toml", "[project]", "names no plugin"),
        ("p/pyproject.toml", "[project", "TOML"),
        ("p/pyproject.toml", "project.entry-points.scenebench.a = 'b'", "neither beside"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_path_gets_one_message(tmp_path, name, source, message):
    write(tmp_path / name, source)
    with pytest.raises(InputError, match=message):
        resolve(str(tmp_path / name.partition("/")[0]), "demo")
    assert resolve("more", "demo").method == "more"
