"""Self-critical training: Rennie et al. (CVPR 2017), with the other samples as the baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from scenebench.api import (
    Batch,
    Captions,
    Context,
    Decoder,
    Losses,
    Matches,
    Search,
    Vocabulary,
    mean_over,
)
from scenebench.errors import RunError

from .batches import map_tensors

# From captions, and the scene's id and the region's id of each, to a reward for each.
Reward = Callable[[Sequence[str], Sequence[tuple[str, str]]], NDArray[np.float64]]
LOSS = "minus reward"


@dataclass(eq=False)
class Critic:
    """Teaches a decoder by its own samples, in place of the references' words."""

    reward: Reward
    samples: int  # for each target
    vocabulary: Vocabulary
    search: Search
    has_others: bool = True  # the decoder may learn more than words, such as boxes or scenes

    def losses(
        self,
        region_ids: Sequence[Sequence[str]],
        decoder: Decoder,
        batch: Batch,
        context: Context,
        matches: Matches,
    ) -> Losses:
        """`region_ids` names the annotated boxes of each scene of the batch."""
        assert context.scene is not None
        assert matches.region is not None
        others = decoder.losses(batch, context, matches) if self.has_others else {}
        others = {name: loss for name, loss in others.items() if not name.endswith("caption")}
        self.has_others = bool(others)

        # A target is sampled once, however many of its references the batch holds.
        pairs = torch.stack([matches.target, matches.region], dim=1)[matches.mask]
        pairs = torch.unique(pairs, dim=0)
        if not len(pairs):
            return others
        targets, regions = pairs.unbind(1)
        places = zip(context.scene[targets].tolist(), regions.tolist(), strict=True)
        objects = [(batch.ids[scene], region_ids[scene][region]) for scene, region in places]

        rows = targets.repeat_interleave(self.samples)
        repeated = map_tensors(replace(context, graph=None), lambda part: part[rows])
        sampling = replace(self.search, mode="sample")
        captions = decoder(batch, replace(repeated, graph=context.graph), sampling)
        if not captions.log_probabilities.requires_grad:
            raise RunError(
                "train.self_critical: the log-probabilities of this decoder's captions have no "
                "gradient. Use a decoder that samples its words, or turn the option off."
            )
        groups = captions.target // self.samples
        texts = [self.vocabulary.decode(words) for words in captions.words.tolist()]
        rewards = self.reward(texts, [objects[group] for group in groups.tolist()])
        on_device = torch.tensor(rewards, dtype=torch.float32, device=groups.device)
        return {LOSS: policy_loss(captions, on_device, groups), **others}


def policy_loss(captions: Captions, rewards: Tensor, groups: Tensor) -> Tensor:
    """REINFORCE, per word as cross-entropy is. A baseline is the mean of the rest of the group.

    The value is minus the mean reward, since the surrogate's own would make a meaningless curve.
    """
    rest = torch.zeros_like(rewards).index_add(0, groups, rewards)[groups] - rewards
    advantages = rewards - rest / (groups.bincount()[groups] - 1).clamp(min=1)
    words = (captions.words != Vocabulary.PAD).sum()
    surrogate = -mean_over(
        "sampled words", (advantages * captions.log_probabilities.sum(1)).sum(), words
    )
    return surrogate - surrogate.detach() - rewards.mean()


def stop_dropout(model: nn.Module) -> None:
    """So that the policy that is sampled and rewarded is the one that predicts."""
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.eval()
