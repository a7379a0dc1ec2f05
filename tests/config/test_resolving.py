import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.config import reopen, resolve
from scenebench.config.layers import PRESETS
from scenebench.errors import InputError

CLEAN = "extends: demo\ntrain:\n  learning_rate: 0.0001\n  epochs: 3\nslgc:\n  layers: 2\n"


def names(spec):
    return [stage.name for stage in spec.stages]


def from_file(tmp_path, content, *overrides, plugin="more"):
    path = tmp_path / "my config é.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return resolve(plugin, str(path), overrides)


@pytest.mark.parametrize("preset", sorted(PRESETS))
def test_every_preset_takes_the_common_keys_and_survives_storage(preset):
    keys = ["dataset.root=rooms", "dataset.split=holdout", "train.epochs=2", "seed=5"]
    spec = resolve("more", preset, keys)
    assert (spec.train.epochs, spec.train.steps, spec.seed) == (2, None, 5)
    assert spec.dataset.options.root == Path("rooms").resolve()
    assert spec.method == "more"
    assert reopen(json.loads(json.dumps(spec.to_json()))) == replace(spec, frozen=())


def test_the_full_presets_set_each_method_s_schedule_in_steps():
    more, votenet = (resolve(method, "scanrefer-rgb") for method in ("more", "votenet"))
    assert (more.train.steps, more.train.learning_rate) == (153_000, 1e-4)
    assert (votenet.train.steps, votenet.train.learning_rate) == (27_000, 1e-3)
    assert names(votenet) == ["votenet"]


def test_set_overrides_a_file_which_overrides_its_preset_and_the_method(tmp_path):
    spec = from_file(tmp_path, CLEAN, "train.epochs=7")
    assert (spec.train.epochs, spec.train.learning_rate) == (7, 1e-4)
    assert spec.train.batch_size == resolve("more", "demo").train.batch_size != 12
    assert resolve("more", "scanrefer-rgb").train.batch_size == 12  # the method's
    assert spec.stages[1].options.layers == 2


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n") + "\r\n\r\n",
        CLEAN.replace("0.0001", "1e-4"),
        CLEAN.replace("slgc:\n  layers", "slgc.layers"),
        "---\n# mine\n" + CLEAN + "otag:\n  # width: 3\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_spec(tmp_path, content):
    assert from_file(tmp_path, content) == from_file(tmp_path, CLEAN)


def test_paths_in_a_file_start_at_its_folder(tmp_path):
    (tmp_path / "base.yaml").write_text("extends: demo\ndataset: {root: data}\nwords: {glove: ~/g}")
    spec = from_file(tmp_path, "extends: base.yaml")
    assert spec.dataset.options.root == tmp_path / "data"
    assert spec.words.glove == Path.home().resolve() / "g"
    typo = from_file(tmp_path, "extends: demo\ndataset: {root: ~nobody-here/data}")
    assert typo.dataset.options.root == tmp_path / "~nobody-here" / "data"


def test_a_stage_is_swapped_into_the_base_method_and_the_label_says_so():
    spec = resolve("otag", "demo")
    assert (names(spec), spec.method) == (["votenet", "otag", "attention-gru"], "more (otag)")
    assert "replaces the whole chain" in spec.notes[0]
    placed = resolve("otag", "demo", ["relation_encoders=[slgc,otag]"])
    assert (names(placed)[1:3], placed.notes) == (["slgc", "otag"], ())


def test_another_data_set_drops_only_the_preset_s_keys_that_it_lacks():
    spec = resolve("more", "demo", ["dataset.name=scanrefer"])
    assert spec.dataset.options.points == resolve("more", "demo").dataset.options.points


def test_freeze_takes_kinds_and_names():
    spec = resolve("more", "demo", freeze=["otag", "detector"])
    assert spec.frozen == ("votenet", "otag")
    assert reopen(spec.to_json()) == replace(spec, frozen=())
    with pytest.raises(InputError, match="Did you mean 'detector'"):
        resolve("more", "demo", freeze=["detecter"])


@pytest.mark.parametrize(
    ("plugin", "config", "override", "message"),
    [
        ("mroe", "demo", "seed=0", "Did you mean 'more'"),
        ("more", "dmeo", "seed=0", "Did you mean 'demo'"),
        ("more", "demo", "train.epocs=1", "Did you mean 'train.epochs'"),
        ("more", "demo", "trian.epochs=1", "Did you mean 'train.epochs'"),
        ("more", "demo", "epochs=1", "train.epochs"),
        ("more", "demo", "train=1", "is a section"),
        ("more", "demo", "train.epochs", "expected KEY=VALUE"),
        ("more", "demo", "train.epochs=many", "train.epochs cannot be 'many'"),
        ("more", "demo", "train.epochs=-1", "epochs cannot be negative"),
        ("more", "demo", "train.learning_rate=nan", "finite"),
        ("more", "demo", "train.device=gpu", "device 'gpu'"),
        ("more", "demo", "dataset.root=", "should be a path"),
        ("more", "demo", "seed=-1", "seed cannot be"),
        ("more", "demo", "decoder=rnn", "No decoder is named 'rnn'"),
        ("more", "demo", "relation_encoders=slgc", r"a list, as in \[a,b\]"),
        ("more", "demo", "relation_encoders=[slgc,slgc]", "two things"),
        ("votenet", "demo", "slgc.layers=2", "not among this run's stages"),
        ("otag", "demo", "relation_encoders=[slgc]", "leaves otag out"),
        ("votenet", "scanrefer-layout", "seed=0", "stage votenet, which scanrefer-layout"),
        ("more", "demo", "method=votenet", "more is a method itself"),
        ("more", "~nobody-here.yaml", "seed=0", "neither a file nor a preset"),
    ],
)
def test_a_bad_argument_is_named(plugin, config, override, message):
    with pytest.raises(InputError, match=message):
        resolve(plugin, config, [override])


BOMB = "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(20))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "train:\n  epochs: 1\n", "line 7: 'train' is given twice"),
        (CLEAN + "train.epochs: 1\n", "'train.epochs' is given twice"),
        (CLEAN + "gt-boxes: {widht: 1}\n", "Did you mean 'gt-boxes.width'"),
        (CLEAN + "seed: yes\n", "should be a number"),
        ("extends: demo\ntrain: {epochs: 1, steps: 1}", "either epochs or steps"),
        ("extends: my config é.yaml", "extends itself"),
        ("seed: 1", "names no data set"),
        ("a:\n\tb: 1", "line 2: not valid YAML"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("", "expected keys"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        pytest.param(BOMB, "at most 10,000 values", id="aliases"),
        pytest.param("#" * 1_000_001, "at most 1 MB", id="large"),
        pytest.param("[" * 5000, "not valid YAML", id="deep"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        from_file(tmp_path, content)


def test_a_trained_run_takes_other_data_but_not_other_training():
    stored = resolve("more", "demo").to_json()
    assert reopen(stored, ["search.mode=beam"]).search.mode == "beam"
    with pytest.raises(InputError, match="already trained"):
        reopen(stored, ["train.epochs=9"])


@given(
    key=st.sampled_from(["seed", "train.epochs", "votenet.radii", "metrics", "detector", "words"]),
    text=st.text("[]{}:,&*!-.e01 nul'", max_size=8),
)
def test_any_override_gives_a_spec_that_can_be_stored_or_a_message(key, text):
    try:
        spec = resolve("more", "demo", [f"{key}={text}"])
    except InputError:
        return
    assert reopen(spec.to_json()) == spec
