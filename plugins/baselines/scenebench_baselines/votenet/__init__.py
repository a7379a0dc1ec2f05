"""VoteNet: Qi et al., Deep Hough Voting for 3D Object Detection in Point Clouds (ICCV 2019)."""

from .detector import VoteNet
from .masked import MaskVoteNet
from .options import MaskVoteNetOptions, VoteNetOptions

__all__ = ["MaskVoteNet", "MaskVoteNetOptions", "VoteNet", "VoteNetOptions"]
