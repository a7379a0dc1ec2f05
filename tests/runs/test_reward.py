import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.cider.cider_scorer import CiderScorer

from scenebench.records import Annotations, Description
from scenebench.runs.reward import CiderReward

sentences = st.lists(st.sampled_from("abcde"), max_size=6).map(" ".join)
regions = st.lists(st.lists(sentences, min_size=1, max_size=3), min_size=1, max_size=3)


def scene(references):
    """Its first box has no description, and the descriptions of its boxes are interleaved."""
    rows = sorted((k, i, s) for i, each in enumerate(references, 1) for k, s in enumerate(each))
    descriptions = tuple(Description(i, "", text, tuple(text.split())) for _, i, text in rows)
    ids = ("bare", *map(str, range(len(references))))
    return Annotations(np.zeros((len(ids), 6)), np.zeros(len(ids), int), ids, descriptions)


@given(st.lists(regions, min_size=2, max_size=3), st.data())
def test_the_reward_is_coco_s_cider_under_the_frequencies_of_all_train(train, data):
    reward = CiderReward({f"s{i}": scene(each) for i, each in enumerate(train)})
    items = {(f"s{i}", str(k)): x for i, each in enumerate(train) for k, x in enumerate(each)}
    asked = data.draw(st.lists(st.sampled_from(list(items)), min_size=1, max_size=4))
    captions = [data.draw(sentences) + data.draw(st.sampled_from(["", " new"])) for _ in asked]

    def coco(caption, item):  # in a corpus of all of train, whatever is being rewarded
        scorer = CiderScorer()
        for texts in items.values():
            scorer += (f"sos {caption} eos", [f"sos {text} eos" for text in texts])
        return scorer.compute_score()[1][list(items).index(item)]

    assert reward(captions, asked) == pytest.approx(list(map(coco, captions, asked)), abs=1e-9)
