"""Detectors for images: the region proposal network, and annotated regions with its features."""

from .annotated import GtRegions
from .detector import Rpn
from .options import FeatureOptions, RpnOptions

__all__ = ["FeatureOptions", "GtRegions", "Rpn", "RpnOptions"]
