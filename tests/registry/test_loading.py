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
        (plugin(hook="scenebench_relation_encoder"), "Did you mean 'scenebench_relation_encoders'"),
        (plugin().replace("yield", "return"), "must return a list"),
        (plugin().replace("Options, Mine", "Options(), Mine"), "do not call them"),
        (plugin().replace("pass\n\n@hook", "modalities = ()\n\n@hook"), "as in ('scan',)"),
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
    with installed(tmp_path, first=plugin(), second=plugin()) as registry:
        for name, overrides in (("mine", []), ("more", ["relation_encoders=[mine]"])):
            with pytest.raises(InputError, match=r"first .* and second|second .* and first"):
                resolve(name, "demo", overrides)
        assert "is offered by" in registry.problems[0].error
        assert resolve("more", "demo").notes == ()


@pytest.mark.parametrize("name", ["slgc", "more"])
def test_a_built_in_name_keeps_its_meaning_and_the_run_says_so(tmp_path, name):
    usual = resolve(name, "demo")
    with installed(tmp_path, rival=plugin(name)) as registry:
        spec = resolve(name, "demo")
        assert (spec.to_json(), spec.plugins()) == (usual.to_json(), usual.plugins())
        (problem,) = registry.problems
        assert f"{name!r} of rival is ignored" in problem.error
        assert problem.error in spec.notes
        assert problem.error not in resolve("scan2cap", "demo").notes


def test_the_source_hash_of_a_partial_follows_the_module_that_offers_it(tmp_path):
    source = (
        "from functools import partial\nfrom scenebench.api import Metric, hookimpl\n@hookimpl\n"
        "def scenebench_metrics(): yield Metric('mine', 'scan-captioning', partial(dict))\n"
    )
    with installed(tmp_path, mine=source) as registry:
        before = registry.find("metric", "mine").source_hash()
        (tmp_path / "mine.py").write_text(source + "# edited")
        assert registry.find("metric", "mine").source_hash() != before


def test_the_source_hash_follows_the_source(tmp_path):
    with installed(tmp_path, mine=plugin()) as registry:
        entry = registry.find("relation-encoder", "mine")
        before = entry.source_hash()
        (tmp_path / "mine.py").write_text(plugin() + "WIDTH = 2\n")
        assert entry.source_hash() != before
