"""One real head on loopback, whose home the commands do not share."""

import json
import os
import pickle
import signal
import socket
from functools import partial
from itertools import combinations
from pathlib import Path

import psutil
import pytest

import scenebench
from scenebench.cluster.capacity import Share
from scenebench.cluster.orders import Needs
from scenebench.cluster.processes import followers
from scenebench.errors import InputError
from scenebench.runs import control
from scenebench.runs.desk import fetch, reach, send
from scenebench.runs.venues import venue_of
from tests.cli.conftest import platform  # noqa: F401
from tests.cluster import works
from tests.cluster.conftest import Machine
from tests.cluster.works import alive, count, succeed, wait_until

carry = partial(works.carry, address=None)


@pytest.fixture(scope="module")
def shared_head(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("head"))
    options = ["--port=0", "--cpus=2", "--gpus=1"]
    try:
        yield machine, machine.up(*options, HF_HOME=str(machine.home / "hub"), PGPASSWORD="s3cret")
    finally:
        machine.run("cluster", "down", "--grace=0")


@pytest.fixture
def head(shared_head, monkeypatch):
    machine, address = shared_head
    monkeypatch.setenv("RAY_ADDRESS", address)
    monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", str(machine.token))
    return machine


def now(run):
    with reach() as desk:
        return desk.store.find(run.id)


def test_runs_share_a_gpu_wait_with_a_reason_and_can_be_cancelled(head, platform, tmp_path, home):  # noqa: F811
    work = partial(count, gate=tmp_path / "gate")
    first, second, third = carry(work, work, work, share=Share(0.5, 0.5), detach=True)
    (heir,) = carry(succeed, facts={"parent": third.id}, detach=True)
    wait_until(lambda: now(first).step and now(second).step)

    status = json.loads(platform("cluster", "status", "--json")[1])
    assert [(node["gpus"], node["free_gpus"]) for node in status["nodes"]] == [(1, 0)]
    assert [(run["status"], run["gpu_ids"], run["waiting"]) for run in status["runs"]] == [
        ("running", ["0"], None),
        ("running", ["0"], None),
        ("queued", [], "0.5 CPU and 0.5 GPU to be free"),
        ("queued", [], f"run {third.id}, which it starts from"),
    ]
    assert f"waits for run {third.id}" in platform("cluster", "status")[1]
    assert f"Run {heir.id} has not ended, and starts from" in platform("delete", third.id)[2]
    assert f"platform cancel {first.id}" in platform("delete", first.id)[2]

    assert platform("cancel", first.id)[:2] == (0, f"Cancelled run {first.id}.\n")
    wait_until(lambda: now(third).step)
    (tmp_path / "gate").touch()
    assert platform("logs", "--follow", heir.id)[1].endswith("Finished.\n")
    status, out, _ = platform("resume", first.id, "--json")
    assert (status, json.loads(out)["attempt"]) == (0, 2)
    assert json.loads(out)["metrics"][0]["value"] > 0  # the step that it went on from

    assert first.id in platform("export", first.id, "--format=csv")[1]
    with reach() as desk:
        spans = [a for run in (first, second, third) for a in desk.store.attempts(run.id)]
    for three in combinations(spans, 3):
        assert max(a.started for a in three) > min(a.ended for a in three)
    assert platform("delete", third.id)[0] == 0
    assert not (head.home / "runs" / third.id).exists()
    assert list(home.iterdir()) == []
    with reach() as desk:
        fetch(desk, f"runs/{first.id}/predictions.json")
    assert (first.folder / "predictions.json").read_text() == "{}"


def test_a_node_of_another_version_or_without_the_data_is_named_and_takes_no_run(head, tmp_path):
    lacking = {
        Needs(packages=(("scenebench", "0.0.0"),)): "has scenebench .*, not 0.0.0",
        Needs(paths=(str(tmp_path / "data"),)): f"lacks {tmp_path}/data",
    }
    with venue_of(None, in_process=False, detach=False) as venue:
        for needs, lack in lacking.items():
            with pytest.raises(InputError, match=rf"{socket.gethostname()} \(127.0.0.1\) {lack}"):
                venue.check(Share(1, 0), needs, print)
    # As with a node that joins after the submit.
    (run,) = carry(succeed, needs=Needs(paths=(str(tmp_path / "more"),)), detach=True)
    wait_until(lambda: f"lacks {tmp_path}/more" in (now(run).waiting or ""))
    assert control.cancel(run.id)[0].attempt == 0


