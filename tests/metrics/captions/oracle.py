"""pycocoevalcap as the oracle. Its tokeniser and METEOR need Java."""

import atexit
from functools import cache

import numpy as np
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer


@cache
def _meteor():
    # pytest sets a fixture up once per module that imports it, and Java takes seconds to start.
    meteor = Meteor()
    atexit.register(meteor.meteor_p.stdout.close)
    atexit.register(meteor.meteor_p.stderr.close)
    atexit.register(meteor.meteor_p.wait)
    atexit.register(meteor.meteor_p.stdin.close)
    return meteor


@pytest.fixture(scope="session")
def java_meteor():
    """pycocoevalcap's `Meteor`: one Java process for all tests."""
    return _meteor()


def coco_tokenize(captions):
    """One batch through the Java tokeniser."""
    return PTBTokenizer().tokenize({0: [{"caption": caption} for caption in captions]})[0]


def coco_scores(candidates, references, meteor):
    """Each metric's corpus score and per-item scores, for text that is already tokenised."""
    gts = {index: list(item) for index, item in enumerate(references)}
    res = {index: [candidate] for index, candidate in enumerate(candidates)}
    corpus, items = Bleu(4).compute_score(gts, res, verbose=0)
    scores = {f"bleu{n + 1}": (corpus[n], items[n]) for n in range(4)}
    for name, scorer in (("meteor", meteor), ("rouge", Rouge()), ("cider", Cider())):
        scores[name] = scorer.compute_score(gts, res)
    return {name: (float(corpus), np.array(items)) for name, (corpus, items) in scores.items()}
