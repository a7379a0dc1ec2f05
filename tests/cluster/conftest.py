import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.store.conftest import database, postgresql  # noqa: F401

ROOT = Path(__file__).parents[2]


@dataclass
class Machine:
    """A home in which commands run, as if on another machine that shares no disk."""

    home: Path

    def command(self, *arguments, **variables):
        environment = os.environ | {"SCENEBENCH_HOME": str(self.home), "PYTHONPATH": str(ROOT)}
        command = [sys.executable, "-m", "scenebench", *map(str, arguments)]
        return {"args": command, "env": environment | variables, "text": True}

    def run(self, *arguments, **variables):
        return subprocess.run(**self.command(*arguments, **variables), capture_output=True)

    def up(self, *options, **variables):
        done = self.run("cluster", "up", "--json", *options, **variables)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["address"]

    @property
    def token(self):
        return self.home / "cluster" / "token"

    @property
    def pid(self):
        return json.loads((self.home / "cluster" / "head.json").read_text())["pid"]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    made = Machine(tmp_path / "head")
    monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", str(made.token))
    yield made
    made.run("cluster", "down", "--grace=0")