def test_a_worker_finds_the_submitters_pretrained_weights_and_no_secret(
    head, tmp_path, monkeypatch
):
    from scenebench.runs.queueing import pretrained_files

    repository = tmp_path / "models--timm--tiny"
    for name, text in {"refs/main": "f" * 40, f"snapshots/{'f' * 40}/weights": "12.5"}.items():
        (repository / name).parent.mkdir(parents=True)
        (repository / name).write_text(text)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("scenebench.api.backbones.fetched", {"timm/tiny"})
    parcels = {}
    with reach() as desk:
        for name, path in pretrained_files().items():
            with path.open("rb") as file:
                parcels[name] = send(desk, file)

    (run,) = carry(works.read_hub, pretrained=parcels)
    assert run.scores["vote2cap"][0].value == 12.5
    _, environment = pickle.loads((head.home / "runs" / run.id / "seen").read_bytes())
    for secret in ("s3cret", head.token.read_text()):
        assert secret not in str(environment)
        for path in set(filter(Path.is_file, head.home.rglob("*"))) - {head.token}:
            assert secret.encode() not in path.read_bytes()


@pytest.mark.parametrize(
    ("wish", "message"),
    [
        ({"gpus": 2}, "2 GPUs cannot be met"),
        ({"workers": 2}, "2 workers with"),
        ({"cpus": 3}, "3 CPUs"),
    ],
)
def test_a_request_that_can_never_be_met_is_refused(head, wish, message):
    with pytest.raises(InputError, match=f"{message}.*1 with 2 CPUs and 1 GPU"):
        scenebench.submit("more", "demo", **wish)


def test_a_wrong_token_or_address_is_one_line(head, platform, tmp_path, monkeypatch):  # noqa: F811
    def refusal(*options):
        status, _, err = platform("runs", *options)
        assert (status, err.count("\n")) == (2, 1)
        return err

    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "No scenebench head" in refusal(f"--address=127.0.0.1:{unused.getsockname()[1] - 1}")
    monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", str(token := tmp_path / "token"))
    assert "There is no token" in refusal()
    token.write_text("wrong")
    token.chmod(0o640)
    assert "chmod 600" in refusal()
    token.chmod(0o600)
    assert "has another token" in refusal()


def test_the_queue_survives_down_and_a_killed_head_and_spends_no_retry(
    machine, tmp_path, monkeypatch
):
    def up():
        monkeypatch.setenv("RAY_ADDRESS", machine.up("--port=0", "--cpus=1"))
        return [psutil.Process(machine.pid), *followers(machine.pid)]

    started = up()
    (running,) = carry(partial(count, gate=tmp_path / "gate"), detach=True)
    wait_until(lambda: now(running).step)
    (waiting,) = carry(succeed, detach=True)  # only now: Ray may start either of two first
    assert "was up already" in machine.run("cluster", "up").stderr
    assert machine.run("cluster", "down").returncode == 0
    assert not any(map(alive, started))
    listed = machine.run("runs", "--json", "--address=local").stdout.splitlines()
    assert [json.loads(line)["status"] for line in listed] == ["queued", "queued"]
    assert "stopped at" in (machine.home / "runs" / running.id / "log.txt").read_text()

    started = up()
    wait_until(lambda: now(running).attempt == 2)
    os.kill(machine.pid, signal.SIGKILL)  # the next `up` must end the Ray that this leaves behind
    up()
    assert not any(map(alive, started))
    (tmp_path / "gate").touch()
    wait_until(lambda: now(running).status == now(waiting).status == "finished")
    assert [(now(run).attempt, now(run).retries) for run in (running, waiting)] == [(3, 0), (1, 0)]
    assert now(running).scores["vote2cap"][0].value > 0
