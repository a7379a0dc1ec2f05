"""All that a captioner hands on, in a form that can be stored a scene at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from scenebench.api import Captions, Regions, Targets


@dataclass(frozen=True, eq=False)
class Described:
    regions: Regions  # without their features
    reported: Tensor  # (B, R) bool: those that the detector's own NMS keeps
    targets: Targets | None  # None without a decoder
    captions: Captions | None
    diagnostics: tuple[tuple[str, Tensor], ...] = ()  # named, each (M, ...) with a row a caption

    def tensors(self) -> dict[str, Tensor]:
        """Those of a batch of one scene, by name."""
        parts = {"regions": self.regions, "targets": self.targets, "captions": self.captions}
        diagnostics = {f"diagnostics.{name}": values for name, values in self.diagnostics}
        return {"reported": self.reported, **diagnostics} | {
            f"{name}.{key}": tensor
            for name, part in parts.items()
            for key, tensor in (vars(part) if part else {}).items()
            if tensor is not None
        }


def join(scenes: Sequence[Mapping[str, Tensor]]) -> Described:
    """One batch from each scene's `Described.tensors`."""

    def columns(part: str) -> dict[str, list[Tensor]]:
        keys = [key for key in scenes[0] if key.startswith(f"{part}.")]
        return {key.partition(".")[2]: [scene[key] for scene in scenes] for key in keys}

    regions = Regions(**{key: _stack(each) for key, each in columns("regions").items()})
    reported = _stack([scene["reported"] for scene in scenes])
    if not (captions := columns("captions")):
        return Described(regions, reported, None, None)
    region = columns("targets")["region"]
    counts = [len(each) for each in region]
    starts = accumulate(counts[:-1], initial=0)
    captions["target"] = [t + start for t, start in zip(captions["target"], starts, strict=True)]
    longest = max(words.shape[1] for words in captions["words"])
    for key in ("words", "log_probabilities"):  # 0 is `Vocabulary.PAD`
        captions[key] = [functional.pad(t, (0, longest - t.shape[1])) for t in captions[key]]
    return Described(
        regions,
        reported,
        Targets(torch.repeat_interleave(torch.tensor(counts)), torch.cat(region)),
        Captions(**{key: torch.cat(each) for key, each in captions.items()}),
        tuple((name, torch.cat(each)) for name, each in columns("diagnostics").items()),
    )


def _stack(batches: Sequence[Tensor]) -> Tensor:
    return pad_sequence([batch[0] for batch in batches], batch_first=True)
