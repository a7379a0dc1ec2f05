"""MUCH: MUtual Coupling enHancement of scene recognition and dense captioning (ACM MM 2019)."""

from collections.abc import Iterable

from scenebench.api import Component, Method, Metric, hookimpl

from .analyses import accuracy_by_captions, scene_shares
from .annotated import AnnotatedBoxes, AnnotatedCaptions, AnnotatedOptions
from .embeddings import DecoderState, LstmText, LstmTextOptions, TfIdf, Word2Vec, Word2VecOptions
from .mutual import MutualLstm, MutualOptions
from .poolings import Average, CategoryRegionWise, CategoryWise, PoolingOptions, RegionWise, Voting
from .region_classifier import MlpOptions
from .scene_classifiers import Fusion, FusionOptions, Smn, SmnOptions, Svm, SvmOptions
from .scene_nms import SceneNms, SceneNmsOptions


@hookimpl
def scenebench_detectors() -> Iterable[Component]:
    return [Component("annotated-boxes", AnnotatedOptions, AnnotatedBoxes)]


@hookimpl
def scenebench_decoders() -> Iterable[Component]:
    return [
        Component("mutual-lstm", MutualOptions, MutualLstm),
        Component("annotated-captions", AnnotatedOptions, AnnotatedCaptions),
    ]


@hookimpl
def scenebench_selectors() -> Iterable[Component]:
    return [Component("scene-nms", SceneNmsOptions, SceneNms)]


@hookimpl
def scenebench_region_classifiers() -> Iterable[Component]:
    return [
        Component("tfidf", MlpOptions, TfIdf),
        Component("word2vec", Word2VecOptions, Word2Vec),
        Component("lstm-text", LstmTextOptions, LstmText),
        Component("decoder-state", MlpOptions, DecoderState),
    ]


@hookimpl
def scenebench_poolings() -> Iterable[Component]:
    return [
        Component("average", PoolingOptions, Average),
        Component("region", PoolingOptions, RegionWise),
        Component("category", PoolingOptions, CategoryWise),
        Component("category-region", PoolingOptions, CategoryRegionWise),
        Component("voting", PoolingOptions, Voting),
    ]


@hookimpl
def scenebench_scene_classifiers() -> Iterable[Component]:
    return [
        Component("smn", SmnOptions, Smn),
        Component("svm", SvmOptions, Svm),
        Component("fusion", FusionOptions, Fusion),
    ]


@hookimpl
def scenebench_metrics() -> Iterable[Metric]:
    return [
        Metric("scene-shares", "image-captioning", scene_shares, by_scene_class=True),
        Metric("accuracy-by-captions", "scene-recognition", accuracy_by_captions),
    ]


@hookimpl
def scenebench_methods() -> Iterable[Method]:
    shared = {
        "detector": "rpn",
        "relation_encoders": ["image-context"],
        "pooling": "category-region",
        "scene_classifier": "svm",
        # The paper gives no schedule. This is that of Yang et al., whose model it extends.
        "words": {"learn": True, "width": 512, "min_count": 15},
        "search": {"max_words": 10},
        "train": {
            "steps": 300_000,
            "batch_size": 1,
            "optimizer": "sgd",
            "learning_rate": 1e-3,
            "momentum": 0.98,
            "schedule": "halving",
            "clip_norm": 40.0,
        },
    }
    much = {"decoder": "mutual-lstm", "selector": "scene-nms", "region_classifier": "decoder-state"}
    encoded = {"decoder": "joint-lstm", "selector": "nms", "region_classifier": "lstm-text"}
    return [
        Method("much", shared | much),
        Method("encoded-captions", shared | encoded),
        # The control for fusion: the same networks, without the captions.
        Method("fused-cnns", {"scene_classifier": "fusion", "train": {"epochs": 0}}),
    ]
