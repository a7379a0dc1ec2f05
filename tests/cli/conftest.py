import sys

import pytest

from scenebench.cli import main


@pytest.fixture
def platform(monkeypatch, capsys):
    """Run a command, and return its exit status, stdout and stderr."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["platform", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call
