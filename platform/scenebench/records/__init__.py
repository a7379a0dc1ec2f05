"""Plain records that data sets, the engine, the metrics and the store exchange. No torch."""

from .annotations import Annotations, Description, FrameArrays, Sample, fingerprint
from .predictions import Predictions
from .progress import Progress, Report, silent
from .results import ProtocolResult, Score
from .supervision import UNSUPERVISED, Supervisor, Suspended, WorkerLost
from .tasks import Modality, Setting, Task

__all__ = [
    "UNSUPERVISED",
    "Annotations",
    "Description",
    "FrameArrays",
    "Modality",
    "Predictions",
    "Progress",
    "ProtocolResult",
    "Report",
    "Sample",
    "Score",
    "Setting",
    "Supervisor",
    "Suspended",
    "Task",
    "WorkerLost",
    "fingerprint",
    "silent",
]
