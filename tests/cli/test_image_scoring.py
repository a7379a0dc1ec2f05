import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import scenebench
from scenebench.metrics import write_predictions
from scenebench.records import ProtocolResult, Score
from scenebench.store import open_store
from tests.metrics.images.examples import found, image, write_root
from tests.store.samples import USAGE, new_run

DOG, SKY = (300, 200, 380, 260), (20, 10, 200, 90)
TRUTH = {str(i): image([(DOG, "A brown dog."), (SKY, "blue sky")], (500, 375)) for i in range(1, 7)}


def guesses(caption="a brown dog", **more):
    rows = ((302, 200, 380, 260), 0.9, caption), ((20, 12, 200, 90), 0.8, "blue sky")
    return dict.fromkeys(TRUTH, found(*rows, **more))


@pytest.fixture
def root(tmp_path):
    return write_root(tmp_path / "vg", TRUTH)


@pytest.fixture
def saved(tmp_path):
    def save(predictions):
        write_predictions(tmp_path / "model.json", predictions)
        return tmp_path / "model.json"

    return save


def figures(output):
    return {(m["protocol"], m["name"]): m["value"] for m in json.loads(output)["metrics"]}


def test_densecaps_file_and_its_export_score_alike(platform, root, tmp_path):
    box = [1.44 * 301 + 1, 1.44 * 199 + 1, 1.44 * 78, 1.44 * 60]
    result = {"boxes": [box], "scores": [-1.5], "captions": ["a brown <UNK>"]}
    file, back = tmp_path / "results.json", tmp_path / "back.json"
    file.write_text(json.dumps({"results": [{"img_name": f"{i}.jpg", **result} for i in TRUTH]}))
    _, first, _ = platform("score", "visual-genome", file, "--root", root, "--json")
    assert figures(first)["controlcap", "detection-map"] == pytest.approx(51)
    assert json.loads(first)["task"] == "image-captioning"

    assert platform("export", json.loads(first)["run"], "--predictions", back)[0] == 0
    assert json.loads(back.read_text())["1"][0]["box"] == pytest.approx([302, 200, 380, 260])
    _, second, _ = platform("score", "visual-genome", back, "--root", root, "--json")
    assert figures(second) == figures(first)


