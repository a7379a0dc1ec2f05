"""LSTM-C and LSTM-S, which learn captions with the scene before and after them (MUCH, Sec. 3).

The two added positions have a vocabulary of their own: one word for each scene class, and a
marker that stands for "in". Captions leave this stage without them.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from scenebench.api import (
    Batch,
    CaptionLstm,
    Captions,
    Context,
    Decoder,
    InputError,
    Losses,
    LstmOptions,
    Matches,
    Search,
    Setup,
    mean_over,
)

State = tuple[Tensor, ...]
NO_SCENE = -1


@dataclass(frozen=True, kw_only=True)
class MutualOptions(LstmOptions):
    branches: Literal["both", "lstm-c", "lstm-s"] = "both"  # whose captions come out; both learn


class Branch(nn.Module, ABC):
    def __init__(self, options: LstmOptions, setup: Setup) -> None:
        super().__init__()
        self.lstm = CaptionLstm(options, setup)
        # The spread of the word vectors.
        self.marker = nn.Parameter(0.4 * torch.randn(setup.vocabulary.width))
        self.classify = nn.Linear(self.lstm.width, len(setup.vocabulary.scenes))

    @abstractmethod
    def before(self, state: State, scenes: Tensor) -> tuple[Tensor, State]:
        """The vector that precedes the first word, and the state that reads it."""

    @abstractmethod
    def naming(self, before: State, after: State) -> State:
        """Of the states around the words, or from them, the one that emits the scene."""

    def read_marker(self, state: State) -> State:
        return self.lstm.step(self.marker.expand(len(state[0]), -1), state)

    def forward(self, batch: Batch, context: Context, search: Search) -> Captions:
        unknown = torch.full((len(context.features),), NO_SCENE, device=context.features.device)
        first, before = self.before(self.lstm.begin(context), unknown)
        captions = self.lstm.search(first, before, search)
        after = self.lstm.follow(first, before, captions.words)
        states = self.lstm.output(self.naming(before, after))
        return replace(
            captions,
            boxes=self.lstm.refine(batch, context, after),
            scene_probabilities=self.classify(states).float().softmax(-1),
            states=states,
        )

    def losses(self, batch: Batch, context: Context, matches: Matches, scenes: Tensor) -> Losses:
        state = tuple(part[matches.target] for part in self.lstm.begin(context))
        first, before = self.before(state, scenes)
        caption, words, after = self.lstm.teach(first, before, matches)
        logits = self.classify(self.lstm.drop(self.lstm.output(self.naming(before, after))))
        scene = functional.cross_entropy(logits, scenes, ignore_index=NO_SCENE, reduction="sum")
        tokens = words + (scenes != NO_SCENE).sum()  # the scene counts as one
        box = self.lstm.box_loss(batch, matches, after)
        return {
            "caption": mean_over("tokens", caption, tokens),
            "scene": mean_over("tokens", scene, tokens),
            **box,
        }


class SceneFirst(Branch):
    """LSTM-C: "in SCENE w1 ... wn". The marker is forced."""

    def __init__(self, options: LstmOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        self.embed = nn.Embedding(len(setup.vocabulary.scenes), setup.vocabulary.width)
        nn.init.normal_(self.embed.weight, std=0.4)

    def before(self, state: State, scenes: Tensor) -> tuple[Tensor, State]:
        state = self.read_marker(self.lstm.step(self.lstm.start(state), state))
        # Without a label the words follow the region's own guess, as they do in prediction.
        guesses = self.classify(self.lstm.output(state)).argmax(-1)
        return self.embed(scenes.where(scenes != NO_SCENE, guesses)), state

    def naming(self, before: State, after: State) -> State:
        return before


class SceneLast(Branch):
    """LSTM-S: "w1 ... wn in SCENE". The end token stands for the marker where that is emitted."""

    def before(self, state: State, scenes: Tensor) -> tuple[Tensor, State]:
        return self.lstm.start(state), state

    def naming(self, before: State, after: State) -> State:
        return self.read_marker(after)


class MutualLstm(Decoder):
    modalities = ("image",)
    names_scenes = True
    # Few images have a scene label, so both branches go on from a decoder that saw them all.
    borrows: ClassVar[Mapping[str, str]] = {
        "branches.lstm-c.lstm": "joint-lstm.lstm",
        "branches.lstm-s.lstm": "joint-lstm.lstm",
    }

    def __init__(self, options: MutualOptions, setup: Setup) -> None:
        super().__init__()
        if not setup.vocabulary.scenes:
            raise InputError(
                "mutual-lstm learns scene words, and this data set has no scene labels. Name them "
                "with --set dataset.scene_labels=FILE, which `platform data label-scenes` writes."
            )
        self.branches = nn.ModuleDict(
            {"lstm-c": SceneFirst(options, setup), "lstm-s": SceneLast(options, setup)}
        )
        self.speaking = list(self.branches) if options.branches == "both" else [options.branches]
        self.width = self._branch("lstm-s").lstm.width
        # On other data, the labels number other classes than the scene words do.
        self.reads_labels = setup.scene_classes == setup.vocabulary.scenes

    def forward(self, batch: Batch, context: Context, search: Search) -> Captions:
        """LSTM-C's caption of each target, then LSTM-S's, from which scenes are recognised."""
        parts = [vars(self.branches[name](batch, context, search)) for name in self.speaking]
        present = (key for key, value in parts[0].items() if value is not None)
        captions = Captions(**{key: torch.cat([part[key] for part in parts]) for key in present})
        if len(parts) == 1:
            return captions
        rows = torch.arange(len(captions.target), device=captions.target.device)
        return replace(captions, telling=rows >= len(context.features))

    def losses(self, batch: Batch, context: Context, matches: Matches) -> Losses:
        assert batch.truth is not None
        assert context.scene is not None
        scenes = torch.full_like(matches.target, NO_SCENE)
        if self.reads_labels and batch.truth.scene_classes is not None:
            labels = batch.truth.scene_classes[context.scene[matches.target]]
            scenes = labels.where(matches.mask, NO_SCENE)
        return {
            f"{name} {key}": loss
            for name in self.branches
            for key, loss in self._branch(name).losses(batch, context, matches, scenes).items()
        }

    def _branch(self, name: str) -> Branch:
        branch = self.branches[name]
        assert isinstance(branch, Branch)
        return branch
