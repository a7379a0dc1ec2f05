import csv
import io
import json
import os
import subprocess
import sys
import zipfile
from dataclasses import fields, replace

import numpy as np
import pytest

import scenebench
from scenebench.metrics import write_predictions
from scenebench.store import NewRun, Usage, open_store
from scenebench.store.records import Facts
from tests.metrics.scenes import (
    NEAR,
    ROOMS,
    SPANS,
    TEXTS,
    document,
    predicted,
    write_json,
    write_rooms,
)
from tests.store.samples import queued

FIRST = next(iter(ROOMS))
WORSE = (TEXTS[0], "a table", TEXTS[2], TEXTS[3])


@pytest.fixture
def root(tmp_path):
    return write_rooms(tmp_path / "data")


@pytest.fixture
def score(root, tmp_path):
    def run(content, **options):
        path = write_json(tmp_path / "model.json", content)
        return scenebench.score("scanrefer", path, **{"root": root} | options)

    return run


def make_group(name, runs):
    """Store the results of these runs again, as the seeds of one group."""
    facts = {field.name: getattr(runs[0], field.name) for field in fields(Facts)}
    with open_store() as store:
        seeds = [NewRun(**facts | {"name": name, "seed": seed}) for seed in range(len(runs))]
        for seed, run in zip(queued(store, seeds), runs, strict=True):
            store.start(seed.id, 1)
            store.finish(seed.id, 1, store.results(run.id), Usage(1, 1))


def item_scores(run):
    with open_store() as store:
        return np.array([result.items["scores@0.5"] for result in store.results(run.id)])


def test_the_real_file_is_scored_under_all_protocols_without_java_or_torch(real_data):
    root = real_data / "scanrefer-boxes"
    file = root / "predictions/mask3d-retrieval.val.json"
    command = [sys.executable, "-X", "importtime", "-m", "scenebench", "score", "scanrefer"]
    done = subprocess.run(
        [*command, file, "--root", root],
        env=os.environ | {"PATH": ""},
        capture_output=True,
        text=True,
        check=True,
    )
    ciders = {line.split()[0]: line for line in done.stdout.splitlines() if " cider  " in line}
    assert {"vote2cap", "scan2cap", "d3net", "benchmark", "chat-scene", "strict"} <= set(ciders)
    assert "33.3 [" in ciders["vote2cap"]
    assert "scored from a file" in done.stdout
    assert "badly described" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not {"torch", "ray", "scenebench.registry"} & imported


def test_all_protocols_are_stored_and_the_chosen_one_is_printed(platform, root, tmp_path):
    file = write_json(tmp_path / "p.json", document())
    status, out, _ = platform(
        "score", "scanrefer", file, "--root", root, "--protocol", "strict", "--json", "--name", "x"
    )
    line = json.loads(out)
    assert (status, line["status"], line["task"]) == (0, "finished", "scan-captioning")
    assert {metric["protocol"] for metric in line["metrics"]} == {"strict"}
    assert (line["breakdown"]["protocol"], line["breakdown"]["total"]["objects"]) == ("strict", 12)
    assert "mAP is left out" in line["notes"][0]["note"]
    with open_store() as store:
        run = store.find("x")
    assert (run.id, run.origin, run.setting, len(run.scores)) == (
        line["run"],
        "scored",
        "detected",
        6,
    )


@pytest.mark.parametrize(
    "rewrite",
    [
        str.upper,
        lambda text: text.replace(" .", ".").replace(" ,", ",").capitalize(),
        lambda text: text.replace(" ", "\n", 2),
        lambda text: text.replace(" ", "\u2028", 2),
        lambda text: f"sos {text} eos",
    ],
    ids=["capitals", "prose", "newline", "line separator", "markers"],
)
def test_the_way_a_caption_is_written_changes_no_score(score, rewrite):
    assert score(document(list(map(rewrite, WORSE)))).scores == score(document(WORSE)).scores


@pytest.mark.parametrize(
    "odd", ["a ||| table", "a\r\ntable\x85", "a tablé", "a 🪑 table", "", "\0"]
)
def test_an_odd_caption_leaves_the_others_on_their_objects(score, odd):
    clean = item_scores(score(document(WORSE)))
    scores = item_scores(score(document([WORSE[0], odd, *WORSE[2:]])))
    others = np.arange(12) % 4 != 1
    np.testing.assert_array_equal(scores[:, others], clean[:, others])
    assert (scores[:, ~others, 3] > 0).all()  # found, and credited for its markers at least


