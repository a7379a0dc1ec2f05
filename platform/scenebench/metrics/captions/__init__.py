"""BLEU, METEOR, ROUGE-L, CIDEr and the PTB tokeniser, equal to pycocoevalcap's, without Java."""

from .bleu import bleu_scores
from .meteor import meteor_scores
from .scoring import Measures, References, score_captions
from .tokenizer import tokenize

__all__ = ["Measures", "References", "bleu_scores", "meteor_scores", "score_captions", "tokenize"]
