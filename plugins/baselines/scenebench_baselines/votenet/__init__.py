"""VoteNet: Qi et al., Deep Hough Voting for 3D Object Detection in Point Clouds (ICCV 2019)."""

from .detector import VoteNet
from .options import VoteNetOptions

__all__ = ["VoteNet", "VoteNetOptions"]
