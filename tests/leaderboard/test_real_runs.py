"""What the board works out for itself agrees with the commands, on real runs."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.config import reopen, resolve
from scenebench.metrics import write_predictions
from scenebench.metrics.images.matching import box_iou
from scenebench.metrics.images.protocols import IMAGE_PROTOCOLS
from scenebench.metrics.images.wording import Wording
from scenebench.paths import READ_ONLY
from scenebench.records import Predictions
from scenebench.runs.compare import compare
from scenebench.runs.reproduce import command, config_file
from scenebench.store import open_store
from scenebench.store.surveying import Surveyor
from scenebench_leaderboard.evidence import Evidence, is_tie
from scenebench_leaderboard.examples import sources
from scenebench_leaderboard.examples.findings import findings
from scenebench_leaderboard.examples.scores import scene_scores
from scenebench_leaderboard.examples.sheet import document
from scenebench_leaderboard.examples.sources import gather, saved_scene
from scenebench_leaderboard.shelf import Kept
from tests.cli.conftest import platform  # noqa: F401


@pytest.fixture
def store(real):
    with open_store() as opened:
        yield Surveyor(opened)


@pytest.mark.parametrize(
    ("first", "second", "protocol"),
    [
        ("depth/slgc.layers=1", "depth/slgc.layers=2", "vote2cap"),
        ("depth/slgc.layers=1", "copied", "benchmark"),
        ("captioner", "pooled/pooling=voting", "standard"),
        ("captioner", "pooled/pooling=voting", "densecap"),
    ],
)
def test_the_differences_are_those_of_compare(store, first, second, protocol):
    expected = compare(first, second, protocol=protocol)
    a, b = expected.first.runs, expected.second.runs
    for each in expected.differences:
        found = Evidence([*a, *b], protocol, each.name).gather(store).difference(a, b)
        assert vars(found) == pytest.approx(vars(each))
        assert is_tie(found) == (each.p_value >= 0.05)
    assert Evidence(a, protocol, "madgap").gather(store).difference(a, a) is None


def test_one_run_gets_its_stored_interval(store):
    run = store.find("copied")
    stored = next(score for score in run.scores["vote2cap"] if score.name == "cider@0.5")
    found = Evidence([run], "vote2cap", stored.name).gather(store).interval([run])
    assert vars(found) == pytest.approx(vars(stored))


@pytest.mark.parametrize("protocol", IMAGE_PROTOCOLS, ids=lambda protocol: protocol.name)
def test_an_image_shows_each_score_beside_its_own_caption_and_region(store, protocol):
    run = store.find("captioner")
    result = next(each for each in store.results(run.id) if each.protocol == protocol.name)
    checked = 0
    for scene in scene_scores(result)[1]:
        material = gather(run, store.details(run.id).spec, scene)
        for each in findings(result, scene, material):
            annotated = np.array([each.annotated])
            assert box_iou(annotated, material.annotations.boxes).max() > 0.9
            if not each.missed:
                (meteor,) = Wording(protocol, [each.caption], [each.references], None).meteor()
                assert each.scores["meteor"] == f"{100 * meteor:.1f}"
                (iou,) = box_iou(annotated, np.array([material.regions[each.row]["box"]]))[0]
                sign, bound = each.scores["IoU"].split()
                assert iou > float(bound) - 0.03 if sign == "≥" else iou < float(bound) + 0.03
                checked += 1
    assert checked > 5


@pytest.mark.parametrize("name", ["edges", "captioner"])
def test_boxes_and_text_remain_without_the_data_set(store, name):
    run = store.find(name)
    spec, result = store.details(run.id).spec, store.results(run.id)[0]
    scene = next(reversed(scene_scores(result)[1]))
    for change, cause in (({"root": "/absent"}, "/absent"), ({"seed": 5}, "have changed")):
        dataset = spec["config"]["dataset"] | change
        material = gather(run, {"config": {"dataset": dataset}}, scene)
        assert cause in material.notes[0]
        listed = findings(result, scene, material)
        assert any(each.caption is not None and each.row is not None for each in listed)
        assert all(each.annotated is None for each in listed)
        assert "<li" in document(material, listed, scan=name == "edges")

    (run.folder / "predictions.json").unlink()
    material = gather(run, spec, scene)
    assert "predictions are not on this machine" in material.notes[0]
    assert all(each.annotated and each.references for each in findings(result, scene, material))


@pytest.mark.parametrize("name", ["edges", "captioner"])
def test_an_example_reads_the_cache_and_never_fills_it(store, name, tmp_path, monkeypatch):
    run = store.find(name)
    spec, result = store.details(run.id).spec, store.results(run.id)[0]
    scene = next(iter(scene_scores(result)[1]))
    monkeypatch.setenv(READ_ONLY, "1")
    monkeypatch.setattr(sources, "_SPLITS", Kept(0))
    assert gather(run, spec, scene).notes == []
    monkeypatch.setenv("SCENEBENCH_CACHE", str(cache := tmp_path / "empty"))
    material = gather(run, spec, scene)
    assert "which the board only reads" in material.notes[0]
    assert material.regions
    assert not cache.exists()


@given(st.dictionaries(st.text('1"],:{é', max_size=3), st.text('1"],:}\\', max_size=9), max_size=5))
def test_one_scene_is_read_as_the_whole_file_has_it(tmp_path_factory, captions):
    path = tmp_path_factory.getbasetemp() / "scenes.json"
    scenes = {
        scene: Predictions(np.ones((rows, 4)), np.ones(rows), (caption,) * rows)
        for scene, caption in captions.items()
        for rows in [
            1500 if len(caption) == 5 else len(caption)
        ]  # some have more than one window's worth
    }
    write_predictions(path, scenes)
    whole = json.loads(path.read_text())
    assert {scene: saved_scene(path, scene) for scene in whole} == whole
    assert saved_scene(path, "absent") == []


@pytest.mark.parametrize("name", ["edges", "pooled/pooling=voting"])
def test_the_command_and_its_file_give_the_same_config(store, tmp_path, name):
    run = store.find(name)
    spec = store.details(run.id).spec
    file, text = config_file(run, spec)
    (tmp_path / file).write_text(text)
    _, _, method, named, *flags = shlex.split(command(run, spec))
    frozen = [flags[i + 1] for i, flag in enumerate(flags) if flag == "--freeze"]
    parent = run.parent and store.details(flags[flags.index("--from") + 1]).spec
    again = resolve(method, str(tmp_path / named), (), frozen, parent=parent).to_json()
    assert (again["config"], again["frozen"]) == (spec["config"], spec["frozen"])


def test_the_command_of_an_evaluation_spells_out_its_changes(store):
    parent = store.find("edges")
    before = store.details(parent.id).spec
    after = reopen(before, ["dataset.root=/a b", "search.max_words=5"]).to_json()
    run = replace(parent, origin="evaluated", parent=parent.id)
    words = shlex.split(command(run, after, before))
    assert words[:3] == ["platform", "evaluate", parent.id]
    assert words[4::2] == ["dataset.root=/a b", "search.max_words=5"]
    assert reopen(before, shlex.split(command(run, after))[4::2]).to_json() == after


def test_the_command_of_a_scored_file_gives_its_scores(store, platform):  # noqa: F811
    run = store.find("copied")
    status, out, _ = platform(*shlex.split(command(run, store.details(run.id).spec))[1:], "--json")
    again = store.find(json.loads(out)["run"])
    assert (status, again.scores, again.setting) == (0, run.scores, run.setting)