def test_boxes_of_another_format_stop_the_command_until_it_is_told(platform, root, saved):
    sized = {i: found(((300, 200, 80, 60), 1, "a brown dog")) for i in TRUTH}
    command = "score", "visual-genome", saved(sized), "--root", root
    status, _, error = platform(*command)
    assert (status, "--box-format" in error, platform("runs")[1]) == (2, True, "")
    status, output, _ = platform(*command, "--box-format", "xywh")
    assert status == 0
    assert "annotated-boxes setting" in output


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (["--nms"], "--nms does not apply"),
        (["--partition", 2], "--partition does not apply"),
        (["--protocol", "standard"], "--scene-labels"),
        (["--protocol", "vote2cap"], "Choose from densecap"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(platform, root, saved, option, message):
    status, _, error = platform("score", "visual-genome", saved(guesses()), "--root", root, *option)
    assert (status, message in error) == (2, True)


def test_an_image_may_be_named_by_its_file_but_only_once(platform, root, saved):
    named = {f"VG_100K\\{i}.jpg": each for i, each in guesses().items()}
    _, output, _ = platform("score", "visual-genome", saved(named), "--root", root, "--json")
    assert figures(output)["densecap", "map"] == pytest.approx(100)
    status, _, error = platform("score", "visual-genome", saved(named | guesses()), "--root", root)
    assert (status, "are one image" in error) == (2, True)


def test_scenes_without_labels_are_not_passed_over_in_silence(platform, root, saved):
    alone = saved(dict.fromkeys(TRUTH, found(scene_probabilities=[1, 0])))
    status, _, error = platform("score", "visual-genome", alone, "--root", root)
    assert (status, "Add --scene-labels" in error) == (2, True)
    both = saved(guesses(scene_probabilities=[1, 0]))
    assert "scenes are not scored" in platform("score", "visual-genome", both, "--root", root)[1]


def test_a_file_that_gives_no_score_is_refused_and_not_stored(platform, saved, tmp_path):
    for name in ("TrainImages.txt", "TestImages.txt"):
        (tmp_path / name).write_text("bar/1.jpg\npool/1.jpg")
    file = saved({"bar/1.jpg": found((DOG, 1, "a dog"))})
    status, _, error = platform("score", "mit67", file, "--root", tmp_path)
    assert (status, platform("runs")[1]) == (2, "")
    assert "no image has scene probabilities" in error


def test_compare_pairs_two_files_under_an_image_protocol(platform, root, saved):
    for name, caption in (("wrong", "two zebras"), ("right", "a brown dog")):
        scenebench.score("visual-genome", saved(guesses(caption)), root=root, name=name)
    comparison = json.loads(platform("compare", "wrong", "right", "--json")[1])
    rows = {row["name"]: row for row in comparison["metrics"]}
    assert comparison["protocol"] == "densecap"
    assert (rows["map"]["first"], rows["map"]["second"]) == pytest.approx((25, 100))
    assert rows["map"]["low"] > 0
    assert rows["detection-map"]["difference"] == 0


def test_a_run_of_two_tasks_is_marked_ranked_and_exported_under_each(
    platform, root, saved, tmp_path
):
    labels = tmp_path / "labels.csv"
    rows = [f"{i},{'beach' if i < '5' else 'forest'},model-labelled" for i in TRUTH]
    labels.write_text("\n".join(["id,label,origin", *rows]))
    options = {"root": root, "scene_labels": labels}
    scenebench.score("visual-genome", saved(guesses()), name="captions", **options)
    both = guesses(scene_probabilities=[0.9, 0.1], region_scenes=[0, 1])
    scenebench.score("visual-genome", saved(both), name="both", **options)

    shown = json.loads(platform("show", "both", "--json")[1])
    assert shown["confusion"]["counts"] == [[4, 0], [2, 0]]
    assert shown["model_labelled"]
    for command in (["show", "both"], ["runs"], ["export"], ["compare", "captions", "both"]):
        assert "model-labelled scenes" in platform(*command)[1]
    assert "Confusion matrix" in platform("show", "both")[1]
    exported = json.loads(platform("export", "both", "--json")[1])
    assert [row["protocol"] for row in exported] == ["densecap", "standard"]
    assert [m["value"] for m in exported[1]["metrics"]] == pytest.approx([200 / 3, 50, 50])
    with open_store() as store:
        ranked = {
            cohort.task: [run.name for run in store.ranked(cohort, store.protocols(cohort)[0])]
            for cohort in store.cohorts()
        }
    assert ranked == {"image-captioning": ["captions", "both"], "scene-recognition": ["both"]}


def test_a_scene_set_is_scored_from_a_file_and_records_its_partition(platform, real_data, tmp_path):
    root, file = real_data / "sun-scenes", tmp_path / "first-class.json"
    ids = (root / "Testing_01.txt").read_text().split()  # with their leading slashes
    regions = [{"box": DOG, "score": 1, "caption": "a dog"}]
    each = {"scene_probabilities": [1] + [0] * 9, "regions": regions}
    file.write_text(json.dumps(dict.fromkeys(ids, each)))
    status, output, _ = platform("score", "sun397", file, "--root", root)
    assert status == 0
    assert "sun397 test of partition 1: detected setting" in output
    assert figures(platform("runs", "--json")[1])["standard", "accuracy"] == 10


def test_export_adds_the_mean_of_a_method_that_ran_on_all_ten_partitions(platform):
    def record(store, partition, value, rate=0.1):
        config = {"seed": value, "dataset": {"partition": partition}, "train": {"rate": rate}}
        new = new_run(task="scene-recognition", dataset="sun397", split="test", partition=partition)
        new = replace(
            new, evaluation_fingerprint=f"p{partition}", spec={"frozen": [], "config": config}
        )
        result = ProtocolResult("standard", (Score("accuracy", value),), (), {})
        store.record(new, [result], USAGE, Path.touch)

    def means():
        rows = json.loads(platform("export", "--json")[1])
        return [row["metrics"][0] for row in rows if row["partition"] == "mean"]

    with open_store() as store:
        for partition in range(1, 10):
            record(store, partition, 50 + partition)
        record(store, 10, 0, rate=0.5)  # another recipe
        assert means() == []
        record(store, 10, 58)
        record(store, 10, 62)  # two seeds are still one partition
    (mean,) = means()
    assert (mean["value"], mean["spread"]) == pytest.approx((55.5, np.std(range(10), ddof=1)))
    assert "55.50 ± 3.03" in platform("export")[1].partition("over the ten partitions")[2]
