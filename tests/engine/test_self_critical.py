from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from scenebench import api, engine
from scenebench.engine.self_critical import Critic
from scenebench.errors import RunError
from scenebench.runs.reward import CiderReward
from tests.engine.toys import COLORS, VOCABULARY, Flags, Halves, OneWord, flags, toy_pipeline

EOS = api.Vocabulary.EOS
OPTIONS = engine.TrainOptions(
    steps=60, batch_size=9, learning_rate=0.1, self_critical=True, samples=8, device="cpu"
)


class Bigrams(api.Decoder):
    """The next word follows from the region and the last word. It also learns a number."""

    def __init__(self, options=None, setup=None):
        super().__init__()
        self.table = nn.Parameter(torch.zeros(3, len(VOCABULARY), len(VOCABULARY)))
        self.number = nn.Parameter(torch.zeros(()))
        self.drop = nn.Dropout(0.99)

    def logits(self, features, words):
        return torch.einsum("mc,cmv->mv", self.drop(features), self.table[:, words])

    def forward(self, batch, context, search):
        def step(words, state):
            return self.logits(state[0], words), state

        self.said = api.search_words(step, (context.features,), replace(search, max_words=3))
        return self.said

    def losses(self, batch, context, matches):
        return {"caption": self.table.sum(), "number": (self.number - 1) ** 2}


@given(seed=st.integers(0, 999), samples=st.integers(2, 4), heat=st.sampled_from([0.5, 1.0]))
def test_the_gradient_is_reinforce_s_with_the_other_samples_as_baseline(seed, samples, heat):
    torch.manual_seed(seed)
    decoder, features = Bigrams().eval(), torch.randn(3, 3)
    nn.init.normal_(decoder.table)
    real = torch.ones(3, 1, dtype=torch.bool)
    context = api.Context(features, features[:, None], real, scene=torch.tensor([0, 0, 1]))
    # Target 2 has two references, and no region overlaps the box of target 1.
    target, region = torch.tensor([2, 1, 0, 2]), torch.tensor([0, 0, 1, 0])
    matches = api.Matches(target, target != 1, None, (), None, None, region)
    worth = {("a", "y"): 1.0, ("b", "z"): -3.0}

    def reward(texts, objects):
        return np.array([len(text) * worth[o] for text, o in zip(texts, objects, strict=True)])

    critic = Critic(reward, samples, VOCABULARY, api.Search(mode="beam", temperature=heat))
    losses = critic.losses([("x", "y"), ("z",)], decoder, api.Batch(("a", "b")), context, matches)

    captions = [[word for word in row if word] for row in decoder.said.words.tolist()]
    assert len(captions) == 2 * samples
    total, rewards = 0, []
    for t, rate, group in ((0, 1, captions[:samples]), (2, -3, captions[samples:])):
        earned = [rate * len(VOCABULARY.decode(words)) for words in group]
        rewards += earned
        for k, words in enumerate(group):
            advantage = earned[k] - fmean(earned[:k] + earned[k + 1 :])
            # A fourth word is the forced end, and markers are never drawn.
            for last, word in zip([api.Vocabulary.SOS, *words], words[:3], strict=False):
                logits = features[t] @ decoder.table[:, last] / heat
                total = total - advantage * logits[EOS:].log_softmax(0)[word - EOS]
    expected = torch.autograd.grad(total / sum(map(len, captions)), decoder.table)
    found = torch.autograd.grad(losses["minus reward"], decoder.table)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert losses["minus reward"].item() == pytest.approx(-fmean(rewards), abs=1e-4)
    assert list(losses) == ["minus reward", "number"]


class Renumbered(Flags):
    """Its samples list their regions in another order than its annotations do."""

    def sample(self, scene_id, annotations, rng, *, augment):
        turned = replace(
            annotations,
            boxes=annotations.boxes[::-1],
            region_ids=annotations.region_ids[::-1],
            descriptions=tuple(replace(d, region=1 - d.region) for d in annotations.descriptions),
        )
        return super().sample(scene_id, turned, rng, augment=augment)


@pytest.mark.parametrize("positives", [None, 2])
def test_a_toy_learns_its_captions_from_the_reward_alone(positives):
    pipeline, points = toy_pipeline(Halves, Bigrams), []
    pipeline.stages["halves"].positives = positives
    scenes = engine.Scenes(Renumbered(), Flags().annotations("train"))
    reward = CiderReward(scenes.annotations)
    engine.train(pipeline, scenes, OPTIONS, report=points.append, reward=reward)

    for scene_id, scene in engine.predict(pipeline, flags("val"), torch.device("cpu")).items():
        assert scene.captions[:2] == tuple(COLORS[int(digit)] for digit in scene_id[-2:])
    first, last = (-points[i].losses["bigrams/minus reward"] for i in (0, -1))
    assert first < 2 < 7 < last <= 7.5  # with its markers, one word has no 4-gram
    assert pipeline.stages["bigrams"].number.item() == pytest.approx(1, abs=0.1)


def test_a_step_that_matches_no_reference_teaches_no_words():
    pipeline, scenes = toy_pipeline(Halves, Bigrams), flags("train")
    pipeline.stages["halves"].min_iou = 1
    engine.train(pipeline, scenes, replace(OPTIONS, steps=2), reward=pytest.fail)
    assert not pipeline.stages["bigrams"].table.any()


def test_a_decoder_that_does_not_sample_fails_with_the_reason():
    with pytest.raises(RunError, match="no gradient"):
        engine.train(toy_pipeline(Halves, OneWord), flags("train"), OPTIONS, reward=pytest.fail)
