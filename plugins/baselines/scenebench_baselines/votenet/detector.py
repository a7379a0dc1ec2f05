"""The detector: seeds vote, votes cluster, and each cluster proposes a box."""

from dataclasses import fields

import torch
from torch import Tensor, nn

from scenebench.api import Batch, Detector, InputError, Losses, Regions, Setup, take
from scenebench_kernels import farthest_point_sample

from .abstraction import SetAbstraction
from .backbone import Backbone, Seeds
from .losses import proposal_losses, vote_loss
from .options import VoteNetOptions, VotingOptions
from .proposals import MEAN_SIZES, Head, Proposals, Voting
from .suppression import suppress_boxes


class VotingDetector(Detector):
    """The network that `votenet` and `mask-votenet` share."""

    modalities = ("scan",)
    mean_sizes: Tensor

    def __init__(
        self,
        name: str,
        options: VotingOptions,
        setup: Setup,
        clusters: int,
        extra_channels: int = 0,
    ) -> None:
        super().__init__()
        if setup.point_features is None:
            raise InputError(
                f"{name} needs point clouds, and this data set is read without them. "
                "Use a preset with points, or the detector gt-boxes."
            )
        if setup.classes != tuple(MEAN_SIZES):
            raise InputError(
                f"{name} has mean sizes for ScanNet's 18 classes ({', '.join(MEAN_SIZES)}), but "
                f"the data set has: {', '.join(setup.classes) or 'none'}. Map its classes to "
                "these, in this order, or use the detector gt-boxes."
            )
        self.options, self.clusters = options, clusters
        self.width = options.width
        self.backbone = Backbone(setup.point_features + extra_channels, options)
        self.voting = Voting(self.backbone.width)
        self.clustering = SetAbstraction(
            self.backbone.width, [self.width] * 3, options.cluster_radius, options.cluster_neighbors
        )
        self.head = Head(self.width)
        self.register_buffer("mean_sizes", torch.tensor(list(MEAN_SIZES.values())))

    def propose(self, points: Tensor, features: Tensor) -> tuple[Seeds, Tensor, Proposals]:
        """The seeds, where they vote (B, S, 3), and what the clusters of those votes propose."""
        seeds = self.backbone(points, features)
        votes, vote_features = self.voting(seeds)
        # The kernels refuse NaN. A run that diverges should reach its losses and be told which.
        finite = votes.nan_to_num().clamp(-1e9, 1e9)
        positions = take(finite, farthest_point_sample(finite, self.clusters))
        clusters = self.clustering(finite, vote_features, positions)
        return seeds, votes, self.head(positions, clusters)

    def advance(self, progress: float) -> None:
        """Halve BatchNorm's momentum after each ninth of the run, down to `min_momentum`."""
        momentum = max(0.5 ** (1 + int(9 * progress)), self.options.min_momentum)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm1d):
                module.momentum = momentum


class VoteNet(VotingDetector):
    min_score = 0.5

    def __init__(self, options: VoteNetOptions, setup: Setup) -> None:
        super().__init__("votenet", options, setup, options.proposals)

    def forward(self, batch: Batch) -> tuple[Regions, Losses]:
        assert batch.points is not None
        assert batch.point_features is not None
        if not self.training:
            return self._predict(batch.points, batch.point_features), {}
        assert batch.truth is not None
        seeds, votes, proposals = self.propose(batch.points, batch.point_features)
        losses = {
            **vote_loss(batch.points, seeds, votes, batch.truth),
            **proposal_losses(proposals, batch.truth, self.mean_sizes),
        }
        return proposals.decode(self.mean_sizes), losses

    def _predict(self, points: Tensor, features: Tensor) -> Regions:
        # Scan by scan: a matmul's rounding depends on its shape, and one changed bit in a vote
        # can change which clusters are sampled.
        scans = [
            self.propose(points[i, None], features[i, None])[2].decode(self.mean_sizes)
            for i in range(len(points))
        ]
        names = [field.name for field in fields(Regions) if field.name != "scene_features"]
        return Regions(**{name: torch.cat([getattr(s, name) for s in scans]) for name in names})

    def suppress(self, batch: Batch, regions: Regions) -> Tensor:
        return suppress_boxes(batch, regions)
