import json

from tests.registry.installing import installed
from tests.registry.test_snapshots import TINY, encoder


def test_they_stop_no_command_that_does_not_use_them(platform, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    crash = "print('hello')\nraise RuntimeError('no CUDA')"
    with installed(tmp_path, crash=crash, rival=encoder(names=("slgc", "more"))):
        settings = [f"--set={setting}" for setting in TINY]
        status, out, _ = platform("submit", "more", "demo", *settings, "--in-process", "--json")
        run = json.loads(out)  # which the plugin's greeting would spoil
        assert (status, run["status"]) == (0, "finished")
        shown = platform("show", run["run"], "--json")[1]
        assert '"package": "rival"' not in shown
        assert '"package": "scenebench"' in shown
        assert platform("evaluate", run["run"], "--in-process")[0] == 0
        assert platform("plugins", "new", "metric", "mine")[0] == 0
        assert platform("plugins", "check", "./mine")[0] == 0

        status, _, errors = platform("plugins", "list")
        assert status == 0
        assert "crash (crash): RuntimeError: no CUDA, at crash.py line 2" in errors
        for name in ("slgc", "more"):
            assert f"{name!r} of rival is ignored" in errors
