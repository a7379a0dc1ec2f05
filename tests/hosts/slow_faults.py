"""Whatever breaks, every run finishes once, and ends as one that nothing disturbed.

One cluster serves all cases. Three runs are held, each at a seeded step of its own, so that one
fault meets them at three moments.
"""

import random
import secrets
import signal
import time
from contextlib import ExitStack

import pytest

from tests.hosts.lab import wait_for
from tests.hosts.services import Postgres
from tests.hosts.user import STEPS, TOKEN, Case, outcome, platform, wait_for_nodes


class Cluster:
    """A head that takes no runs, two workers that could each take all, and PostgreSQL."""

    def __init__(self, lab):
        self.lab, self.database = lab, Postgres(lab.desk)
        token = secrets.token_hex(32)
        for host in lab.hosts.values():
            (host.home / ".ray").mkdir()
            (host.home / ".ray/auth_token").touch(mode=0o600)
            (host.home / ".ray/auth_token").write_text(token)
            host.environment["RAY_AUTH_TOKEN_PATH"] = TOKEN
        lab.desk.environment["RAY_ADDRESS"] = "head:6379"
        self.start_head()
        for worker in lab.workers:
            self.join(worker)
        undisturbed = Case(lab, "undisturbed", [1])
        undisturbed.release()
        undisturbed.submit()
        [run] = undisturbed.ended()
        self.expected = outcome(run, lab.head.home / "scenebench")

    def start_head(self):
        up = ["platform", "cluster", "up", f"--host={self.lab.head.ip}", "--cpus=0"]
        self.lab.head.run(*up, SCENEBENCH_DATABASE_URL=self.database.url)

    def join(self, worker):
        worker.run("platform", "cluster", "join", "head:6379", "--cpus=3")

    def case(self, name, count=3):
        wait_for_nodes(self.lab.desk, *self.lab.workers)
        return Case(self.lab, name, random.Random(name).sample(range(3, STEPS - 2), count))

    def stored(self, case):
        """The ids of all runs of this case that the database holds."""
        query = (
            "SELECT id FROM runs JOIN details ON run = number WHERE spec LIKE %s ORDER BY number"
        )
        return [row[0] for row in self.database.query(query, f'%"case": "{case.name}"%')]

    def check(self, case, *, attempts, retries):
        """Let the runs go, and check how they end."""
        case.release()
        for run in case.ended():
            assert outcome(run, self.lab.head.home / "scenebench") == self.expected
            [shown] = platform(self.lab.desk, "show", run["run"])
            outcomes = [attempt["outcome"] for attempt in shown["attempts"]]
            assert (len(outcomes), run["retries"]) == (attempts, retries), outcomes
            assert outcomes.index("Finished.") == attempts - 1
        assert self.stored(case) == case.ids


@pytest.fixture(scope="module")
def cluster(lab):
    return Cluster(lab)


def kill_workers(notes):
    for note in notes:
        note["host"].run("kill", "-KILL", note["pid"])


def assert_resumed(case, past=0):
    """Each run did the step at which it was struck again, and no earlier one."""
    for hold in case.holds:
        assert case.spans(hold) == [(1, hold + past), (hold, STEPS)]


def test_worker_killed(cluster):
    case = cluster.case("worker")
    case.submit()
    kill_workers(case.held())
    cluster.check(case, attempts=2, retries=1)
    assert_resumed(case)


def test_node_cut_off_and_later_back(cluster, lab):
    case = cluster.case("cut")
    victim, spare = lab.workers
    spare.run("platform", "cluster", "down")
    case.submit()
    assert {note["host"] for note in case.held()} == {victim}
    cluster.join(spare)
    with victim.unplugged():
        assert {note["host"] for note in case.held(attempt=1)} == {spare}
        case.release(victim)  # the stale attempts go on, and have checkpoints to deliver
    wait_for_nodes(lab.desk, victim, spare)
    cluster.check(case, attempts=2, retries=1)
    assert [case.spans(hold)[1] for hold in case.holds] == [(hold, STEPS) for hold in case.holds]


