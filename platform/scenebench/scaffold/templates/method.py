"""A recipe: VoteNet, two layers of SLGC, and MORE's decoder."""

from scenebench import api

SCENEBENCH_API = 1

# The keys of a config file. A preset, a file and --set each override them.
RECIPE: dict[str, object] = {
    "detector": "votenet",
    "relation_encoders": ["slgc"],
    "decoder": "attention-gru",
    "slgc": {"layers": 2},
    "train": {"epochs": 20, "batch_size": 8, "learning_rate": 1e-3},
}


@api.hookimpl
def scenebench_methods() -> list[api.Method]:
    return [api.Method("NAME", RECIPE)]
