"""Scan2Cap's "mask VoteNet", which gives each annotated object a feature."""

from dataclasses import replace

import torch
from torch import Tensor

from scenebench.api import Batch, Losses, Regions, Setup, Truth, Vocabulary, box_centers

from .detector import VotingDetector
from .losses import proposal_losses, vote_loss
from .options import MaskVoteNetOptions


class MaskVoteNet(VotingDetector):
    """One pass for each object, over the whole scan with a channel that marks its points.

    It learns from the object's box and class alone: no caption's gradient reaches it.
    """

    needs = frozenset({"boxes"})

    def __init__(self, options: MaskVoteNetOptions, setup: Setup) -> None:
        super().__init__("mask-votenet", options, setup, clusters=1, extra_channels=1)
        self.objects = options.objects
        # Trained alone, it has no words, and need not pay a pass for every object at each step.
        self.alone = len(setup.vocabulary) <= Vocabulary.EOS + 1

    def forward(self, batch: Batch) -> tuple[Regions, Losses]:
        assert batch.truth is not None
        boxes, mask, training = batch.truth.boxes, batch.truth.mask, self.training
        features = boxes.new_zeros(*mask.shape, self.width)
        classes = boxes.new_zeros(*mask.shape, len(self.mean_sizes))
        if not (training and self.alone):
            with torch.no_grad():
                self.eval()
                for pair in mask.nonzero():
                    _, _, proposal = self.propose(*_marked(batch, *pair[:, None]))
                    features[*pair] = proposal.features[0, 0]
                    classes[*pair] = proposal.class_logits[0, 0].softmax(-1)
                self.train(training)
            # Older releases of torch would reuse the weights cast here, which take no gradient.
            torch.clear_autocast_cache()
        regions = Regions(boxes, mask.float(), features, mask, classes, box_centers(boxes))
        return regions, self._losses(batch, batch.truth) if training else {}

    def _losses(self, batch: Batch, truth: Truth) -> Losses:
        assert truth.classes is not None
        assert truth.point_regions is not None
        chances = truth.mask + 1e-9  # a scan without objects draws padding, which is masked
        region = chances.multinomial(self.objects, replacement=True).flatten()
        scene = torch.arange(len(region), device=region.device) // self.objects
        points, features = _marked(batch, scene, region)
        seeds, votes, proposals = self.propose(points, features)

        instances = truth.point_regions[scene]
        scans = Truth(truth.boxes[scene], truth.mask[scene], point_regions=instances)
        place = scene[:, None], region[:, None]
        own = Truth(truth.boxes[place], truth.mask[place], truth.classes[place])
        # The one proposal answers for the marked object, wherever its cluster lies.
        assigned = replace(proposals, positions=box_centers(own.boxes))
        losses = dict(proposal_losses(assigned, own, self.mean_sizes))
        del losses["objectness"]
        return {**vote_loss(points, seeds, votes, scans), **losses}


def _marked(batch: Batch, scene: Tensor, region: Tensor) -> tuple[Tensor, Tensor]:
    """For each of M objects, its scan's points (M, N, 3) and their features with the mark."""
    assert batch.points is not None
    assert batch.point_features is not None
    assert batch.truth is not None
    assert batch.truth.point_regions is not None
    mark = batch.truth.point_regions[scene] == region[:, None]
    return batch.points[scene], torch.cat([batch.point_features[scene], mark[..., None]], dim=-1)