def test_a_caption_at_the_limit_is_scored(score):
    scores = item_scores(score(document(["chair " * 1000, *TEXTS[1:]])))
    assert (scores[:, ::4, 3] > 0).all()


def test_ids_may_be_numbers(score, tmp_path):
    numbered = write_rooms(tmp_path / "numbered", as_id=int)
    assert score(document(WORSE), root=numbered).scores == score(document(WORSE)).scores


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace("2.1", "NaN", 1), f"scene '{FIRST}', index 1"),
        (lambda text: text[:-30], "cut short"),
        (lambda text: text.replace("0002", "0777"), "scene 'scene0777_00' at index 2"),
        (lambda text: text.replace("0002", "0001"), "'scene0001_00' appears twice"),
    ],
)
def test_a_bad_file_gets_one_message_and_stores_nothing(platform, root, home, damage, message):
    file = root / "p.json"
    file.write_text(damage(json.dumps(document())))
    status, out, error = platform("score", "scanrefer", file, "--root", root)
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert message in error
    assert not list(home.iterdir())


@pytest.mark.parametrize("option", ["--protocol", "--split", "--setting", "--root"])
def test_a_bad_option_is_named(platform, root, option):
    file = write_json(root / "p.json", document())
    status, _, error = platform("score", "scanrefer", file, "--root", root, option, "nonesuch")
    assert status == 2
    assert "nonesuch" in error


def test_annotated_boxes_are_not_ranked_with_detected_ones(platform, score):
    given = score(document(spans=SPANS))
    assert given.setting == "annotated-boxes"
    assert score(document(spans=SPANS), setting="layout").setting == "layout"
    assert "The settings differ" in platform("compare", score(document()).id, given.id)[1]


def test_nms_drops_duplicates_and_the_captions_of_doubtful_boxes(score):
    raw = document(WORSE)
    for regions in raw.values():
        regions[3]["score"] = 0.4
        regions.append({"box": [0, 0, 0, 1, 1, 1], "score": 0.6, "caption": "a duplicate"})
    expected = score(document(WORSE[:3])).scores
    assert score(raw, nms=True).scores == expected != score(raw).scores


def test_a_file_that_nms_empties_is_not_taken_for_annotated_boxes(score):
    doubtful = {FIRST: [document()[FIRST][0] | {"score": 0.01}]}
    assert score(doubtful, nms=True).setting == "detected"


def test_predictions_are_exported_as_a_zip_if_so_named(platform, root, score, tmp_path):
    run, target = score(document(WORSE)), tmp_path / "out.zip"
    platform("export", run.id, "--predictions", target)
    assert zipfile.is_zipfile(target)
    assert scenebench.score("scanrefer", target, root=root).scores == run.scores


def test_exported_predictions_replace_no_pipe_and_no_link(platform, score, tmp_path):
    run, pipe, link = score(document()), tmp_path / "pipe", tmp_path / "link.json"
    os.mkfifo(pipe)
    link.symlink_to(tmp_path / "real.json")
    assert [platform("export", run.id, "--predictions", to)[0] for to in (pipe, link)] == [2, 0]
    assert pipe.is_fifo()
    assert list(json.loads((tmp_path / "real.json").read_text())) == list(ROOMS)


def test_exported_predictions_score_as_the_run_did(platform, root, tmp_path):
    # The second cluster lies by the first object, so scan2cap alone loses that caption.
    positions = np.array([[x, 0.5, 0.5] for x in (0.5, 0.5, 4.5, 6.5)])
    scene = predicted(NEAR, [*WORSE[:3], None], positions=positions)
    write_predictions(tmp_path / "own.json", dict.fromkeys(ROOMS, scene))
    run = scenebench.score("scanrefer", tmp_path / "own.json", root=root)
    assert run.scores["scan2cap"] != run.scores["vote2cap"]
    assert platform("export", run.id, "--predictions", tmp_path / "out.json")[0] == 0
    assert scenebench.score("scanrefer", tmp_path / "out.json", root=root).scores == run.scores
    assert platform("export", run.id, "--predictions", tmp_path / "no" / "out.json")[0] == 2


