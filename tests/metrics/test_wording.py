import pytest

from scenebench.data.catalog import BUILT_IN
from scenebench.metrics.wording import as_tokens
from tests.metrics.scenes import NEAR, SPANS, annotated, predicted, scored, values


@pytest.mark.parametrize(
    ("caption", "tokens"),
    [
        ("A brown Chair. It’s small, isn't it?", "a brown chair . it 's small , is n't it ?"),
        ("an L-shaped sofa (2.5 m).", "an l - shaped sofa ( 2.5 m ) ."),
        ("A T.V. ON THE WALL .", "a t.v. on the wall ."),
        ("two\nlines\u2028and  more ", "two lines and more"),
        ("Café ||| 🪑", "café ||| 🪑"),
    ],
)
def test_raw_text_is_written_as_the_references_are(caption, tokens):
    assert as_tokens(caption, punctuated=True) == tokens


def test_attached_marks_are_dropped_where_references_have_none():
    assert as_tokens("The left-hand chair, by the door.", punctuated=False) == (
        "the left hand chair by the door"
    )


@pytest.mark.parametrize(
    ("name", "folder", "punctuated"),
    [("scanrefer", "scanrefer-boxes", True), ("nr3d", "nr3d", False)],
)
def test_real_tokens_stay_as_they_are(real_data, name, folder, punctuated):
    options, dataset = BUILT_IN[name]
    scenes = dataset(options(root=real_data / folder)).annotations("val")
    descriptions = [d for scene in scenes.values() for d in scene.descriptions]
    assert any("." in d.tokens for d in descriptions) == punctuated
    texts = [" ".join(d.tokens[:length]) for d in descriptions for length in (8, 30)]
    assert [text for text in texts if as_tokens(text, punctuated=punctuated) != text] == []


def test_real_descriptions_are_split_as_scanrefer_splits_them(real_data):
    options, dataset = BUILT_IN["scanrefer"]
    scenes = dataset(options(root=real_data / "scanrefer-boxes")).annotations("val")
    same = [
        as_tokens(d.text, punctuated=True) == " ".join(d.tokens)
        for scene in scenes.values()
        for d in scene.descriptions
    ]
    assert sum(same) / len(same) > 0.98


def test_an_accent_matches_whether_it_is_composed_or_not():
    texts = ["a caf\u00e9 table", "a cafe\u0301 chair"]
    captions = ["a cafe\u0301 table", "a caf\u00e9 chair"]
    truth = {"s": annotated(SPANS, dict(enumerate(texts)))}
    for result in scored(truth, {"s": predicted(NEAR[:2], captions)}).values():
        assert values(result)["rouge@0.5"] == pytest.approx(100)
