"""METEOR 1.5 for English with normalisation (Denkowski and Lavie, WMT 2014), quirks included."""

from .formula import meteor_scores
from .statistics import meteor_statistics

__all__ = ["meteor_scores", "meteor_statistics"]
