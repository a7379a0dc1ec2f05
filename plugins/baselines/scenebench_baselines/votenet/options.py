"""VoteNet's sizes. The defaults are the paper's."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class VotingOptions:
    # One entry for each of the four set abstractions. The second one's points are the seeds.
    points: tuple[int, ...] = (2048, 1024, 512, 256)
    radii: tuple[float, ...] = (0.2, 0.4, 0.8, 1.2)  # metres
    neighbors: tuple[int, ...] = (64, 32, 16, 16)
    backbone_scale: float = 1.0  # multiplies the widths of the backbone and the voting layers
    cluster_radius: float = 0.3  # metres
    cluster_neighbors: int = 16
    width: int = 128  # of the vote clustering, the head and the features handed on
    min_momentum: float = 0.05  # where BatchNorm's schedule stops falling

    def __post_init__(self) -> None:
        for name in ("points", "radii", "neighbors"):
            if len(values := getattr(self, name)) != 4:
                raise ValueError(
                    f"{name} must have 4 entries, one for each set abstraction, not {len(values)}"
                )
        for name, value in vars(self).items():
            entries = value if isinstance(value, tuple | list) else [value]
            if not all(0 < entry < math.inf for entry in entries):
                raise ValueError(f"{name} must be positive and finite, not {value}")
        if list(self.points) != sorted(self.points, reverse=True) or self.points[-1] < 3:
            raise ValueError(
                f"points must not rise from level to level, nor fall below 3, as in {self.points}"
            )
        if self.min_momentum > 1:
            raise ValueError(f"min_momentum must be at most 1, not {self.min_momentum}")

    def scaled(self, *widths: int) -> list[int]:
        return [max(1, round(width * self.backbone_scale)) for width in widths]


@dataclass(frozen=True, kw_only=True)
class VoteNetOptions(VotingOptions):
    proposals: int = 256

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 2 <= self.proposals <= self.points[1]:
            raise ValueError(
                f"proposals must be from 2 to the number of seeds, which is the second entry of "
                f"points ({self.points[1]}), not {self.proposals}"
            )


@dataclass(frozen=True, kw_only=True)
class MaskVoteNetOptions(VotingOptions):
    cluster_radius: float = 5.0  # the one cluster spans the room
    cluster_neighbors: int = 512
    objects: int = 2  # drawn from each scan at each training step

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.objects < 2:
            raise ValueError(f"objects must be at least 2 for BatchNorm, not {self.objects}")
