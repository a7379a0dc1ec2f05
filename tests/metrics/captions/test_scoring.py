import math
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.errors import InputError
from scenebench.metrics.captions import (
    References,
    bleu_scores,
    meteor_scores,
    score_captions,
    tokenize,
)
from scenebench.metrics.captions.meteor import statistics
from tests.metrics.captions import corpora
from tests.metrics.captions.generated import WORDS, odd_strings, repetitive_sentences
from tests.metrics.captions.oracle import coco_scores, coco_tokenize
from tests.metrics.captions.oracle import java_meteor as java_meteor

CANDIDATES = ["a brown chair by the table", "two dogs are running", "a lamp"]
REFERENCES = [["the chair is next to a table", "a brown seat"], ["a dog runs"], ["a tall lamp"]]

sentences = st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join)
items = st.tuples(sentences, st.lists(sentences, min_size=1, max_size=4))


def grouped(lines, like):
    lines = iter(lines)
    return [[next(lines) for _ in item] for item in like]


def assert_scores_match(candidates, references, meteor):
    """Compare per item, since errors can cancel in a mean, and return the corpus scores."""
    expected = coco_scores(candidates, references, meteor)
    measures = References(references).measure(candidates)
    ours = {f"bleu{n + 1}": scores for n, scores in enumerate(bleu_scores(measures.bleu).T)}
    ours |= {"meteor": meteor_scores(measures.meteor)}
    ours |= {"rouge": measures.rouge, "cider": measures.cider}
    for name, (_, scores) in expected.items():
        np.testing.assert_allclose(ours[name], scores, rtol=0, atol=1e-9, err_msg=name)
    corpus = pytest.approx({name: score for name, (score, _) in expected.items()}, abs=1e-9)
    assert score_captions(candidates, references, tokenize=False) == corpus
    return corpus


@pytest.mark.parametrize("corpus", [corpora.coco, corpora.visual_genome, corpora.scanrefer])
def test_real_captions_get_the_tokens_and_scores_of_pycocoevalcap(corpus, real_data, java_meteor):
    candidates, references = corpus(real_data)
    flat = [reference for item in references for reference in item]
    candidate_lines, reference_lines = coco_tokenize(candidates), coco_tokenize(flat)
    assert tokenize(candidates) == candidate_lines
    assert tokenize(flat) == reference_lines
    scores = assert_scores_match(candidate_lines, grouped(reference_lines, references), java_meteor)
    assert score_captions(candidates, references) == scores


@given(corpus=st.lists(items, min_size=1, max_size=6))
def test_any_corpus_gets_the_scores_of_pycocoevalcap(corpus, java_meteor):
    # pycocoevalcap's CIDEr fails if all references are empty.
    candidates, references = zip(*corpus, ("a dog", ["the dog"]), strict=True)
    assert_scores_match(candidates, references, java_meteor)


@pytest.mark.parametrize(("count", "longest"), [(1500, 14), (40, 150)])
def test_repetitive_sentences_get_the_scores_of_pycocoevalcap(count, longest, java_meteor):
    candidates, *columns = (repetitive_sentences(seed, count, longest) for seed in range(3))
    assert_scores_match(candidates, list(zip(*columns, strict=True)), java_meteor)


def test_odd_untokenised_text_gets_the_scores_of_pycocoevalcap(java_meteor):
    a, b, c = (odd_strings(seed, 2500) for seed in range(3))
    candidates = [f"{x} {y}" for x, y in zip(a, b, strict=True)]
    references = [[y + z, f"{z} {x}"] for x, y, z in zip(a, b, c, strict=True)]
    assert_scores_match(candidates, references, java_meteor)


def test_a_pair_with_very_many_matches_gets_the_scores_of_pycocoevalcap(java_meteor):
    candidates = ["a dog", "the a " * 60, "a cat"]
    assert_scores_match(candidates, [["a dog"], ["a the the " * 40], ["cats"]], java_meteor)


def test_meteor_gives_the_statistics_of_the_java_program():
    measures = References([["the large dog"], ["a dog"]]).measure(["the big dog", "a dog"])
    synonym, full = measures.meteor.tolist()
    assert synonym == [3, 3, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 3, 3]
    assert meteor_scores([synonym, full]).tolist() == pytest.approx([0.9142857142857143, 1])


@given(st.lists(st.tuples(sentences, st.integers(0, 2)), max_size=6))
def test_a_candidate_scores_the_same_in_any_company(chosen):
    references = References(REFERENCES)
    together = references.measure([text for text, _ in chosen], [item for _, item in chosen])
    assert (together.bleu.shape, together.meteor.shape) == ((len(chosen), 10), (len(chosen), 23))
    for index, (text, item) in enumerate(chosen):
        alone = References(REFERENCES).measure([text] * 3)
        for name, values in vars(together).items():
            np.testing.assert_array_equal(values[index], getattr(alone, name)[item])


