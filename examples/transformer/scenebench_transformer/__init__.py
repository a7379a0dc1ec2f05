"""Transformer stages for scenebench, written against its public API alone."""

from collections.abc import Iterable

from scenebench.api import Component, Method, hookimpl

from .decoder import DecoderOptions, TransformerDecoder
from .encoder import EncoderOptions, RelativeEncoder

SCENEBENCH_API = 1


@hookimpl
def scenebench_relation_encoders() -> Iterable[Component]:
    return [Component("relative-attention", EncoderOptions, RelativeEncoder)]


@hookimpl
def scenebench_decoders() -> Iterable[Component]:
    return [Component("transformer-decoder", DecoderOptions, TransformerDecoder)]


@hookimpl
def scenebench_methods() -> Iterable[Method]:
    recipe = {
        "detector": "votenet",  # for images: --set detector=rpn
        "relation_encoders": ["relative-attention"],
        "decoder": "transformer-decoder",
        # MORE's schedule, so that the two compare.
        "train": {"steps": 153_000, "batch_size": 12, "learning_rate": 1e-4, "weight_decay": 1e-5},
    }
    return [Method("transformer", recipe)]
