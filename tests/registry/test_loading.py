import pytest

from scenebench.config import resolve
from scenebench.errors import InputError
from scenebench.registry import load_registry
from tests.registry.installing import installed

PLUGIN = """
from dataclasses import dataclass
from scenebench.api import Component, Decoder, RelationEncoder, hookimpl

@dataclass(frozen=True)
class Options:
    pass

class Mine({base}):
    pass

@hookimpl
def {hook}():
    yield Component({name!r}, Options, Mine)
"""


def plugin(name="mine", base="RelationEncoder", hook="scenebench_relation_encoders"):
    return PLUGIN.format(name=name, base=base, hook=hook)


def test_built_in_stages_arrive_through_entry_points():
    registry = load_registry()
    assert registry.problems == ()
    assert registry.find("detector", "votenet").component.build.__module__.startswith(
        "scenebench_baselines"
    )
    assert {"more", "votenet"} <= {e.name for e in registry.entries if e.kind == "method"}


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("import missing_library", "ModuleNotFoundError"),
        ("raise SystemExit('no CUDA')", "no CUDA"),
        (plugin(hook="scenebench_relation_encoder"), "unknown hook"),
        (plugin(base="Decoder"), "must extend RelationEncoder"),
        (plugin(name="My.Encoder"), "lower-case"),
        ("x = 1\n1 / 0", "at broken.py line 2"),
        ("from scenebench.api import Future\nSCENEBENCH_API = 2", "Upgrade scenebench"),
        ("SCENEBENCH_API: int = 0\n" + plugin(), "needs version 0 of the plugin API"),
        ("SCENEBENCH_API = '1'\n" + plugin(), "plain number"),
    ],
)
def test_a_broken_plugin_is_listed_and_the_others_work(tmp_path, source, error):
    with installed(tmp_path, broken=source, sound=plugin("fine")) as registry:
        (problem,) = registry.problems
        assert error in problem.error
        entry = registry.find("relation-encoder", "fine")
        assert (entry.package, entry.version) == ("sound", "1.2")
        with pytest.raises(InputError, match=r"broken .* did not load"):
            registry.find("relation-encoder", "mine")


def test_a_name_claimed_twice_names_both_and_spares_the_rest(tmp_path):
    with installed(tmp_path, rival=plugin("slgc")) as registry:
        with pytest.raises(InputError, match=r"scenebench .* and rival"):
            resolve("slgc", "demo")
        with pytest.raises(InputError, match=r"scenebench .* and rival"):
            resolve("more", "demo", ["relation_encoders=[slgc]"])
        # MORE means its own.
        assert resolve("more", "demo").stages[1].options.neighbors == 4
        assert "rival" in registry.problems[0].error
        assert registry.find("relation-encoder", "otag").package == "scenebench"


def test_the_source_hash_follows_the_source(tmp_path):
    with installed(tmp_path, mine=plugin()) as registry:
        entry = registry.find("relation-encoder", "mine")
        before = entry.source_hash()
        (tmp_path / "mine.py").write_text(plugin() + "WIDTH = 2\n")
        assert entry.source_hash() != before
