"""Training and prediction: from a data set and stages to plain predictions."""

from .checkpoints import Checkpoint, latest_checkpoint, save_checkpoint
from .frozen import FrozenRegions
from .loading import Scenes
from .memory import keep_freed_memory
from .options import TrainOptions, choose_device
from .pipeline import Pipeline, build_pipeline
from .prediction import fit, predict
from .training import train

__all__ = [
    "Checkpoint",
    "FrozenRegions",
    "Pipeline",
    "Scenes",
    "TrainOptions",
    "build_pipeline",
    "choose_device",
    "fit",
    "keep_freed_memory",
    "latest_checkpoint",
    "predict",
    "save_checkpoint",
    "train",
]
