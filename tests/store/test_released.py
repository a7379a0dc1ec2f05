"""What each release stored still opens, whole. `keep_release.py` writes those stores."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import scenebench
from scenebench.errors import InputError
from scenebench.metrics import read_predictions
from scenebench.store import open_store, tables
from tests.cli.conftest import platform  # noqa: F401
from tests.store.keep_release import FOLDER


@pytest.fixture(params=sorted(FOLDER.iterdir()), ids=lambda path: path.name)
def released(request, home):
    shutil.unpack_archive(request.param, home, filter="data")
    return [json.loads(line) for line in (home / "shown.jsonl").read_text().splitlines()]


def within(now, then):
    """What `now` says of all that `then` had. A later release may say more."""
    if isinstance(then, dict):
        return {key: within(now[key], value) for key, value in then.items() if key != "folder"}
    if isinstance(then, list):
        return [within(*pair) for pair in zip(now, then, strict=True)]
    return now


def dump(file):
    with closing(sqlite3.connect(file)) as connection:
        return list(connection.iterdump())


def test_this_release_has_left_its_store():
    assert (FOLDER / f"schema-{tables.REVISION}.tar.xz").is_file()


def test_every_run_shows_as_it_did(released, platform):  # noqa: F811
    assert len(released) == 3
    for then in released:
        now = json.loads(platform("show", then["run"], "--json")[1])
        assert within(now, then) == within(then, then)


def test_checkpoints_give_the_stored_predictions_and_scores(released):
    with open_store() as store:
        runs = store.runs()
    captions = []
    for old in runs:
        new = scenebench.evaluate(old.id, in_process=True)
        assert new.evaluation_fingerprint == old.evaluation_fingerprint
        for protocol, scores in old.scores.items():
            now = {score.name: score.value for score in new.scores[protocol]}
            assert [now[s.name] for s in scores] == pytest.approx([s.value for s in scores])
        if old.task == "scan-captioning":
            then, now = (read_predictions(run.folder / "predictions.json") for run in (old, new))
            for scene, regions in then.items():
                assert now[scene].captions == regions.captions
                np.testing.assert_allclose(now[scene].boxes, regions.boxes, atol=1e-4)
                captions += regions.captions
    assert any(captions)


@pytest.fixture
def outdated(home):
    """The first release's store, under a release that has a newer schema."""
    shutil.unpack_archive(FOLDER / "schema-1.tar.xz", home, filter="data")
    return home / "store.sqlite"


def test_a_file_is_backed_up_before_it_is_migrated(outdated):
    outdated.chmod(0o600)
    before = dump(outdated)
    with open_store() as store:
        assert store.count() == 3
    backup = outdated.with_name("store.schema-1.sqlite")
    assert dump(backup) == before
    assert backup.stat().st_mode == outdated.stat().st_mode


def test_without_a_backup_nothing_is_migrated(outdated):
    Path(outdated.with_name("store.schema-1.sqlite"), "in the way").mkdir(parents=True)
    before = outdated.read_bytes()
    with pytest.raises(InputError, match="Nothing was changed"), open_store():
        pass
    assert outdated.read_bytes() == before


def test_a_new_store_needs_no_backup(home):
    with open_store():
        assert list(home.glob("*.sqlite")) == [home / "store.sqlite"]
