"""The stages that look at a scan's camera frames, for the 2D baselines of Scan2Cap's paper."""

from .crops import FrameCrops, FrameCropsOptions
from .detector import FrameMasks, FrameMasksOptions

__all__ = ["FrameCrops", "FrameCropsOptions", "FrameMasks", "FrameMasksOptions"]
