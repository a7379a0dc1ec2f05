"""The recipes of the two image captioners, as their released code has them."""

from scenebench.api import Method

FCLN = Method(
    "fcln",
    {
        "detector": "rpn",
        "decoder": "lstm",
        "selector": "nms",
        "rpn": {
            "recipe": "fcln",
            "short_side": 720,
            "rpn_channels": 256,
            "min_side": 1,
            "candidates": 25_000,  # all the anchors of 720 x 720 pixels
            "iou": 0.7,
            "proposals": 1000,
        },
        "nms": {"iou": 0.3},
        "words": {"learn": True, "width": 512, "min_count": 15},
        "search": {"max_words": 15},
        # FCLN's length is open-ended. This one is Yang's.
        "train": {"steps": 300_000, "batch_size": 1, "learning_rate": 1e-5, "weight_decay": 1e-6},
    },
)

YANG = Method(
    "yang",
    {
        "detector": "rpn",
        "relation_encoders": ["image-context"],
        "decoder": "joint-lstm",
        "selector": "nms",
        "words": {"learn": True, "width": 512, "min_count": 15},
        "search": {"max_words": 10},
        "train": {
            "steps": 300_000,
            "batch_size": 1,
            "optimizer": "sgd",
            "learning_rate": 1e-3,
            "momentum": 0.98,
            "schedule": "halving",
            "clip_norm": 40.0,
        },
    },
)
