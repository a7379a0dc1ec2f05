import json
import subprocess
import sys

import pytest

from scenebench.cli.printing import print_run, run_json
from scenebench.records import Progress, ProtocolResult, Score
from scenebench.runs.watching import RunsFailed
from scenebench.store import open_store
from tests.store.samples import USAGE, finished, new_run, queued, seed_group


@pytest.fixture
def store():
    with open_store() as opened:
        yield opened


@pytest.fixture
def terminal(monkeypatch):
    def use(columns):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setenv("TTY_COMPATIBLE", "0")  # no styles

    return use


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "scenebench", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "ray", "sqlalchemy", "streamlit", "pydantic", "rich"}
    assert "leaderboard" in done.stdout


def test_bad_input_is_one_line_and_exit_2(platform):
    status, out, err = platform("show", "[bold]absent")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "'[bold]absent'" in err


def test_a_failed_submit_prints_every_run_and_exits_1(platform, store, monkeypatch):
    seed_group(store, [None, 20.0])

    def fail(*arguments, **options):
        raise RunsFailed(store.runs())

    monkeypatch.setattr("scenebench.runs.submit.submit", fail)
    status, out, err = platform("submit", "more", "demo", "--seeds", "2", "--json")
    assert status == 1
    assert [json.loads(line)["status"] for line in out.splitlines()] == ["failed", "finished"]
    assert "the loss is NaN" in err


def test_ctrl_c_exits_130(platform, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("scenebench.runs.submit.submit", interrupt)
    assert platform("submit", "more", "demo")[0] == 130


@pytest.mark.parametrize("command", [["runs"], ["show", "mine"]])
def test_json_is_one_line_per_run(platform, store, command):
    run = finished(store, name="mine")
    line = json.loads(platform(*command, "--json")[1])
    assert (line["run"], line["status"], line["task"]) == (run.id, "finished", "scan-captioning")
    score = {"protocol": "vote2cap", "name": "cider@0.5", "value": 40, "low": 38, "high": 43}
    assert score in line["metrics"]


def test_the_listing_of_all_runs_agrees_with_each_runs_own_line(platform, store):
    finished(store, name='"}\\ é')
    seed_group(store, [1 / 3, None])
    assert platform("runs", "--json")[1] == "".join(
        f"{json.dumps(run_json(run))}\n" for run in store.runs()
    )


def test_runs_shows_intervals_spreads_progress_and_marks(platform, store):
    finished(store, synthetic=True)
    seed_group(store, [10.0, 30.0, 20.0, None])
    (running,) = queued(store, [new_run()])
    store.start(running.id, 1)
    store.advance(running.id, 1, [Progress("training", 3, 8)])

    _, single, group, under_way = platform("runs")[1].splitlines()
    assert "synthetic data" in single
    assert single.endswith("vote2cap cider@0.5 40.0 [38.0, 43.0]")
    assert "3 finished, 1 failed" in group
    assert group.endswith("20.0 ± 10.0")
    assert under_way.endswith("training 3/8")


def test_an_empty_store_says_how_to_fill_it(platform):
    status, out, err = platform("runs")
    assert (status, out) == (0, "")
    assert "platform submit more demo" in err


def test_show_gives_scores_notes_provenance_and_config(platform, store):
    finished(
        store,
        name="mine",
        notes=("starts untrained",),
        spec={"train": {"steps": 7}},
        provenance={"libraries": {"torch": "9.9"}},
    )
    lines = [" ".join(line.split()) for line in platform("show", "mine")[1].splitlines()]
    assert set(lines) >= {
        "strict cider 20.0 [18.0, 23.0]",
        "Note: starts untrained",
        "Note (strict): about strict",
        "libraries.torch 9.9",
        "peak_memory_mb 5000",
        "train.steps 7",
    }


def test_show_can_keep_to_one_protocol(platform, store):
    finished(store, name="mine")
    out = platform("show", "mine", "--protocol", "strict")[1]
    assert ("20.0 [18.0, 23.0]" in out, "vote2cap" in out) == (True, False)
    line = json.loads(platform("show", "mine", "--protocol", "strict", "--json")[1])
    assert {item["protocol"] for item in line["metrics"] + line["notes"]} == {"strict"}
    status, _, err = platform("show", "mine", "--protocol", "strikt")
    assert (status, "no protocol 'strikt'" in err) == (2, True)


def test_a_cache_that_cannot_be_written_is_one_line(platform, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SCENEBENCH_CACHE", str(tmp_path / "file"))
    status, _, err = platform("submit", "more", "demo")
    assert (status, err.count("\n"), str(tmp_path / "file") in err) == (2, 1, True)


def test_a_log_cannot_drive_the_terminal(platform, store):
    (run,) = seed_group(store, [None])
    run.folder.mkdir(parents=True)
    run.log.write_bytes(b"[red]\x1b[2J\xff\n")
    assert platform("logs", run.id)[1] == "[red]\\x1b[2J\ufffd\n"


@pytest.mark.parametrize("columns", [None, 200])
def test_a_name_stays_text(platform, store, terminal, columns):
    finished(store, name="[/bold] :smile: \\")
    if columns:
        terminal(columns)
    assert "[/bold] :smile: \\" in platform("runs")[1]


@pytest.mark.parametrize("columns", [None, 80])
def test_the_widest_scores_fit_80_columns_whole(store, capsys, terminal, columns):
    scores = [Score(f"meteor-precision@{iou}", 123.4, 111.1, 135.7) for iou in (0.25, 0.5, 0)]
    result = ProtocolResult("chat-scene", tuple(scores), (), {})
    run = store.record(new_run(), [result], USAGE, lambda path: path.touch())
    if columns:
        terminal(columns)
    print_run(run)
    out = capsys.readouterr().out
    assert out.count("123.4 [111.1, 135.7]") == 3
    assert max(map(len, out.splitlines())) <= 80


def test_plugins_list_names_each_stage_with_its_package(platform):
    entries = [json.loads(line) for line in platform("plugins", "list", "--json")[1].splitlines()]
    assert ("slgc", "scenebench") in [(entry["name"], entry["package"]) for entry in entries]
    by_name = {entry["name"]: entry for entry in entries}
    assert (by_name["nms"]["modality"], by_name["nms"]["options"]["iou"]) == (["image"], 0.5)
    assert by_name["more"]["modality"] == by_name["madgap"]["modality"] == ["scan"]
    header, row = platform("plugins", "list", "nms")[1].splitlines()
    assert header.split()[-2:] == ["modality", "options"]
    assert row.split()[-3:] == ["image", "iou=0.5", "order=region"]


def test_doctor_works_without_ray_sqlalchemy_or_streamlit():
    script = """
import sys
sys.modules.update(ray=None, sqlalchemy=None, alembic=None, streamlit=None)
from scenebench.cli import main
main()
"""
    report = json.loads(subprocess.check_output([sys.executable, "-c", script, "doctor", "--json"]))
    assert "sqlalchemy is not installed" in report["store"]["detail"]
    assert {check["passed"] for check in report["kernels"]} == {True}


def test_doctor_fails_when_a_kernel_does(platform, monkeypatch):
    from scenebench_kernels import check

    wrong = check.Check("ball_query", "cuda", "triton", False, "3 values differ")
    monkeypatch.setattr(check, "check_kernels", lambda: [wrong])
    status, out, _ = platform("doctor")
    assert status == 1
    assert "FAILED: 3 values differ" in out
