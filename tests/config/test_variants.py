import pytest

from scenebench.config import refuse_idle, resolve, variants
from scenebench.errors import InputError

FILE = """
extends: demo
sweep:
  slgc.layers: [1, 2]
variants:
  whole:
  plain:
    relation_encoders: [slgc]
    train: {epochs: 3}
    sweep: {slgc.layers: [3]}
"""


def specs(config, overrides=(), sweeps=(), plugin="more"):
    found = variants(config, overrides, sweeps)
    resolved = {v.label: resolve(plugin, str(config), overrides, variant=v) for v in found}
    refuse_idle(overrides, list(resolved.values()))
    return resolved


def options(spec, name):
    return next(stage.options for stage in spec.stages if stage.name == name)


@pytest.fixture
def written(tmp_path):
    def write(text=FILE):
        (tmp_path / "table.yaml").write_text(text)
        return tmp_path / "table.yaml"

    return write


def test_repeated_sweeps_make_a_product_whose_labels_tell_the_runs_apart():
    found = specs("demo", sweeps=["relation_encoders=[slgc,otag],[]", "train.epochs=1, 2"])
    assert [(s.method, len(s.stages), s.train.epochs) for s in found.values()] == [
        ('more (relation_encoders=["slgc", "otag"], train.epochs=1)', 4, 1),
        ('more (relation_encoders=["slgc", "otag"], train.epochs=2)', 4, 2),
        ("more (relation_encoders=[], train.epochs=1)", 2, 1),
        ("more (relation_encoders=[], train.epochs=2)", 2, 2),
    ]


def test_a_file_s_variants_each_get_its_sweep_or_their_own(written):
    found = specs(written())
    assert {label: options(spec, "slgc").layers for label, spec in found.items()} == {
        "whole/slgc.layers=1": 1,
        "whole/slgc.layers=2": 2,
        "plain/slgc.layers=3": 3,
    }
    assert found["plain/slgc.layers=3"].method == "more (plain, slgc.layers=3)"


def test_set_pins_a_swept_key_and_changes_only_what_the_variants_share(written):
    found = specs(written(), ["slgc.layers=4", "train.epochs=9", "otag.width=8"])
    assert [(label, spec.train.epochs) for label, spec in found.items()] == [
        ("whole", 9),
        ("plain", 3),
    ]
    assert "keeps its own train.epochs" in found["plain"].notes[0]


@pytest.mark.parametrize(
    ("overrides", "sweeps", "message"),
    [
        ([], ["seed"], "expected KEY=A,B"),
        ([], ["seed=1,,2"], "expected KEY=A,B"),
        ([], ["seed=1,1"], "value '1' twice"),
        ([], ["seed=1", "seed=2"], "given twice"),
        (["seed=1"], ["seed=2,3"], "both --set and --sweep"),
        ([], ["train.epocs=1,2"], "--sweep: unknown key .* 'train.epochs'"),
        ([], ["train.epochs=1,many"], "cannot be 'many'"),
        ([], ["gt-boxes.width=1,2"], "not among this run's stages"),
        (["gt-boxes.width=8"], ["seed=1,2"], "not among this run's stages"),
        ([], ["extends=a,b"], "belongs in a config file"),
        ([], [f"{key}=1,2,3,4,5,6,7,8,9,10,11" for key in "abc"], "over 1,000 runs"),
    ],
)
def test_a_bad_sweep_is_named(overrides, sweeps, message):
    with pytest.raises(InputError, match=message):
        specs("demo", overrides, sweeps)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sweep: {seed: 1}", "list of values"),
        ("sweep: [seed]", "list of values"),
        ("sweep: {extends: [demo, vg]}", "cannot be swept"),
        ("variants: [a, b]", "each run's name"),
        ("variants: {a: {sed: 1}}", "variant a: unknown key 'sed'"),
        ("variants: {a: {variants: {}}}", "top of the file"),
        ("variants: {a: {from: b}, b: {}}", "must come earlier"),
        ("variants: {a: {sweep: {seed: [1, 2]}}, b: {from: a}}", "be one run"),
    ],
)
def test_a_bad_file_is_named(written, text, message):
    with pytest.raises(InputError, match=message):
        specs(written(f"extends: demo\n{text}"))


def test_an_earlier_run_s_options_override_presets_and_yield_to_the_user():
    parent = resolve("more", "demo", ["slgc.width=8", "otag.width=8", "words.width=8"]).to_json()
    spec = resolve("more", "demo", ["otag.width=16"], parent=parent)
    assert [options(spec, "slgc").width, options(spec, "otag").width] == [8, 16]
    assert spec.words.width == 8


def test_a_preset_that_freezes_the_captioner_takes_the_earlier_run_s_and_keeps_its_own_keys():
    parent = resolve("much", "demo-images")
    spec = resolve("encoded-captions", "sun397", parent=parent.to_json())
    assert spec.frozen == ("rpn", "image-context", "mutual-lstm")
    assert spec.method == "encoded-captions (mutual-lstm)"
    assert options(spec, "rpn") == options(parent, "rpn")
    assert options(spec, "mutual-lstm").branches == "lstm-s"
