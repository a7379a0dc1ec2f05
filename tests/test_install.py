"""An installed scenebench works outside the checkout, with no Java and no compiler on the PATH.

By default the wheel joins this environment's libraries. With SCENEBENCH_TEST_INSTALL, which
`make test-install` sets, the wheel and then the repository's git URL each get all of their own.
"""

import json
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.leaderboard.serving import board, first_page

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "-q"]
SOURCES = ["wheel", "git"] if os.environ.get("SCENEBENCH_TEST_INSTALL") else ["wheel alone"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [*PIP, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, ROOT]
    subprocess.run(build, check=True)
    return next(folder.iterdir())


def install(source, wheel, folder):
    venv.create(folder, symlinks=True)
    pip = [*PIP, "--python", folder / "bin/python", "install"]
    if source == "wheel alone":
        subprocess.run([*pip, "--no-deps", wheel], check=True)
        # Their own .pth files are not followed, so the checkout stays out of sight.
        libraries = Path(pytest.__file__).parents[1]
        site = sysconfig.get_path("purelib", vars={"base": folder})
        Path(site, "libraries.pth").write_text(str(libraries))
    else:
        target = wheel if source == "wheel" else f"git+{ROOT.as_uri()}"
        subprocess.run([*pip, "--only-binary=:all:", target], check=True)


def test_the_wheel_holds_every_file_of_the_packages(wheel):
    packages = [*ROOT.glob("*/scenebench*/"), *ROOT.glob("plugins/*/scenebench*/")]
    wanted = {
        file.relative_to(package.parent).as_posix()
        for package in packages
        if package.parent.name not in ("examples", "tests")
        for file in package.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        held = set(archive.namelist())
    assert "scenebench/py.typed" in wanted
    assert {name for name in held if ".dist-info/" not in name} == wanted
    assert any(name.endswith("licenses/LICENSE") for name in held)


@pytest.mark.parametrize("source", SOURCES)
def test_the_first_commands_work(source, wheel, tmp_path, monkeypatch):
    install(source, wheel, tmp_path / "new env")
    scripts = tmp_path / "new env/bin"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(scripts))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    if source != "wheel alone":
        monkeypatch.delenv("SCENEBENCH_CACHE")

    def run(*command):
        return subprocess.check_output(command, text=True)

    assert run("python", "-c", "import scenebench as s; print(s.__file__)").startswith(
        str(tmp_path)
    )
    small = ["--set=train.steps=2", "--set=dataset.train_scenes=4", "--set=dataset.val_scenes=2"]
    trained = json.loads(run("platform", "submit", "more", "demo", *small, "--json"))
    assert trained["status"] == "finished"

    write = "from scenebench.data.synthetic import *; import pathlib; write_rooms("
    run("python", "-c", write + "pathlib.Path('rooms'), train_scenes=1, val_scenes=2, seed=0)")
    run("platform", "export", trained["run"], "--predictions", "mine.json")
    scored = json.loads(
        run("platform", "score", "scanrefer", "mine.json", "--root=rooms", "--json")
    )
    assert "meteor@0.5" in [metric["name"] for metric in scored["metrics"]]

    run("platform", "plugins", "new", "relation-encoder", "mine")
    assert (tmp_path / "mine/pyproject.toml").is_file()
    with board(scripts / "python") as port:
        first_page(port, until=scored["run"])
