import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.errors import InputError
from scenebench.metrics.captions import tokenize
from scenebench.metrics.captions.ptb_rules import ABBREVIATIONS
from tests.metrics.captions.generated import odd_strings
from tests.metrics.captions.oracle import coco_tokenize

LINE_ENDS = ["\n", "\r", "\r\n", "\v", "\f", "\u2028", "\u2029"]


def differences(captions):
    lines = zip(captions, tokenize(captions), coco_tokenize(captions), strict=True)
    return [(caption, ours, theirs) for caption, ours, theirs in lines if ours != theirs]


def test_generated_strings_are_tokenised_as_java_does():
    rng = random.Random(0)
    alphabet = "aAnstxo019.,-'/_ ():<>@#&^=\\*!;\"+é"
    noise = ["".join(rng.choices(alphabet, k=rng.randint(1, 8))) for _ in range(10_000)]
    abbreviations = [
        f"{case(word)}.{rest}"
        for word in sorted(ABBREVIATIONS)
        for case in (str.lower, str.title, str.upper)
        for rest in (" x", "x", " 3")
    ]
    assert differences([*odd_strings(0, 15_000), *noise, *abbreviations, "jan.1"]) == []


def test_every_character_is_classed_as_java_classes_it():
    # Between these lie only ideographs, Hangul syllables, surrogates and private characters.
    spans = (
        range(0x20, 0x3500),
        range(0x4D00, 0x4E10),
        range(0x9FC0, 0xAC10),
        range(0xF900, 0x10100),
    )
    characters = [chr(code) for span in spans for code in span if chr(code) not in LINE_ENDS]
    assert differences([f"q{c}bq 1a{c} 1.{c}" for c in characters]) == []


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("A Man's DOG can't sit, (really)!", "a man 's dog ca n't sit -lrb- really -rrb-"),
        ("Un café à côté", "un café à côté"),
        ("a 🙂 chair", "a chair"),
        ("a lone \ud83d surrogate", "a lone surrogate"),
        ("a ||| b", "a | | | b"),
        ("...", ""),
        ("", ""),
    ],
)
def test_a_caption_gives_its_tokens(caption, expected):
    assert tokenize([caption]) == [expected]


@pytest.mark.parametrize("line_end", LINE_ENDS)
def test_a_line_end_in_a_caption_is_a_space_and_shifts_nothing(line_end):
    assert tokenize([f"a{line_end}chair", "a table", "a lamp"]) == ["a chair", "a table", "a lamp"]


def test_a_tag_left_open_does_not_swallow_the_next_caption():
    assert tokenize(['<a b="c', 'd"> e', "f"]) == ["< a b = c", "d > e", "f"]


def test_an_initial_loses_its_dot_before_a_caption_that_opens_a_sentence():
    assert tokenize(["plan B.", "A dog"])[0] == "plan b"
    assert tokenize(["plan B.", "a dog"])[0] == "plan b."


@given(st.lists(st.text(), max_size=4))
def test_any_text_leaves_the_captions_around_it_in_place(captions):
    lines = tokenize(["first", *captions, "last"])
    assert (lines[0], lines[len(captions) + 1 :]) == ("first", ["last"])


def test_no_captions_give_no_lines():
    assert tokenize([]) == []


def test_a_bare_string_is_refused():
    with pytest.raises(InputError, match="captions is of type str"):
        tokenize("a chair")
