"""The commands as an author types them, in a new environment outside the checkout.

By default for one kind, and only after pip. SCENEBENCH_TEST_INSTALL, which `make test-install`
sets, tries all ten, by path too.
"""

import json
import os
import subprocess

import pytest

from scenebench.registry import KINDS
from tests.scaffold.sizes import small
from tests.test_install import PIP, install, wheel  # noqa: F401 (a fixture)

ALL = bool(os.environ.get("SCENEBENCH_TEST_INSTALL"))


@pytest.fixture(scope="module")
def scripts(wheel, tmp_path_factory):  # noqa: F811
    folder = tmp_path_factory.mktemp("environment")
    install("wheel alone", wheel, folder)
    return folder / "bin"


@pytest.mark.parametrize("kind", KINDS if ALL else ["decoder"])
def test_new_check_and_submit_pass_untouched(kind, scripts, tmp_path, monkeypatch):
    def platform(*words):
        done = subprocess.run([scripts / "platform", *words], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def check_and_submit(plugin, *flags):
        assert " 0 failed" in platform("plugins", "check", plugin)
        settings = [f"--set={setting}" for setting in small(kind, preset)]
        run = json.loads(platform("submit", plugin, preset, *settings, *flags, "--json"))
        assert run["status"] == "finished"
        assert name in json.dumps(run)

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    name = f"my-{kind}"
    preset = platform("plugins", "new", kind, name).split()[-1]
    if ALL:
        check_and_submit(f"./{name}")
    offline = ["--no-deps", "--no-build-isolation"]
    subprocess.run(
        [*PIP, "--python", scripts / "python", "install", *offline, f"./{name}"], check=True
    )
    (tmp_path / name).rename(tmp_path / "gone")
    check_and_submit(name, "--in-process")
