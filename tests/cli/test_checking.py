import json
from pathlib import Path

import pytest

from tests.registry.test_snapshots import encoder, write

FAULTY = Path(__file__).parents[1] / "testing" / "faulty.py"


def test_a_stage_is_checked_for_each_modality_that_it_takes(platform):
    status, out, _ = platform("plugins", "check", "otag", "--set", "otag.width=8", "--json")
    reports = [json.loads(line) for line in out.splitlines()]
    assert status == 0
    assert [(r["name"], r["modality"], r["passed"]) for r in reports] == [
        ("otag", "scan", True),
        ("otag", "image", True),
    ]
    assert {outcome["status"] for r in reports for outcome in r["outcomes"]} == {"passed"}


def test_a_failure_exits_with_1_and_later_checks_wait_for_it(platform):
    plugin = f"{FAULTY}:encoder-shapes-wrong-width"
    status, out, _ = platform(
        "plugins", "check", plugin, "--set", f"{plugin.rpartition(':')[2]}.width=5"
    )
    assert status == 1
    assert "self.width=6" in out
    assert "skipped padding: mend `shapes` first" in out
    assert out.endswith("1 passed, 1 failed, 9 skipped\n")


def test_a_stage_that_draws_in_prediction_is_not_blamed_for_it(platform):
    status, out, _ = platform("plugins", "check", "nms", "--set", "nms.order=random")
    assert status == 0
    assert "skipped batch: it draws random numbers in prediction" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["otagg"], "otag"),
        (["./absent.py"], "does not exist"),
        (["otag", "--set", "width=8"], "Write otag.KEY=VALUE"),
        (["otag", "--set", "otag.widht=8"], "otag.width"),
        (["otag", "--set", "otag.width=0"], "at least 1"),
        (["more", "--set", "otag.widht=8"], "otag.width"),
        (["scanrefer"], "root"),
    ],
)
def test_bad_input_gets_one_message(platform, arguments, message):
    status, out, err = platform("plugins", "check", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_a_stage_named_as_a_key_of_configs_is_refused(platform, tmp_path):
    file = write(tmp_path / "mine.py", encoder(names=("train",)))
    status, _, err = platform("plugins", "check", file)
    assert (status, "is a key of configs" in err) == (2, True)