def test_head_killed_and_restarted(cluster, lab):
    case = cluster.case("head")
    case.submit()
    case.held()
    lab.head.power_off()
    lab.head.boot()
    cluster.start_head()
    case.held(attempt=1)
    cluster.check(case, attempts=2, retries=0)
    assert [case.spans(hold)[1] for hold in case.holds] == [(hold, STEPS) for hold in case.holds]


def test_submitter_killed(cluster, lab):
    case = cluster.case("submitter")
    submitter = lab.desk.start("platform", "submit", *case.arguments)
    case.held()
    lab.desk.signal("platform", signal.SIGKILL)
    lab.desk.finish(submitter, status=-signal.SIGKILL)
    case.ids = cluster.stored(case)
    cluster.check(case, attempts=1, retries=0)


def test_database_down_for_30_seconds(cluster):
    case = cluster.case("database")
    case.submit()
    case.held()
    cluster.database.crash()
    try:
        case.release()  # so the runs also come to their ends meanwhile
        time.sleep(30)
    finally:
        cluster.database.start()
    cluster.check(case, attempts=1, retries=0)


@pytest.mark.parametrize("where", ["workers", "head"])
def test_disk_full_during_a_checkpoint(cluster, lab, where):
    case = cluster.case(f"disk-of-{where}")
    case.submit()
    case.held()
    with ExitStack() as full:
        for host in lab.workers if where == "workers" else [lab.head]:
            full.enter_context(host.disk_full())
        case.release(past=0)
        notes = case.held(past=1)
    kill_workers(notes)  # to show that the checkpoint before the failed one is still good
    cluster.check(case, attempts=2, retries=1)
    assert_resumed(case, past=1)


# Where in the transaction that finishes a run its writer is stopped, and the attempts that this
# takes. At the commit, the database goes on without the writer, who never learns of it.
FINAL_WRITE = {
    "results": ("TRIGGER stall AFTER INSERT ON results FOR EACH ROW", 2),
    "scores": ("TRIGGER stall AFTER INSERT ON scores", 2),
    "commit": (
        "CONSTRAINT TRIGGER stall AFTER INSERT ON results INITIALLY DEFERRED FOR EACH ROW",
        1,
    ),
}
STALL = """CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END'"""
STALLED = "SELECT client_port FROM pg_stat_activity WHERE wait_event = 'advisory'"


def holder(host, port):
    """The id of the process that has this port, if any."""
    return host.run("ss", "-Htanp", f"sport = :{port}").partition("pid=")[2].partition(",")[0]


@pytest.mark.parametrize("moment", FINAL_WRITE)
def test_owner_killed_during_the_final_write(cluster, lab, moment):
    trigger, attempts = FINAL_WRITE[moment]
    case = cluster.case(f"final-{moment}", count=1)
    case.release()
    database = cluster.database
    database.query(f"{STALL}; CREATE {trigger} EXECUTE FUNCTION stall()")
    try:
        with database.connect() as gate:
            gate.execute("SELECT pg_advisory_lock(1)")
            case.submit()
            [(port,)] = wait_for(lambda: database.query(STALLED), "the final write")
            writer = holder(lab.head, port)
            lab.head.run("kill", "-KILL", writer)
            seen = "SELECT status, (SELECT count(*) FROM scores WHERE run = number) FROM runs"
            assert database.query(f"{seen} WHERE id = %s", *case.ids) == [("running", 0)]
    finally:
        database.query("DROP FUNCTION stall CASCADE")
    wait_for(lambda: holder(lab.head, 6380) not in ("", writer), "Ray to restart the owner")
    cluster.check(case, attempts=attempts, retries=0)
    assert case.spans(*case.holds) == [(1, STEPS)]  # it was not trained again


def test_one_of_two_workers_on_two_hosts_killed(cluster, lab):
    case = cluster.case("pair", count=1)
    case.submit("--workers=2", "--cpus=2")  # no host has room for both
    [hold] = case.holds
    wait_for(lambda: case.spans(hold) == [(1, hold)] * 2, "both workers to be held")
    notes = [attempt[-1] for attempt in case.attempts(hold)]
    assert {note["host"] for note in notes} == set(lab.workers)
    kill_workers(notes[:1])
    case.release()
    [run] = case.ended()
    assert (run["status"], run["retries"]) == ("finished", 1), run["error"]
    assert case.spans(hold)[2:] == [(hold, STEPS)] * 2
