"""Each check catches its own faults, and no other check's."""

import re
from pathlib import Path

import pytest
import torch

from scenebench.testing import assert_conforms, check_plugin
from tests.testing.faulty import OFFERS

FILE = Path(__file__).with_name("faulty.py")
NAMES = {kind: [item.name for item in items] for kind, items in OFFERS.items()}
MESSAGES = {
    "encoder-shapes-wrong-width": (
        r"Expected: Context.items as torch.float32 of shape \(T=\d+, K, self.width=9\)\s+"
        r"Came: +torch.float32 of shape \(\d+, 2, 8\)\s+Fix: +Have `self.width` say"
    ),
    "encoder-shapes-peeks": r"AttributeError: .*\(faulty.py, line \d+\)\s+Fix: .*`needs`",
    "encoder-inputs-in-place": r"Came: +regions.features changed by up to",
    "encoder-gradients-detached": r"Came: +none for project.weight, project.bias\n",
    "method-builds-unknown-key": r"unknown key 'train.rate'",
    "method-builds-two-modalities": r"rpn takes images, but the data set holds scans",
    "pooling-small-scenes-division": r"to be finite, .*on a scene with no region\n",
}


def check(name, folder):
    overrides = [f"dataset.root={folder}"] if name.startswith("dataset") else []
    (report,) = check_plugin(f"{FILE}:{name}", overrides=overrides)
    return report


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind, names in NAMES.items() for name in names[1:]]
)
def test_a_fault_fails_its_own_check_and_no_other(kind, name, tmp_path):
    report = check(name, tmp_path)
    (failed,) = report.failed
    assert name.startswith(f"{kind}-{failed}-"), str(report)
    outcome = next(outcome for outcome in report.outcomes if outcome.check == failed)
    assert all([outcome.expected, outcome.came, outcome.fix])
    assert re.search(MESSAGES.get(name, ""), str(report)), str(report)


@pytest.mark.parametrize("kind", NAMES)
def test_the_sound_plugin_passes_and_each_of_its_checks_has_a_faulty_one(kind, tmp_path):
    report = check(f"{kind}-sound", tmp_path)
    assert not report.failed, str(report)
    # All kinds of stage share the encoder's checks.
    family = kind if kind in ("dataset", "metric", "method") else "encoder"
    for outcome in report.outcomes:
        assert any(name.startswith(f"{family}-{outcome.check}-") for name in NAMES[family])


def test_an_authors_test_fails_with_the_report():
    with pytest.raises(AssertionError, match=MESSAGES["encoder-shapes-wrong-width"]):
        assert_conforms(f"{FILE}:encoder-shapes-wrong-width")
    assert MESSAGES.keys() <= {name for names in NAMES.values() for name in names}


def test_the_callers_random_numbers_and_gradient_mode_change_nothing():
    state = torch.get_rng_state()
    with torch.no_grad():
        assert_conforms(f"{FILE}:encoder-sound")
    assert torch.equal(state, torch.get_rng_state())
