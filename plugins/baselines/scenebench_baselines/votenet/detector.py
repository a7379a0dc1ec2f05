"""The detector: seeds vote, votes cluster, and each cluster proposes a box."""

from dataclasses import fields

import numpy as np
import torch
from torch import Tensor, nn

from scenebench.api import Batch, Detector, InputError, Losses, Regions, Setup, take
from scenebench_kernels import farthest_point_sample
from scenebench_kernels.boxes import count_points_in_boxes, nms_3d

from .abstraction import SetAbstraction
from .backbone import Backbone, Seeds
from .losses import proposal_losses, vote_loss
from .options import VoteNetOptions
from .proposals import MEAN_SIZES, Head, Proposals, Voting

MIN_POINTS = 5  # in a box that is reported
NMS_IOU = 0.25
MIN_REPORTED_SCORE = 0.05


class VoteNet(Detector):
    modalities = ("scan",)
    min_score = 0.5
    mean_sizes: Tensor

    def __init__(self, options: VoteNetOptions, setup: Setup) -> None:
        super().__init__()
        if setup.point_features is None:
            raise InputError(
                "votenet needs point clouds, and this data set is read without them. "
                "Use a preset with points, or the detector gt-boxes."
            )
        if setup.classes != tuple(MEAN_SIZES):
            raise InputError(
                f"votenet has mean sizes for ScanNet's 18 classes ({', '.join(MEAN_SIZES)}), but "
                f"the data set has: {', '.join(setup.classes) or 'none'}. Map its classes to "
                "these, in this order, or use the detector gt-boxes."
            )
        self.options = options
        self.width = options.width
        self.backbone = Backbone(setup.point_features, options)
        self.voting = Voting(self.backbone.width)
        self.clustering = SetAbstraction(
            self.backbone.width, [self.width] * 3, options.cluster_radius, options.cluster_neighbors
        )
        self.head = Head(self.width)
        self.register_buffer("mean_sizes", torch.tensor(list(MEAN_SIZES.values())))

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

    def propose(self, points: Tensor, features: Tensor) -> tuple[Seeds, Tensor, Proposals]:
        """The seeds, where they vote (B, S, 3), and what the clusters of those votes propose."""
        seeds = self.backbone(points, features)
        votes, vote_features = self.voting(seeds)
        # The kernels refuse NaN. A run that diverges should reach its losses and be told which.
        finite = votes.nan_to_num().clamp(-1e9, 1e9)
        positions = take(finite, farthest_point_sample(finite, self.options.proposals))
        clusters = self.clustering(finite, vote_features, positions)
        return seeds, votes, self.head(positions, clusters)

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
        assert batch.points is not None
        assert regions.class_probabilities is not None
        tensors = batch.points, regions.boxes, regions.scores, regions.class_probabilities
        scans = zip(*(tensor.numpy(force=True) for tensor in tensors), strict=True)
        kept = np.zeros(regions.mask.shape, dtype=np.bool_)
        for row, (points, boxes, scores, probabilities) in zip(kept, scans, strict=True):
            # A box removes only those that score lower, so the score test can come first.
            left = np.flatnonzero(scores > MIN_REPORTED_SCORE)
            left = left[count_points_in_boxes(points, boxes[left]) >= MIN_POINTS]
            classes = probabilities[left].argmax(-1)
            row[left[nms_3d(boxes[left], scores[left], NMS_IOU, classes)]] = True
        return torch.from_numpy(kept).to(regions.mask.device)

    def advance(self, progress: float) -> None:
        """Halve BatchNorm's momentum after each ninth of the run, down to `min_momentum`."""
        momentum = max(0.5 ** (1 + int(9 * progress)), self.options.min_momentum)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm1d):
                module.momentum = momentum
