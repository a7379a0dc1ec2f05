"""The detectors and methods that others are built on and compared with."""

from collections.abc import Iterable

from scenebench.api import Component, LstmOptions, Method, SceneCnnOptions, hookimpl

from .edgeconv import EdgeConv, EdgeConvOptions
from .frames import FrameCrops, FrameCropsOptions, FrameMasks, FrameMasksOptions
from .gru import PlainGru
from .gt_boxes import GtBoxes, GtBoxesOptions
from .image_context import ImageContext, ImageContextOptions
from .image_methods import FCLN, YANG
from .lstm import JointLstm, PlainLstm, PlainOptions
from .nms import Nms, NmsOptions
from .retrieval import Retrieval, RetrievalOptions
from .rpn import FeatureOptions, GtRegions, Rpn, RpnOptions
from .scan_methods import SCAN_METHODS
from .scene_cnn import MultiscaleCnn, MultiscaleOptions, SceneCnn
from .votenet import MaskVoteNet, MaskVoteNetOptions, VoteNet, VoteNetOptions


@hookimpl
def scenebench_detectors() -> Iterable[Component]:
    return [
        Component("votenet", options=VoteNetOptions, build=VoteNet),
        Component("gt-boxes", options=GtBoxesOptions, build=GtBoxes),
        Component("mask-votenet", options=MaskVoteNetOptions, build=MaskVoteNet),
        Component("frame-masks", options=FrameMasksOptions, build=FrameMasks),
        Component("rpn", options=RpnOptions, build=Rpn),
        Component("gt-regions", options=FeatureOptions, build=GtRegions),
    ]


@hookimpl
def scenebench_relation_encoders() -> Iterable[Component]:
    return [
        Component("edgeconv", options=EdgeConvOptions, build=EdgeConv),
        Component("frame-crops", options=FrameCropsOptions, build=FrameCrops),
        Component("image-context", options=ImageContextOptions, build=ImageContext),
    ]


@hookimpl
def scenebench_decoders() -> Iterable[Component]:
    return [
        Component("retrieval", options=RetrievalOptions, build=Retrieval),
        Component("gru", options=PlainOptions, build=PlainGru),
        Component("lstm", options=PlainOptions, build=PlainLstm),
        Component("joint-lstm", options=LstmOptions, build=JointLstm),
    ]


@hookimpl
def scenebench_selectors() -> Iterable[Component]:
    return [Component("nms", options=NmsOptions, build=Nms)]


@hookimpl
def scenebench_scene_classifiers() -> Iterable[Component]:
    return [
        Component("scene-cnn", options=SceneCnnOptions, build=SceneCnn),
        Component("multiscale-cnn", options=MultiscaleOptions, build=MultiscaleCnn),
    ]


@hookimpl
def scenebench_methods() -> Iterable[Method]:
    fitted = [
        Method(name, {"scene_classifier": name, "train": {"epochs": 0}})
        for name in ("scene-cnn", "multiscale-cnn")
    ]
    return [*SCAN_METHODS, FCLN, YANG, *fitted]