def test_batches_of_meteor_join_up(monkeypatch):
    whole = References(REFERENCES).measure(CANDIDATES).meteor
    monkeypatch.setattr(statistics, "_BATCH_PAIRS", 3)
    np.testing.assert_array_equal(References(REFERENCES).measure(CANDIDATES).meteor, whole)


def test_the_formulas_take_any_leading_axes():
    measures = References(REFERENCES).measure(CANDIDATES)
    weights = np.random.default_rng(0).integers(0, 3, (2, 5, 3))
    for formula, rows in ((bleu_scores, measures.bleu), (meteor_scores, measures.meteor)):
        one_by_one = [[formula(row) for row in block] for block in weights @ rows]
        np.testing.assert_allclose(formula(weights @ rows), one_by_one)
        assert not formula(0 * rows).any()


@pytest.mark.parametrize(
    "odd",
    ["A BROWN Chair by the table.", "a brown\nchair by\u2028the table", f"🙂 {CANDIDATES[0]}"],
)
def test_capitals_line_ends_and_emoji_change_no_score(odd):
    expected = score_captions(CANDIDATES, REFERENCES)
    assert score_captions([odd, *CANDIDATES[1:]], REFERENCES) == expected
    with_odd, plain = ([[text], *REFERENCES[1:]] for text in (odd, CANDIDATES[0]))
    assert score_captions(CANDIDATES, with_odd) == score_captions(CANDIDATES, plain)


def test_meteor_reads_a_line_end_in_untokenised_text_as_a_space():
    references = References([["a brown\r\nchair"]])
    assert meteor_scores(references.measure(["a\nbrown chair"]).meteor).tolist() == [1]


@given(st.lists(st.text(st.characters()), min_size=4, max_size=4), st.booleans())
def test_any_text_gets_finite_scores(texts, tokenized):
    scores = score_captions(texts[:2], [texts[2:], texts[3:]], tokenize=tokenized)
    assert all(0 <= score <= 10 for score in scores.values())


def test_empty_captions_score_zero():
    assert set(score_captions(["", "", "..."], REFERENCES).values()) == {0}


def test_cider_over_one_item_is_undefined_and_says_so():
    with pytest.warns(UserWarning, match="CIDEr is undefined over a single item"):
        scores = score_captions(["a dog"], [["a dog"]])
    assert math.isnan(scores["cider"])
    assert scores["meteor"] == scores["rouge"] == 1


def test_a_caption_of_the_greatest_length_is_scored():
    caption = "isn't " * 1000
    assert score_captions([caption, "a"], [[caption], ["a"]])["rouge"] == 1


def test_arrays_and_tuples_score_as_lists_do():
    references = tuple(np.array(item) for item in REFERENCES)
    assert score_captions(np.array(CANDIDATES), references) == score_captions(
        CANDIDATES, REFERENCES
    )


@pytest.mark.parametrize(
    ("candidates", "references", "message"),
    [
        (["a", "b"], [["a"]], "2 candidates and 1 lists of references"),
        (["a", "b"], [["a"], "b"], r"references\[1\] is of type str"),
        ("ab", [["a"], ["b"]], "candidates is of type str"),
        ({"x": "a"}, [["a"]], "candidates is of type dict"),
        ([["a"]], [["a"]], r"candidates\[0\] is of type list"),
        (["a"], [["a", None]], r"references\[0\]\[1\] is of type NoneType"),
        (["a", "b"], [["a"], []], r"references\[1\] is empty"),
        ([], [], "nothing to score"),
        (["a " * 1001], [["a"]], r"candidates\[0\] has 1,001 words, and the limit is 1,000"),
        (["a"], [["a" * 20_001]], "20,001 characters"),
        (["a", "%" * 3001], [["a"], ["a"]], "3,001 words"),
    ],
)
@pytest.mark.parametrize("tokenized", [True, False])
def test_bad_arguments_are_refused_with_their_place(candidates, references, message, tokenized):
    with pytest.raises(InputError, match=message):
        score_captions(candidates, references, tokenize=tokenized)


@pytest.mark.parametrize(
    ("items", "message"),
    [([3], r"items\[0\] is 3"), ([-1], "is -1"), ([0.5], "integers"), ([0, 1], "and 2 items")],
)
def test_bad_item_indices_are_refused(items, message):
    with pytest.raises(InputError, match=message):
        References(REFERENCES).measure(["a"], items)


def test_a_later_process_scores_without_java_numba_or_torch():
    expected = score_captions(CANDIDATES, REFERENCES)  # which also fills the caches
    script = (
        "import sys; from scenebench.metrics.captions import score_captions;"
        f"print(score_captions({CANDIDATES}, {REFERENCES}));"
        "print({'numba', 'torch', 'pycocoevalcap'} & set(sys.modules))"
    )
    result = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"PATH": ""},
        capture_output=True,
        text=True,
    )
    assert (result.stdout, result.stderr) == (f"{expected}\nset()\n", "")
