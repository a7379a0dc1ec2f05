"""An untrained detector finds nothing to caption, unless it is told to."""

import torch
from safetensors import safe_open
from safetensors.torch import load, save_file


def find_everything(folder):
    """Make the VoteNet of the run in this folder take every proposal for an object."""
    path = max((folder / "checkpoints").iterdir())
    with safe_open(path, "pt") as file:
        header = file.metadata()
    weights = load(path.read_bytes())
    weights["votenet.head.output.bias"][:2] = torch.tensor([0.0, 3.0])
    save_file(weights, path, metadata=header)
