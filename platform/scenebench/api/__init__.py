"""All that a plugin imports."""

from scenebench.data.base import Dataset, DatasetOptions
from scenebench.data.vocabulary import Vocabulary
from scenebench.errors import InputError
from scenebench.records import (
    Annotations,
    Description,
    FrameArrays,
    Modality,
    Predictions,
    Sample,
    Task,
)

from .backbones import load_backbone, normalize_pixels
from .batch import Batch, Sentences, Truth, scene_labels
from .boxes import (
    box_centers,
    box_iou,
    box_sizes,
    clip_boxes,
    decode_boxes,
    encode_boxes,
    image_frames,
)
from .frames import Frames
from .graph import Graph, check_chain, nearest_neighbors, take
from .hooks import Component, Method, Metric, hookimpl
from .lstm import CaptionLstm, LstmOptions
from .means import mean_over
from .outputs import Captions, Context, Matches, Regions, Targets, pad_regions
from .photos import ImageFeatures, SceneCnnOptions, check_sides
from .search import Search, State, Step, search_words
from .stages import (
    Decoder,
    Detector,
    Losses,
    Pooling,
    RegionClassifier,
    RelationEncoder,
    SceneClassifier,
    Selector,
    Setup,
    Stage,
)
from .suppression import suppress_captions
from .svm import LinearSvm, stratified_folds
from .teaching import caption_loss, mean_item
from .words import WordEmbedding

API_VERSION = 1  # a plugin declares the one it needs as `SCENEBENCH_API`

__all__ = [
    "API_VERSION",
    "Annotations",
    "Batch",
    "CaptionLstm",
    "Captions",
    "Component",
    "Context",
    "Dataset",
    "DatasetOptions",
    "Decoder",
    "Description",
    "Detector",
    "FrameArrays",
    "Frames",
    "Graph",
    "ImageFeatures",
    "InputError",
    "LinearSvm",
    "Losses",
    "LstmOptions",
    "Matches",
    "Method",
    "Metric",
    "Modality",
    "Pooling",
    "Predictions",
    "RegionClassifier",
    "Regions",
    "RelationEncoder",
    "Sample",
    "SceneClassifier",
    "SceneCnnOptions",
    "Search",
    "Selector",
    "Sentences",
    "Setup",
    "Stage",
    "State",
    "Step",
    "Targets",
    "Task",
    "Truth",
    "Vocabulary",
    "WordEmbedding",
    "box_centers",
    "box_iou",
    "box_sizes",
    "caption_loss",
    "check_chain",
    "check_sides",
    "clip_boxes",
    "decode_boxes",
    "encode_boxes",
    "hookimpl",
    "image_frames",
    "load_backbone",
    "mean_item",
    "mean_over",
    "nearest_neighbors",
    "normalize_pixels",
    "pad_regions",
    "scene_labels",
    "search_words",
    "stratified_folds",
    "suppress_captions",
    "take",
]
