import shlex
from types import SimpleNamespace

from scenebench.config import resolve
from scenebench.runs.reproduce import PLUGIN_PATH, command, config_file

PLUGIN = """
from scenebench.api import Component, hookimpl
from scenebench_more.otag import Otag, OtagOptions


class Nearest(Otag):
    pass


@hookimpl
def scenebench_relation_encoders():
    return [Component("nearest", OtagOptions, Nearest)]
"""


def test_a_plugin_that_was_named_by_its_path_keeps_its_place_in_the_chain(tmp_path):
    (plugin := tmp_path / "reproduced.py").write_text(PLUGIN)
    spec = resolve(str(plugin), "demo", ["relation_encoders=[slgc,nearest]"]).to_json()
    run = SimpleNamespace(id="a1", origin="trained", parent=None)
    (file := tmp_path / "a1.yaml").write_text(config_file(run, spec)[1])
    _, _, named, config, _, chain, _ = shlex.split(command(run, spec))
    assert (named, config) == (PLUGIN_PATH, file.name)
    assert resolve(str(plugin), str(file), [chain]).to_json()["config"] == spec["config"]
