"""`caption` on PLY files."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

import scenebench
from scenebench import engine
from scenebench.data.ply import read_ply
from scenebench.runs.caption import Region, caption
from scenebench.runs.page import write_page
from scenebench.store import open_store
from tests.cli.eager import find_everything
from tests.data.plys import cloud, columns, rooms, save, turned, write_forms, y_up
from tests.leaderboard.conftest import browser, page  # noqa: F401 (a fixture)
from tests.store.samples import finished

(ROOM,) = rooms(1)
TINY = ["train.epochs=0", "dataset.train_scenes=4", "dataset.val_scenes=1"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Untrained runs will do: each of their boxes still follows from the points."""
    home = tmp_path_factory.mktemp("trained")
    wanted = {"colour": [], "shape": ["dataset.colors=false", "dataset.normals=true"]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCENEBENCH_HOME", str(home))
        patch.delenv("SCENEBENCH_DATABASE_URL", raising=False)
        runs = {}
        for name, keys in wanted.items():
            (run,) = scenebench.submit(
                "more", "demo", overrides=[*TINY, *keys], name=name, in_process=True
            )
            find_everything(run.folder)
            runs[name] = run.folder
        with open_store() as store:
            finished(store, name="oracle", setting="annotated-boxes")
    return SimpleNamespace(home=home, **runs)


@pytest.fixture
def runs(trained, monkeypatch):
    monkeypatch.setenv("SCENEBENCH_HOME", str(trained.home))
    return trained


@pytest.fixture
def clean(tmp_path):
    return save(tmp_path / "room.ply", cloud(ROOM))


def corners(line):
    return np.reshape([region["box"] for region in json.loads(line)["regions"]], (-1, 2, 3))


def words(line):
    return [(r["caption"], round(r["score"], 4)) for r in json.loads(line)["regions"]]


def test_every_form_gives_the_clean_files_result_in_its_own_coordinates(platform, runs, tmp_path):
    forms = write_forms(tmp_path, ROOM)
    status, out, err = platform("caption", "colour", *forms, "--json")
    lines = out.splitlines()
    assert (status, len(words(lines[0])) > 3) == (0, True)
    for (path, move), line in zip(forms.items(), lines, strict=True):
        assert json.loads(line).keys() == {"file", "regions"}
        assert (json.loads(line)["file"], words(line)) == (str(path), words(lines[0]))
        millimetre = 1 if path.stem == "millimetres" else 1e-3
        expected = np.sort(move(corners(lines[0])), axis=1)
        np.testing.assert_allclose(corners(line), expected, rtol=0, atol=millimetre / 10)
    assert "clean.ply: Assumed z up (--up z) and metres (--scale 1)" in err
    assert "millimetres.ply: Assumed y up (--up y) and millimetres (--scale 0.001)" in err
    assert "nan.ply: Left out 160 " in err
    assert "zeros.ply: Left out 999 " in err


def test_a_room_at_an_angle_gets_the_square_rooms_captions(platform, runs, clean, tmp_path):
    path = save(tmp_path / "a.ply", cloud(ROOM, turned(ROOM[:, :3], 30), "f8"))
    _, out, err = platform("caption", "colour", clean, path, "--json")
    square, askew = out.splitlines()
    assert (words(askew), "a.ply: Its walls lie 30 degrees off" in err) == (words(square), True)
    expected = turned(corners(square).mean(axis=1), 30)
    np.testing.assert_allclose(corners(askew).mean(axis=1), expected, rtol=0, atol=1e-4)


def test_a_colourless_model_takes_a_colourless_scan(platform, runs, clean, tmp_path):
    bare = save(tmp_path / "bare.ply", columns(ROOM, "xyz", "f4"))
    _, out, err = platform("caption", "shape", clean, bare, "--json")
    first, second = (json.loads(line)["regions"] for line in out.splitlines())
    assert (len(first) > 3, first, "Estimated the normals" in err) == (True, second, True)


def test_options_are_obeyed_and_doubted_aloud(platform, runs, tmp_path):
    path = save(tmp_path / "a.ply", cloud(ROOM, y_up(ROOM[:, :3]) / 0.0254))
    status, _, err = platform("caption", "colour", path)
    assert (status, "--scale" in err, "--up" in err) == (2, True, False)
    status, out, err = platform("caption", "colour", path, "--up", "y", "--scale", 0.0254)
    assert (status, "a.ply" in err) == (0, False)
    assert " ".join(out.splitlines()[1].split()) == "score x1 y1 z1 x2 y2 z2 caption"
    status, _, err = platform("caption", "colour", path, "--up", "z", "--scale", 1)
    assert (status, "looks like --up y" in err, "Check --scale" in err) == (0, True, True)


@pytest.mark.parametrize(
    ("name", "up"), [("ipad-ascii", "z"), ("ipad-y-up", "y"), ("xyz-only", None)]
)
def test_a_real_scan_is_captioned_where_it_lies(platform, runs, real_data, name, up):
    path = real_data / "ply" / f"{name}.ply"
    status, out, err = platform("caption", "shape", path, "--json")
    if up:  # these show ceilings
        assert (status, out, err.count("\n"), f"flattest along {up}" in err) == (2, "", 1, True)
        status, out, err = platform("caption", "shape", path, "--json", "--up", up)
    assert (status, "metres (--scale 1)" in err) == (0, True)
    points = read_ply(path).points
    held = [((points >= low) & (points <= high)).all(axis=1).sum() for low, high in corners(out)]
    assert min(held) > 0


def test_a_moved_folder_is_enough_and_nothing_heavy_loads(platform, runs, clean, tmp_path):
    _, expected, _ = platform("caption", "colour", clean, "--json")
    folder, home = shutil.copytree(runs.colour, tmp_path / "copy"), tmp_path / "no home"
    command = ["-X", "importtime", "-m", "scenebench", "caption", folder, clean, "--json"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCENEBENCH_HOME", str(home))
        done = subprocess.run(
            [sys.executable, *command], capture_output=True, text=True, check=True
        )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert (words(done.stdout), home.exists()) == (words(expected), False)
    assert imported & {"torch", "ray", "sqlalchemy"} == {"torch"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("oracle room.ply", "trained with annotated boxes"),
        ("./ room.ply", "not the folder of a finished run"),
        ("colour room.ply bare.ply", "bare.ply: the scan has no colours"),
        ("colour white.ply", "white.ply: the scan has no colours"),
        ("colour painted.ply", "painted.ply: the scan has no colours"),
        ("colour cut.ply", "ends in vertex"),
        ("colour page.ply", "it is a web page"),
        ("colour empty.ply", "no points"),
        ("colour nan.ply", "no points but NaN"),
        ("colour absent.ply", "cannot be read"),
        ("colour room.ply --up w", "--up w"),
        ("colour room.ply --scale 0", "--scale 0"),
        ("colour room.ply --scale nan", "--scale nan"),
        ("colour room.ply --html room.ply", "would replace"),
    ],
)
def test_bad_input_gets_one_line(platform, runs, clean, monkeypatch, arguments, message):
    monkeypatch.chdir(folder := clean.parent)
    save(folder / "bare.ply", columns(ROOM, "xyz", "f4"))
    save(folder / "white.ply", cloud(np.full_like(ROOM, 255), ROOM))
    save(folder / "painted.ply", cloud(np.tile([255, 180, 0], (len(ROOM), 3)), ROOM))
    save(folder / "empty.ply", cloud(ROOM[:0]))
    save(folder / "nan.ply", cloud(ROOM, ROOM * np.nan))
    (folder / "cut.ply").write_bytes(clean.read_bytes()[:-9])
    (folder / "page.ply").write_text("<!DOCTYPE html><title>Sign in</title>")
    status, out, err = platform("caption", *arguments.split())
    assert (status, out, err.count("\n"), message in err) == (2, "", 1, True)


@pytest.mark.parametrize(
    ("channel", "frames", "message"),
    [("multiview:resnet18", False, "multiview features"), ("height", True, "camera frames")],
)
def test_a_run_that_reads_more_than_points_says_so(
    platform, runs, clean, monkeypatch, channel, frames, message
):
    saved = engine.latest_checkpoint(runs.colour / "checkpoints")
    saved = replace(saved, point_channels=(channel,), setup=replace(saved.setup, frames=frames))
    monkeypatch.setattr(engine, "latest_checkpoint", lambda folder: saved)
    status, _, err = platform("caption", "colour", clean)
    assert (status, f"trained with {message}, which" in err) == (2, True)


def test_a_single_point_gives_a_result_with_the_options(platform, runs, tmp_path):
    path, out = save(tmp_path / "a.ply", cloud(ROOM[:1])), tmp_path / "a.html"
    assert platform("caption", "shape", path)[0] == 2
    assert platform("caption", "shape", path, "--up", "z", "--scale", 1, "--html", out)[0] == 0


def test_the_view_turns_loads_nothing_and_keeps_text_as_text(runs, tmp_path, page):  # noqa: F811
    markup = '"><img src=x onerror=alert(1)> &amp;'
    run, (scan,) = caption("colour", [save(tmp_path / f"{markup}.ply", cloud(ROOM))])
    regions = (Region((-1, -1, 0, 1, 1, 1), 0.5, f"</script>{markup}"),)
    write_page(tmp_path / "a.html", run, [replace(scan, regions=regions)])
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
    for event in ("pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(str(complaint)))
    page.goto(address := (tmp_path / "a.html").as_uri())
    expect(page.locator("h2")).to_have_text(scan.file)
    expect(page.locator("li")).to_have_text([f"1</script>{markup} 0.50"])

    def drawn():
        return page.evaluate("""async () => {
            await new Promise(requestAnimationFrame);
            const context = document.querySelector("canvas").getContext("2d");
            const { data } = context.getImageData(0, 0, 960, 720);
            return data.filter((value, i) => i % 4 == 3 && value).length;
        }""")

    first = drawn()
    page.locator("canvas").hover()
    page.mouse.down()
    page.mouse.move(300, 300, steps=3)
    page.mouse.up()
    turned = drawn()
    page.get_by_label("Cut off above").press("Home")
    assert min(first, turned) > 20_000
    assert first != turned > 2 * drawn()
    assert (requests, complaints) == ([address], [])
