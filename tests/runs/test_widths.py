import pytest

from scenebench.config import resolve
from scenebench.errors import InputError
from scenebench.runs.plan import plan_training
from tests.registry.test_snapshots import TINY, encoder, write


def plan(tmp_path, source, *overrides):
    file = write(tmp_path / "widths_of.py", source)
    return plan_training(resolve(str(file), "demo", [*TINY, *overrides]))


@pytest.mark.parametrize(
    ("right", "wrong", "overrides", "message"),
    [
        ("setup.context_width", "128", [], "width 96, and its layer `project` takes 128"),
        ("self.width = options.width", "self.width = 9", [], "width 8, and its `self.width` is 9"),
        ("super().__init__()", "pass", [], r"mine cannot be built. .*widths_of.py line 14"),
        ("self.width = options.width", "pass", [], "cannot be built. .*plugins check` on mine"),
        ("", "", ["relation_encoders=[mine,otag]"], "otag reads a graph"),
        (
            "(RelationEncoder):",
            "(RelationEncoder):\n    modalities = ('image',)",
            [],
            "takes images",
        ),
    ],
)
def test_stages_that_cannot_fit_are_refused_in_planning(tmp_path, right, wrong, overrides, message):
    with pytest.raises(InputError, match=message):
        plan(tmp_path, encoder().replace(right, wrong), *overrides)


def test_a_stage_that_needs_real_input_is_let_through(tmp_path):
    source = encoder().replace(
        "        return Context", "        batch.points[0]\n        return Context"
    )
    assert "mine" in plan(tmp_path, source).plugins
