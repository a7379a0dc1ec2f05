"""All that a phase of training holds between two steps, besides the weights."""

import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor

from . import workers


@dataclass(frozen=True, eq=False)
class Moment:
    """The learning rate and the place in the data both follow from `step`."""

    step: int = 0  # steps done
    tensors: Mapping[str, Tensor] = field(default_factory=dict)

    @classmethod
    def of(cls, step: int, optimizer: torch.optim.Optimizer, own: Mapping[str, Tensor]) -> "Moment":
        """The workers have one optimiser, and each a state of its `own`."""
        tensors = {
            f"optimizer.{index}.{key}": value
            for index, state in optimizer.state_dict()["state"].items()
            for key, value in state.items()
        }
        for rank, theirs in enumerate(workers.gather({k: v.cpu() for k, v in own.items()})):
            tensors |= {f"worker.{rank}.{key}": value for key, value in theirs.items()}
        return cls(step, tensors)

    def own(self) -> dict[str, Tensor]:
        """Empty for a worker that the earlier attempt did not have."""
        return self._group("worker").get(workers.rank(), {})

    def load_into(self, optimizer: torch.optim.Optimizer) -> None:
        optimizer.load_state_dict(optimizer.state_dict() | {"state": self._group("optimizer")})
        # A fused optimiser pairs numbers by their place in memory, and a file has lost the layout
        # of weights that are channels last.
        for weight, state in optimizer.state.items():
            for key, value in state.items():
                if value.dim():
                    state[key] = torch.empty_like(weight).copy_(value)

    def _group(self, kind: str) -> dict[int, dict[str, Tensor]]:
        groups: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for name, tensor in self.tensors.items():
            prefix, index, key = name.split(".", 2)
            if prefix == kind:
                groups[int(index)][key] = tensor.clone()  # off the file's memory map
        return dict(groups)


def random_state(device: torch.device) -> dict[str, Tensor]:
    state = {"random.cpu": torch.get_rng_state()}
    if device.type != "cpu":
        state[f"random.{device.type}"] = torch.get_device_module(device).get_rng_state(device)
    return state


def seed_worker(seed: int, moment: Moment, device: torch.device) -> None:
    """Go on with this worker's random stream, or start one that no other worker has."""
    place = (workers.rank(), moment.step)
    torch.manual_seed(zlib.crc32(repr((seed, *place)).encode()) if any(place) else seed)
    own = moment.own()
    if (state := own.get("random.cpu")) is not None:
        torch.set_rng_state(state)
    if device.type != "cpu" and (state := own.get(f"random.{device.type}")) is not None:
        torch.get_device_module(device).set_rng_state(state, device)
