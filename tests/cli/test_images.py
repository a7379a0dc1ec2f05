"""`data check`, `data label-scenes` and `caption`."""

import csv
import json
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pytest
import timm
from PIL import Image

import scenebench
from scenebench.data.synthetic import write_images
from scenebench.metrics import read_image_predictions
from scenebench.runs.caption import Described, Region
from scenebench.runs.card import find_card
from scenebench.runs.page import write_page
from scenebench.store import Reader, open_store
from tests.data.folders import write_scanrefer
from tests.data.images.roots import dataset, edit_json, picture, region, save, write_genome
from tests.store.samples import finished

VAL = "901000000"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Runs in one store, whose data set has since moved from where they were trained on it."""
    folder = tmp_path_factory.mktemp("trained")
    write_images(folder / "then", train=32, val=12, test=12)
    images = [f"dataset.root={folder / 'then'}"]
    wanted = {
        "much": ("much", "demo-images", [*images, "train.epochs=1"]),
        "scenes": ("scene-cnn", "demo-images", images),
        "yang": ("yang", "demo-images", [*images, "train.epochs=0"]),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCENEBENCH_HOME", str(folder / "home"))
        patch.delenv("SCENEBENCH_DATABASE_URL", raising=False)
        runs = {
            name: scenebench.submit(method, config, overrides=keys, name=name, in_process=True)[0]
            for name, (method, config, keys) in wanted.items()
        }
        with open_store() as store:
            finished(store, name="scans")
            finished(store, name="oracle", task="image-captioning", setting="annotated-boxes")
    return SimpleNamespace(
        home=folder / "home", root=(folder / "then").rename(folder / "now"), **runs
    )


@pytest.fixture
def runs(trained, monkeypatch):
    monkeypatch.setenv("SCENEBENCH_HOME", str(trained.home))
    return trained


def test_check_counts_repairs_and_succeeds(platform, tmp_path):
    write_genome(tmp_path, [region(box=(30, 20, 99, 99)), region("")])
    shutil.copyfile(tmp_path / "images/1.jpg", tmp_path / "images/4.jpg")
    status, out, _ = platform("data", "check", "visual-genome", "--root", tmp_path, "--json")
    _, val, test = json.loads(out)["splits"]
    assert (status, val["scenes"], val["regions"], val["official"]) == (0, 1, 2, False)
    assert val["counts"]["boxes clipped to the image"] == 1
    assert val["counts"]["regions dropped from training: no words"] == 1
    assert test["counts"]["copies of images in train"] == 1
    _, out, _ = platform("data", "check", "visual-genome", "--root", tmp_path)
    assert "boxes clipped to the image 0 1 0 as in 3" in " ".join(out.split())


def test_check_lists_every_problem_and_exits_2(platform, tmp_path):
    write_genome(tmp_path)
    (tmp_path / "images/1.jpg").write_bytes(b"")
    (tmp_path / "images/2.jpg").unlink()
    edit_json(tmp_path / "densecap_splits.json", lambda ids: ids.update(val=[9], test=[2, 4]))
    status, out, err = platform("data", "check", "visual-genome", "--root", tmp_path)
    assert (status, out.count("Problem: "), err.count("Error: ")) == (2, 5, 1)
    assert all(x in out for x in ("1.jpg", "2.jpg", "such as 9", "train and test share 1"))


def test_check_reads_scans_too(platform, tmp_path, real_data):
    status, out, _ = platform(
        "data", "check", "scanrefer", "--root", real_data / "scanrefer-scans", "--json"
    )
    train, val = json.loads(out)["splits"]
    assert (status, train["descriptions"], val["descriptions"]) == (0, 762, 215)
    assert val["counts"] == {"scans without normals (dataset.normals)": 2}

    damaged = next(write_scanrefer(tmp_path / "scans").rglob("*_aligned_vert.npy"))
    damaged.write_bytes(b"")
    status, out, _ = platform("data", "check", "scanrefer", "--root", tmp_path / "scans")
    assert (status, f"Problem: {damaged}" in out) == (2, True)


def test_a_run_does_not_start_on_an_unreadable_image(platform, tmp_path):
    write_images(tmp_path / "data", train=4, val=4, test=1)
    (tmp_path / f"data/images/{VAL}.jpg").write_bytes(b"")
    root = f"dataset.root={tmp_path / 'data'}"
    status, _, err = platform("submit", "yang", "demo-images", "--set", root, "--in-process")
    assert (status, f"{VAL}.jpg: not an image" in err, "training" in err) == (2, True, False)


def test_caption_says_of_a_photo_what_the_run_predicted(platform, runs, tmp_path):
    photo, turned = runs.root / f"images/{VAL}.jpg", tmp_path / "turned.jpg"
    with Image.open(photo) as image:
        save(image.transpose(Image.Transpose.ROTATE_90), turned, orientation=6)
    status, out, _ = platform("caption", "much", photo, turned, "--json")
    first, second = map(json.loads, out.splitlines())
    stored = read_image_predictions(runs.much.folder / "predictions.json", scene_classes=4)[0][VAL]
    order = np.argsort(-stored.scores, kind="stable")

    assert (status, first["file"], len(first["regions"]) > 0) == (0, str(photo), True)
    assert [r["caption"] for r in first["regions"]] == [stored.captions[i] for i in order]
    assert np.allclose([r["box"] for r in first["regions"]], stored.boxes[order], atol=0.02)
    classes = dataset("synthetic-images", runs.root).scene_classes
    assert first["scene"]["label"] == classes[stored.scene_probabilities.argmax()]
    assert second == first | {"file": str(turned)}


def test_caption_prints_the_best_regions_or_just_the_scene(platform, runs, tmp_path):
    photo = runs.root / f"images/{VAL}.jpg"
    _, out, err = platform("caption", "yang", photo, "--top", 1, "--html", tmp_path / "a.html")
    assert (len(out.splitlines()), "Scene" in out, "synthetic" in err) == (4, False, True)
    assert (tmp_path / "a.html").read_text(encoding="utf-8").count("<li") == 1
    _, out, _ = platform("caption", "scenes", photo)
    assert out.splitlines()[1].startswith("Scene: forest")


@pytest.mark.parametrize("size", [(1, 1), (3000, 2)])
def test_caption_takes_an_image_of_any_shape(platform, runs, tmp_path, size):
    photo = save(Image.new("L", size), tmp_path / "odd.png")
    status, out, _ = platform("caption", "much", photo, "--json", "--html", tmp_path / "a.html")
    boxes = np.reshape([r["box"] for r in json.loads(out)["regions"]], (-1, 4))
    assert (status, "scene" in json.loads(out)) == (0, True)
    assert ((boxes >= 0) & (boxes <= size * 2)).all()


def test_caption_asks_for_no_published_weights(platform, runs, monkeypatch):
    def details(self, run_id, real=Reader.details):
        found = real(self, run_id)
        found.spec["config"]["rpn"] |= {"pretrained": True, "weights": "/gone/places.pth"}
        return found

    def create_model(name, real=timm.create_model, **options):
        assert not options.get("pretrained")
        return real(name, **options)

    monkeypatch.setattr(Reader, "details", details)
    monkeypatch.setattr(timm, "create_model", create_model)
    assert platform("caption", "yang", runs.root / f"images/{VAL}.jpg")[0] == 0


@pytest.mark.parametrize(
    ("run", "arguments", "message"),
    [
        ("scans", [], "trained on 3D scans"),
        ("oracle", [], "is an oracle (annotated-boxes)"),
        ("yang", ["room.ply"], "was trained on images"),
        ("yang", ["--up", "y"], "was trained on images"),
        ("yang", ["absent.jpg"], "absent.jpg: cannot be read"),
        ("yang", ["--html", "a.png"], "would replace a file that is no page"),
        ("yang", ["--html", "absent/a.html"], "cannot be written"),
    ],
)
def test_caption_refuses_with_one_line(
    platform, runs, tmp_path, monkeypatch, run, arguments, message
):
    monkeypatch.chdir(tmp_path)
    before = save(picture(), tmp_path / "a.png").read_bytes()
    status, out, err = platform("caption", run, "a.png", *arguments)
    assert (status, out, err.count("\n"), message in err) == (2, "", 1, True)
    assert (tmp_path / "a.png").read_bytes() == before


def test_the_page_holds_its_pictures_and_keeps_text_as_text(runs, tmp_path):
    markup = '"><script>alert(1)<img src=x> &amp;'
    photo = save(picture(), tmp_path / f"{markup}.png")
    image = Described(str(photo), (Region((-4, 6, 14, 14), 0.5, markup),), (markup, 0.9))
    write_page(tmp_path / "a.html", find_card("yang"), [image])

    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "a.html").read_text(encoding="utf-8"))
    assert "script" not in dict(tags)
    assert [a["src"][:23] for _, a in tags if "src" in a] == ["data:image/jpeg;base64,"]
    assert "".join(texts).count(markup) == 3
    assert dict(tags)["span"]["title"] == markup
    assert dict(tags)["span"]["style"].endswith("left:0.00%;top:20.00%;width:35.00%;height:26.67%")


def test_label_scenes_writes_a_models_labels_on_the_roots_own_sides(platform, runs, tmp_path):
    root, out = shutil.copytree(runs.root, tmp_path / "vg"), tmp_path / "labels.csv"
    for number in range(12):  # so that any training on these would be training on test
        shutil.copyfile(*(root / f"images/90{side}{number:06}.jpg" for side in (2, 0)))
    command = "data", "label-scenes", "--root", root, "--with", "scenes", "--out", out
    assert platform(*command)[0] == 0
    status, printed, _ = platform(*command, "--json")
    summary = json.loads(printed)
    assert (status, summary["copies"], summary["images"], summary["doubtful"]) == (0, 12, 44, 8)

    labelled = dataset("visual-genome", root, scene_labels=out)
    assert f"model-labelled, by run {runs.scenes.id}" in labelled.notes()[0]
    truth = dataset("synthetic-images", root).scene_labels.labels
    assert labelled.scene_labels.labels.items() <= truth.items()
    for side, quota in summary["per_class"].items():
        scenes = labelled.annotations(side)
        assert set(np.bincount([scene.scene_class for scene in scenes.values()])) == {quota}
    assert min(labelled.annotations("train")) >= "900000012"
    rows = csv.DictReader(out.read_text(encoding="utf-8").splitlines())
    assert all(0.25 < float(row["confidence"]) <= 1 for row in rows)


@pytest.mark.parametrize(
    ("run", "out", "message"),
    [("yang", "new.csv", "predicts no scene"), ("scenes", "scene_labels.csv", "so it is kept")],
)
def test_label_scenes_refuses_and_changes_nothing(platform, runs, run, out, message):
    before = {path: path.read_bytes() for path in runs.root.glob("*.*")}
    command = "data", "label-scenes", "--root", runs.root, "--with", run, "--out", runs.root / out
    status, _, err = platform(*command)
    assert (status, message in err) == (2, True)
    assert {path: path.read_bytes() for path in runs.root.glob("*.*")} == before


def test_label_scenes_keeps_a_file_to_which_a_user_added_labels(platform, runs, tmp_path):
    text = "id,label,origin\n1,beach,model-labelled\n2,street,\n"
    (out := tmp_path / "labels.csv").write_text(text)
    command = "data", "label-scenes", "--root", runs.root, "--with", "scenes", "--out", out
    assert (platform(*command)[0], out.read_text()) == (2, text)


def test_check_loads_neither_torch_nor_the_store(tmp_path):
    command = ["-X", "importtime", "-m", "scenebench", "data", "check", "visual-genome", "--root"]
    done = subprocess.run(
        [sys.executable, *command, write_genome(tmp_path)],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert imported & {"PIL", "torch", "ray", "sqlalchemy"} == {"PIL"}
