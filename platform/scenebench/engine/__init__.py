"""Training and prediction: from a data set and stages to plain predictions."""

from . import workers
from .checkpoints import Checkpoint, Place, latest_checkpoint, save_checkpoint
from .frozen import FrozenCaptions, FrozenRegions
from .learning import has_gradients, learn, learns
from .loading import Scenes
from .memory import is_out_of_memory, keep_freed_memory, weights_within
from .options import TrainOptions, choose_device
from .pipeline import Pipeline, build_pipeline
from .prediction import fit, is_fitted, predict
from .resuming import Keeper, stoppable
from .training import train

__all__ = [
    "Checkpoint",
    "FrozenCaptions",
    "FrozenRegions",
    "Keeper",
    "Pipeline",
    "Place",
    "Scenes",
    "TrainOptions",
    "build_pipeline",
    "choose_device",
    "fit",
    "has_gradients",
    "is_fitted",
    "is_out_of_memory",
    "keep_freed_memory",
    "latest_checkpoint",
    "learn",
    "learns",
    "predict",
    "save_checkpoint",
    "stoppable",
    "train",
    "weights_within",
    "workers",
]
