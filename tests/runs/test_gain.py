import shlex
from dataclasses import replace

import pytest

import scenebench
from scenebench.metrics import Difference
from scenebench.runs.gain import Command, describe_gain, verdict
from scenebench.store import open_store
from tests.examples.test_transformer import PACKAGE
from tests.registry.test_snapshots import TINY, encoder, write
from tests.scaffold.sizes import small

LAYOUT = [*TINY, "detector=gt-boxes", "dataset.points=0", "dataset.val_scenes=6"]


def submit(command, seeds=None):
    options = {"overrides": command.overrides, "freeze": command.freeze, "seeds": seeds}
    return scenebench.submit(
        command.plugin, command.config, from_run=command.from_run, in_process=True, **options
    )


def gain(runs, command):
    with open_store() as store:
        return describe_gain(store, runs, command)


def printed_submit(text):
    return shlex.split(next(line for line in text.splitlines() if "platform submit" in line))[2:]


def test_only_a_run_that_matches_is_a_base_and_the_printed_command_makes_one(tmp_path):
    file = write(tmp_path / "my encoder.py", encoder())
    command = Command(str(file), "demo", [*LAYOUT, "mine.width=4"])
    runs = submit(command)
    base = Command("more", "demo", LAYOUT)
    submit(replace(base, overrides=[*LAYOUT, "train.steps=2"]))
    text = gain(runs, command)
    assert "No finished run of more" in text
    assert printed_submit(text) == [*base.words()[2:], "--name", f"base-of-{runs[0].id}"]

    (made,) = submit(base)
    text = gain(runs, command)
    ours, theirs = (
        next(s.value for s in run.scores["vote2cap"] if s.name == "cider@0.5")
        for run in (runs[0], made)
    )
    assert f"{ours:.1f} against {theirs:.1f}, paired difference {ours - theirs:+.1f}" in text
    assert f"platform compare {made.id} {runs[0].id}" in text
    assert "One seed cannot" in text

    later = replace(command, from_run=made.id, freeze=["gt-boxes"])
    assert printed_submit(gain(submit(later), later))[-6:-2] == [
        *("--from", made.id, "--freeze", "gt-boxes")
    ]
    text = gain(submit(command, seeds=2), command)  # the base has only one of them
    assert "One seed cannot" in text
    assert printed_submit(text)[-4:-2] == ["--seeds", "2"]


def test_the_base_keeps_what_it_shares_with_the_run(tmp_path):
    file = write(tmp_path / "chained.py", encoder())
    config = write(tmp_path / "c.yaml", "extends: demo\nmine: {width: 4}")
    chain = ["relation_encoders=[slgc,mine]", "slgc.layers=2"]
    command = Command(str(file), str(config), [*LAYOUT, *chain])
    words = printed_submit(gain(submit(command), command))
    assert "slgc.layers=2" in words
    assert chain[0] not in words
    assert f'plugins=["{file}"]' in words  # or the config's `mine` would be unknown


def test_a_swap_into_another_setting_has_no_base():
    command = Command("more", "demo", [*TINY, "detector=gt-boxes"])
    text = gain(submit(command), command)
    assert "in the layout setting, and more in the detected setting" in text
    assert "platform submit" not in text


def test_a_method_that_cannot_read_the_data_is_no_base():
    overrides = [*small("stage", "demo-images"), "detector=rpn"]
    command = Command(f"{PACKAGE}:transformer", "demo-images", overrides)
    assert "cannot take these settings. votenet takes scans" in gain(submit(command), command)


def test_a_plain_method_has_no_base(tmp_path):
    config = write(tmp_path / "c.yaml", "extends: demo\ndetector: gt-boxes")
    for plugin in ("more", "attention-gru"):
        command = Command(plugin, str(config), TINY)
        assert gain(submit(command), command) == ""


@pytest.mark.parametrize(
    ("low", "high", "seeds", "said"),
    [
        (5, 9, 1, "One seed cannot"),
        (5, 9, 2, "a gain"),
        (-9, -5, 3, "a loss"),
        (-1, 9, 3, "within the noise"),
        (None, None, 3, "too few scenes"),
    ],
)
def test_one_seed_is_never_called_a_gain(low, high, seeds, said):
    assert said in verdict(Difference("m", 0, 7, None, None, 7, low, high, 0.001), seeds)
