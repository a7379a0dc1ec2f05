"""What the lab's user types at the desk, and what the probe plugin notes on the hosts."""

import json
import shutil
from pathlib import Path

from safetensors.numpy import load_file

from tests.hosts.lab import wait_for

STEPS = 14  # of tiny.yaml


def platform(host, *arguments, **environment):
    """The lines of JSON that a command prints."""
    out = host.run("platform", *arguments, "--json", **environment)
    return [json.loads(line) for line in out.splitlines()]


def wait_for_nodes(desk, *hosts):
    def offered():
        [cluster] = platform(desk, "cluster", "status")
        return {n["name"] for n in cluster["nodes"] if n["cpus"] and n["state"] == "alive"}

    wait_for(lambda: offered() == {host.name for host in hosts}, "the nodes", every=2)


def weights(folder):
    """The model in a run's last checkpoint, as bytes that are equal only if every bit is."""
    tensors = load_file(max((folder / "checkpoints").glob("step-*")))
    return {name: tensor.tobytes() for name, tensor in tensors.items() if "probe" in name}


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
