"""The names by which runs are told apart."""

from typing import Literal

Modality = Literal["scan", "image"]  # what a data set holds
# What a run is scored on.
Task = Literal["scan-captioning", "image-captioning", "scene-recognition"]
# What the model was shown at prediction time. Only runs of one setting are ranked together.
Setting = Literal["detected", "annotated-boxes", "layout", "annotated-captions"]
