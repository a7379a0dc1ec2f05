"""The command that each file in experiments/ opens with."""

import re
from pathlib import Path

from scenebench.config import refuse_idle, resolve, variants

ROOT = Path(__file__).parents[1]


def command(file):
    """The plugin, the file and the `--set`s."""
    (text,) = re.findall(r"#   platform submit ((?:.*\\\n)*.*)", file.read_text())
    plugin, path = text.split()[:2]
    assert ROOT / path == file
    return plugin, file, re.findall(r"--set (\S+)", text)


def distinct_variants(file):
    """Resolve the file's command, whose runs must all differ."""
    plugin, path, overrides = command(file)
    found = variants(path, overrides)
    specs = [resolve(plugin, str(path), overrides, variant=variant) for variant in found]
    refuse_idle(overrides, specs)
    assert len({repr(spec.to_json()["config"]) for spec in specs}) == len(found)
    return found
