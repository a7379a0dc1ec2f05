"""What the lab's user types at the desk, and what the probe plugin notes on the hosts."""

import hashlib
import json
import shutil
from pathlib import Path

from safetensors.numpy import load_file

from scenebench.cluster import quiet_environment
from tests.hosts.lab import HOME, wait_for

STEPS = 14  # of tiny.yaml
TOKEN = f"{HOME}/.ray/auth_token"


def platform(host, *arguments, **environment):
    """The lines of JSON that a command prints."""
    out = host.run("platform", *arguments, "--json", **environment)
    return [json.loads(line) for line in out.splitlines()]


def wait_for_nodes(desk, *hosts):
    """Until these, and no others, offer CPUs."""

    def offered():
        [cluster] = platform(desk, "cluster", "status")
        return sorted(node["name"] for node in cluster["nodes"] if node["cpus"])

    wait_for(lambda: offered() == sorted(host.name for host in hosts), "the nodes", every=2)


def launch(lab, *options):
    """Bring the three nodes up as the manual does."""
    names = [host.name for host in lab.nodes]
    lab.desk.run("platform", "cluster", "init", "ssh", *names, "--key=.ssh/id_ed25519", *options)
    ray_up(lab)
    lab.desk.environment |= {"RAY_ADDRESS": "head:6379", "RAY_AUTH_TOKEN_PATH": TOKEN}
    wait_for_nodes(lab.desk, *lab.nodes)


def ray_up(lab):
    quiet = {k: v for k, v in quiet_environment("ray").items() if k.startswith("RAY_USAGE")}
    lab.desk.run("ray", "up", "--disable-usage-stats", "--yes", "cluster.yaml", **quiet)


def outcome(run, store):
    """A finished run's metrics, and the bits of its last checkpoint's weights."""
    assert run["status"] == "finished", run["error"]
    tensors = load_file(max((store / "runs" / run["run"] / "checkpoints").glob("step-*")))
    weights = b"".join(tensors[name].tobytes() for name in sorted(tensors))
    assert any(metric["value"] for metric in run["metrics"])
    return run["metrics"], hashlib.sha256(weights).hexdigest()


class Case:
    """Runs that differ only in the step at which each is held, and so must all end the same."""

    def __init__(self, lab, name, holds):
        self.lab, self.name, self.holds = lab, name, sorted(holds)
        for file in ("probe.py", "tiny.yaml"):
            shutil.copy(Path(__file__).with_name(file), lab.desk.home)
        sweep = ",".join(map(str, self.holds))
        self.arguments = ["./probe.py", "tiny.yaml", "--rerun", "--cpus=1"]
        self.arguments += [f"--set=probe.case={name}", f"--sweep=probe.hold={sweep}"]
        self.ids = []

    def submit(self, *options, **environment):
        """Queue the runs, and return at once."""
        command = ["submit", *self.arguments, "--detach", *options]
        self.ids = [run["run"] for run in platform(self.lab.desk, *command, **environment)]

    def notes(self):
        """Every step that any attempt began, oldest first."""
        notes = [
            json.loads(line) | {"host": host}
            for host in self.lab.nodes
            if (file := host.notes / f"{self.name}.steps").exists()
            for line in file.read_text().split("\n")[:-1]
        ]
        return sorted(notes, key=lambda note: note["time"])

    def attempts(self, hold):
        """The notes of one run, for each process that trained it."""
        attempts = {}
        for note in self.notes():
            if note["hold"] == hold:
                attempts.setdefault((note["host"], note["pid"]), []).append(note)
        return list(attempts.values())

    def spans(self, hold):
        """The first and the last step of each of those processes."""
        return [(notes[0]["step"], notes[-1]["step"]) for notes in self.attempts(hold)]

    def held(self, past=0, attempt=0):
        """Wait until that attempt of each run is `past` steps beyond its hold; their notes."""

        def reached():
            found = [
                note
                for hold in self.holds
                for notes in self.attempts(hold)[attempt : attempt + 1]
                for note in notes
                if note["step"] == hold + past
            ]
            return found if len(found) == len(self.holds) else None

        return wait_for(reached, f"the runs of {self.name} to be held")

    def release(self, *hosts, past="all"):
        for host in hosts or self.lab.nodes:
            (host.notes / f"{self.name}.{past}").touch()

    def ended(self, **environment):
        """Wait until no run is queued or running; their lines."""

        def lines():
            runs = platform(self.lab.desk, "runs", **environment)
            ours = [run for run in runs if run["run"] in self.ids]
            assert len(ours) == len(self.holds)
            return None if {run["status"] for run in ours} & {"queued", "running"} else ours

        return wait_for(lines, f"the runs of {self.name} to end", every=3)
