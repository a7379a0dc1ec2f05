"""The tutorial's files and commands, in its order."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.registry.installing import installed

ROOT = Path(__file__).parents[2]
# For time, the runs are smaller and need no Ray.
SMALLER = {"train_scenes: 100, val_scenes: 40": "train_scenes: 4, val_scenes: 6", ": 6}\n$": ": 1}"}


def test_the_tutorial_works(platform, tmp_path, monkeypatch):
    page = (ROOT / "docs/tutorial.md").read_text().partition("## A larger example")[0]
    monkeypatch.chdir(tmp_path)
    site, said = tmp_path / "site", {}
    site.mkdir()
    for name, language, text in re.findall(r"(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```", page, re.S):
        if name:
            for long, short in SMALLER.items() if language == "yaml" else ():
                text = re.sub(long, short, text)
            Path(name).write_text(text)
        for line in text.splitlines() if language == "sh" else ():
            program, *words = shlex.split(line)
            if program == "pip":
                offline = ["--no-deps", "--no-build-isolation", "--target", site]
                subprocess.run([sys.executable, "-m", "pip", *words, *offline], check=True)
                continue
            with installed(site):
                status, said[line], errors = platform(
                    *words, *["--in-process"] * ("submit" in words)
                )
            assert (program, status) == ("platform", 0), errors

    first, _, one_file, by_name = (out for line, out in said.items() if " submit " in line)
    assert "platform submit more quick.yaml --seeds 3 --name base-of-" in first
    assert "B - A" in said["platform compare base mine"]
    assert "the noise of scenes and seeds" in one_file
    assert "neighbors=5" in said["platform plugins list my-encoder"]
    assert "One seed cannot" in by_name
