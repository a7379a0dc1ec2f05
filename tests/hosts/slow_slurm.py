"""The sbatch script under Debian's Slurm, with one SCENEBENCH_HOME and SQLite for all hosts."""

import time

import pytest

from tests.hosts.lab import HOME, SHARED, wait_for
from tests.hosts.services import start_slurm
from tests.hosts.user import STEPS, Case, outcome, platform, wait_for_nodes


@pytest.fixture(scope="module")
def store(lab):
    """That home, as this process sees it."""
    start_slurm(lab)
    lab.desk.environment["SCENEBENCH_HOME"] = f"{SHARED}/scenebench"
    script = f"--out={SHARED}/cluster.sbatch"
    lab.desk.run("platform", "cluster", "init", "slurm", "--cpus=2", script)
    return lab.folder / "shared/scenebench"


@pytest.fixture(autouse=True)
def _no_jobs_are_left(lab, store):
    yield
    lab.desk.run("scancel", "--user=root")
    wait_for_no_jobs(lab)


def sbatch(lab, *arguments):
    return lab.desk.run("sbatch", "--parsable", f"--chdir={SHARED}", *arguments).strip()


def wait_for_no_jobs(lab):
    wait_for(lambda: not lab.desk.run("squeue", "--noheader"), "the jobs to end", every=1)


def test_jobs_on_one_node_keep_to_their_gpus_and_take_over_from_each_other(lab, store):
    node = lab.workers[0]
    sbatch(lab, "--array=1-2", f"--nodelist={node.name}", f"{SHARED}/cluster.sbatch")
    wait_for(lambda: len(list(store.glob("cluster/*-node.json"))) == 2, "both jobs to join")
    wait_for_nodes(lab.desk, node, node)
    case = Case(lab, "sharing", [3, 7])
    case.submit("--gpus=1")
    assert sorted(note["gpus"] for note in case.held()) == ["0", "1"]

    # The login node asks the head, and leaves the SQLite file to it.
    trace = ["strace", "-f", "-o", "trace", "-e", "trace=open,openat"]
    assert case.ids[0] in lab.desk.run(*trace, "platform", "runs")
    assert "head.json" in (opened := (lab.desk.home / "trace").read_text())
    assert "store.sqlite" not in opened

    [note] = store.glob("cluster/*-head.json")
    lab.desk.run("scancel", note.name.split("-")[1])
    case.release()
    wait_for(lambda: all(case.spans(hold)[-1][1] == STEPS for hold in case.holds), "the last steps")
    first, second = runs = case.ended()
    assert outcome(first, store) == outcome(second, store)
    assert [run["retries"] for run in runs] == [0, 0]


def test_a_run_checkpoints_and_moves_on_at_wall_time_and_at_preemption(lab, store):
    def update(*settings):
        lab.desk.run("scontrol", "update", *settings)

    def endings():
        return sum(log.read_text().count("Ending:") for log in store.glob("cluster/*-head.log"))

    def let_the_step_end(past, before):
        wait_for(lambda: endings() > before, "the signal")
        time.sleep(5)  # for the word to reach the run
        case.release(past=past)

    case = Case(lab, "requeued", [5])
    for file in ("probe.py", "tiny.yaml"):
        lab.desk.run("cp", file, SHARED)
    rarely = "--set=train.checkpoint_minutes=600"  # so any checkpoint is due to a signal
    job = sbatch(lab, f"{SHARED}/cluster.sbatch", *case.arguments, rarely)
    [first] = case.held()
    case.ids = [run["run"] for run in platform(lab.desk, "cluster", "status")[0]["runs"]]

    update(f"NodeName={first['host'].name}", "State=DRAIN", "Reason=test")  # for a head elsewhere
    before = endings()
    minutes = int(lab.desk.run("squeue", "-h", "-o", "%M", "-j", job).split(":")[0])
    update(f"JobId={job}", f"TimeLimit={minutes + 3}")
    let_the_step_end(0, before)
    update(f"JobId={job}", "TimeLimit=600")
    [second] = case.held(past=1, attempt=1)

    before = endings()
    host = second["host"].name
    sbatch(lab, "--partition=urgent", f"--nodelist={host}", "-c4", "--wrap=sleep 3600")
    let_the_step_end(1, before)
    [third] = case.held(past=2, attempt=2)
    case.release()
    [run] = case.ended()

    assert {note["host"] for note in (first, second, third)} == set(lab.nodes)
    assert case.spans(5) == [(1, 5), (6, 6), (7, STEPS)]
    assert (run["attempt"], run["retries"]) == (3, 0)
    undisturbed = Case(lab, "undisturbed", [1])
    undisturbed.release()
    undisturbed.submit()
    assert outcome(run, store) == outcome(*undisturbed.ended(), store)
    update(f"NodeName={first['host'].name}", "State=RESUME")


def test_an_idle_job_gives_its_node_back(lab):
    lab.desk.run("platform", "cluster", "init", "slurm", "--cpus=1", "--gpus=0", "--idle=30")
    job = sbatch(lab, f"{HOME}/cluster.sbatch")
    wait_for_no_jobs(lab)
    assert "JobState=COMPLETED" in lab.desk.run("scontrol", "show", "job", job)
    assert "No run for 30 s" in (lab.folder / "shared" / f"slurm-{job}.out").read_text()
    assert not any(each.name() == "raylet" for host in lab.nodes for each in host.processes())