def test_compare_gives_the_paired_difference_and_the_objects_that_changed(platform, score):
    a = score(document(), name="a")
    b = score(document() | {FIRST: document(WORSE[:3])[FIRST]}, name="b")
    found = json.loads(platform("compare", "a", "b", "--protocol", "strict", "--json")[1])
    for row, x, y in zip(found["metrics"], a.scores["strict"], b.scores["strict"], strict=True):
        assert row["difference"] == pytest.approx(y.value - x.value)
        assert row["low"] < row["difference"] < 0 < row["high"]
        assert 0.05 < row["p_value"] < 1
    changed = [(c["scene"], c["reference"], c["second_caption"]) for c in found["changes"]]
    assert changed == [(FIRST, TEXTS[3], None), (FIRST, TEXTS[1], "a table")]
    text = platform("compare", "a", "b")[1]
    assert "several seeds of each to rank their methods" in text
    assert "B: (missed)" in text


def test_a_run_does_not_differ_from_itself_scored_on_reordered_files(platform, score, tmp_path):
    reordered = {
        s: replace(r, descriptions=r.descriptions[::-1]) for s, r in reversed(ROOMS.items())
    }
    content = document() | {FIRST: document(WORSE)[FIRST]}
    a, b = score(content), score(content, root=write_rooms(tmp_path / "other", reordered))
    found = json.loads(platform("compare", a.id, b.id, "--json")[1])
    assert found["changes"] == []
    assert all(abs(row["high"]) < 1e-9 and row["p_value"] == 1 for row in found["metrics"])


def test_compare_refuses_runs_on_different_data(platform, score, tmp_path):
    other = write_rooms(tmp_path / "other", {FIRST: ROOMS[FIRST]})
    status, _, error = platform("compare", score({}).id, score({}, root=other).id)
    assert status == 2
    assert "same annotations" in error


def test_groups_are_compared_and_exported_with_their_seed_noise(platform, score):
    good, bad = score(document()), score(document(WORSE))
    make_group("steady", [good, good])
    make_group("shaky", [good, bad, bad])
    single, grouped = (
        json.loads(platform("compare", *pair, "--json")[1])
        for pair in ((good.id, bad.id), ("steady", "shaky"))
    )
    assert single["metrics"][0]["p_value"] < 0.001
    assert grouped["metrics"][0]["p_value"] > 0.05
    assert "scenes and of seeds" in grouped["notes"][0]

    ciders = [run.scores["vote2cap"][0].value for run in (good, bad, bad)]
    table = platform("export", "shaky", "--format", "latex", "--metrics", "cider@0.25")[1]
    assert rf"shaky & 3 & {np.mean(ciders):.2f} $\pm$ {np.std(ciders, ddof=1):.2f} \\" in table
    caption = next(line for line in table.splitlines() if r"\caption" in line)
    assert all(fact in caption for fact in ("vote2cap protocol", "scanrefer val", "3 seeds"))


def test_export_keeps_names_as_text_and_numbers_whole(platform, score):
    name = r"=1+1 | *a_b* 50% \x, [y]"
    run = score(document(WORSE), name=name)
    cider = run.scores["strict"][0]

    def export(form):
        return platform("export", "--protocol", "strict", "--metrics", "cider", "--format", form)[1]

    (row,) = csv.DictReader(io.StringIO(export("csv")))
    assert (row["name"], float(row["cider@0.25"])) == (f"'{name}", cider.value)
    (row,) = json.loads(export("json"))
    assert (row["name"], [m["name"] for m in row["metrics"]]) == (name, ["cider@0.25", "cider@0.5"])
    assert r"| =1+1 \| \*a\_b\* 50% \\x, \[y\] | 1 |" in export("markdown")
    assert r"=1+1 \textbar{} {*}a\_b{*} 50\% \textbackslash{}x, {[}y{]} & 1" in export("latex")


def test_runs_that_cannot_be_ranked_together_get_a_table_each(platform, score):
    score(document())
    score(document(spans=SPANS))
    assert platform("export", "--format", "latex")[1].count(r"\toprule") == 2


def test_tables_of_different_annotations_say_which_they_are(platform, score, tmp_path):
    runs = score({}), score({}, root=write_rooms(tmp_path / "other", {FIRST: ROOMS[FIRST]}))
    tables = platform("export")[1]
    assert all(f"annotations {run.evaluation_fingerprint}" in tables for run in runs)


@pytest.mark.parametrize("option", ["--metrics", "--format", "--protocol", "--predictions"])
def test_export_refuses_what_it_cannot_do(platform, score, option):
    score(document())
    status, out, error = platform("export", option, "nonesuch")
    assert (status, out, error.count("\n")) == (2, "", 1)
