"""MORE: Jiao et al., Multi-Order RElation mining for dense captioning in 3D scenes (ECCV 2022)."""

from collections.abc import Iterable

from scenebench.api import Component, Method, Metric, hookimpl

from .decoder import AttentionDecoder, DecoderOptions
from .madgap import FEATURES, madgap
from .otag import Otag, OtagOptions
from .relations import relational_words
from .slgc import Slgc, SlgcOptions


@hookimpl
def scenebench_relation_encoders() -> Iterable[Component]:
    return [Component("slgc", SlgcOptions, Slgc), Component("otag", OtagOptions, Otag)]


@hookimpl
def scenebench_decoders() -> Iterable[Component]:
    return [Component("attention-gru", DecoderOptions, AttentionDecoder)]


@hookimpl
def scenebench_metrics() -> Iterable[Metric]:
    return [
        Metric("madgap", "scan-captioning", madgap, diagnostics=tuple(FEATURES)),
        Metric("relational-words", "scan-captioning", relational_words),
    ]


@hookimpl
def scenebench_methods() -> Iterable[Method]:
    recipe = {
        "detector": "votenet",
        "relation_encoders": ["slgc", "otag"],
        "decoder": "attention-gru",
        # Sec. 4.1. The paper's 50 epochs over 36,665 descriptions take this many steps.
        "train": {"steps": 153_000, "batch_size": 12, "learning_rate": 1e-4, "weight_decay": 1e-5},
    }
    return [Method("more", recipe)]
