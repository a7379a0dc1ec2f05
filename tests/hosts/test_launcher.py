"""`ray up` over SSH. This is the one case on test hosts that is quick enough for every change."""

from tests.hosts.lab import wait_for
from tests.hosts.services import Postgres, start_sshd
from tests.hosts.user import Case, launch, platform


def test_a_sweep_spreads_over_the_launched_hosts_and_lands_in_postgresql(lab):
    start_sshd(lab)
    database = Postgres(lab.desk)
    (lab.head.home / ".bashrc").write_text(f"export SCENEBENCH_DATABASE_URL={database.url}\n")
    launch(lab, "--cpus=4", "--gpus=1")

    case = Case(lab, "sweep", range(1, 7))
    case.submit("--gpus=1", "--set=train.steps=6")
    wait_for(lambda: len({note["host"] for note in case.notes()}) == 3, "a run on each host")
    [cluster] = platform(lab.desk, "cluster", "status")
    waiting = [run for run in cluster["runs"] if run["status"] == "queued"]
    assert len(waiting) == 3
    assert all("GPU" in run["waiting"] for run in waiting)
    case.release()
    assert [run["status"] for run in case.ended()] == ["finished"] * 6

    # By the workers' own notes, each host's GPU served one run at a time.
    for host in lab.nodes:
        holds = [note["hold"] for note in case.notes() if note["host"] is host]
        assert holds == sorted(holds, key=holds.index)
    assert {note["gpus"] for note in case.notes()} == {"0"}
    assert [case.spans(hold) for hold in case.holds] == [[(1, 6)]] * 6

    scored = "SELECT DISTINCT id FROM runs JOIN scores ON run = number WHERE status = 'finished'"
    assert sorted(database.query(scored)) == sorted((run,) for run in case.ids)
    assert [path for host in lab.hosts.values() for path in host.home.rglob("*.sqlite")] == []

    token = (lab.desk.home / ".ray/auth_token").read_bytes().strip()
    logs = [log for host in lab.nodes for log in host.logs()]
    assert sum(log.name == "log.txt" for log in logs) == 6
    for secret in (token, database.password.encode()):
        assert [log for log in logs if secret in log.read_bytes()] == []

    for host in lab.nodes:
        host.run("platform", "cluster", "down")
    for host in lab.nodes:
        assert not {"raylet", "gcs_server"} & {process.name() for process in host.processes()}
