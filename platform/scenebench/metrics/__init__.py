"""Caption metrics, protocols, statistics and predictions files. No torch."""

from typing import TYPE_CHECKING

from scenebench.exports import on_first_use

__all__ = [
    "PROTOCOLS",
    "Breakdown",
    "Change",
    "Confusion",
    "Difference",
    "as_corners",
    "breakdown",
    "changes",
    "choose_protocol",
    "confusion",
    "copy_predictions",
    "differences",
    "evaluate",
    "precision_table",
    "read_image_predictions",
    "read_predictions",
    "scene_means",
    "score_captions",
    "task_of",
    "write_predictions",
    "write_submission",
]

if TYPE_CHECKING:
    from .captions import score_captions
    from .comparison import Change, Difference, changes, differences
    from .evaluation import PROTOCOLS, choose_protocol, evaluate, task_of
    from .images.formats import as_corners
    from .images.precision import precision_table
    from .images.reading import read_image_predictions
    from .losses import Breakdown, breakdown
    from .reading import read_predictions
    from .scenes import Confusion, confusion
    from .statistics import scene_means
    from .writing import copy_predictions, write_predictions, write_submission
else:
    _MODULES = {
        "captions": ("score_captions",),
        "comparison": ("Change", "Difference", "changes", "differences"),
        "evaluation": ("PROTOCOLS", "choose_protocol", "evaluate", "task_of"),
        "images.formats": ("as_corners",),
        "images.precision": ("precision_table",),
        "images.reading": ("read_image_predictions",),
        "losses": ("Breakdown", "breakdown"),
        "reading": ("read_predictions",),
        "scenes": ("Confusion", "confusion"),
        "statistics": ("scene_means",),
        "writing": ("copy_predictions", "write_predictions", "write_submission"),
    }
    __getattr__ = on_first_use(__name__, _MODULES)
