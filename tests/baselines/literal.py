"""VoteNet as the paper words it: group, concatenate, convolve, normalise, ReLU, then the max."""

import torch
from torch.nn import functional

from scenebench.api import Detector
from scenebench_baselines.votenet import VoteNet
from scenebench_baselines.votenet.backbone import Seeds
from scenebench_baselines.votenet.losses import proposal_losses, vote_loss
from scenebench_baselines.votenet.proposals import Proposals
from scenebench_kernels import ball_query, farthest_point_sample, three_nn


def literal_votenet(detector: VoteNet) -> Detector:
    """Shares the weights and running statistics of `detector`, and starts in its mode."""
    return LiteralVoteNet(detector).train(detector.training)


def group(channels, index):
    """(B, C, N) and (B, M, K) give (B, C, M, K)."""
    flat = index.flatten(1)[:, None].expand(-1, channels.shape[1], -1)
    return channels.gather(2, flat).unflatten(2, index.shape[1:])


def convolve(layers, x):
    for layer in layers:
        x, norm = functional.conv2d(x, layer.weight[..., None, None]), layer.norm
        statistics = norm.running_mean, norm.running_var
        x = functional.batch_norm(
            x, *statistics, norm.weight, norm.bias, norm.training, norm.momentum, norm.eps
        ).relu_()
    return x


def project(linear, x):
    return functional.conv2d(x, linear.weight[..., None, None], linear.bias)[..., 0]


def abstract(module, points, features, count):
    """Points are (B, N, 3) and features (B, C, N)."""
    chosen = farthest_point_sample(points.detach().float(), count)
    centers = points.gather(1, chosen[..., None].expand(-1, -1, 3))
    places = points.detach().float(), centers.detach().float()
    index = ball_query(*places, module.radius, module.neighbors)
    offsets = (group(points.mT, index) - centers.mT[..., None]) / module.radius
    x = torch.cat([offsets, group(features, index)], dim=1)
    x = convolve([module.first, module.second, module.third], x)
    return chosen, centers, x.max(dim=3).values


def propagate(module, points, features, coarse_points, coarse_features):
    distances, index = three_nn(points.float(), coarse_points.float())
    weights = 1 / (distances + 1e-8)
    weights = weights / weights.sum(-1, keepdim=True)
    interpolated = (group(coarse_features, index) * weights[:, None]).sum(-1)
    x = torch.cat([interpolated, features], dim=1)
    return convolve([module.first, module.second], x[..., None])[..., 0]


class LiteralVoteNet(Detector):
    modalities = VoteNet.modalities
    min_score = VoteNet.min_score

    def __init__(self, detector):
        super().__init__()
        self.detector, self.width = detector, detector.width

    def forward(self, batch):
        net = self.detector
        sa, counts = net.backbone.abstractions, net.options.points
        chosen1, p1, f1 = abstract(sa[0], batch.points, batch.point_features.mT, counts[0])
        chosen2, p2, f2 = abstract(sa[1], p1, f1, counts[1])
        _, p3, f3 = abstract(sa[2], p2, f2, counts[2])
        _, p4, f4 = abstract(sa[3], p3, f3, counts[3])
        f3 = propagate(net.backbone.to_third, p3, f3, p4, f4)
        f2 = propagate(net.backbone.to_second, p2, f2, p3, f3)

        hidden = convolve(net.voting.layers, f2[..., None])
        votes = p2 + project(net.voting.offset, hidden).mT
        features = f2 + project(net.voting.residual, hidden)
        features = features / features.norm(dim=1, keepdim=True)

        _, positions, clusters = abstract(net.clustering, votes, features, net.options.proposals)
        out = project(net.head.output, convolve(net.head.layers, clusters[..., None])).mT
        proposals = Proposals(
            positions=positions,
            features=clusters.mT,
            objectness=out[..., :2],
            centers=positions + out[..., 2:5],
            size_logits=out[..., 5:23],
            size_residuals=out[..., 23:77].unflatten(-1, (18, 3)),
            class_logits=out[..., 77:],
        )
        losses = {}
        if self.training:
            seeds = Seeds(chosen1.gather(1, chosen2), p2, f2.mT)
            losses |= vote_loss(batch.points, seeds, votes, batch.truth)
            losses |= proposal_losses(proposals, batch.truth, net.mean_sizes)
        return proposals.decode(net.mean_sizes), losses

    def suppress(self, batch, regions):
        return self.detector.suppress(batch, regions)

    def advance(self, progress):
        self.detector.advance(progress)
