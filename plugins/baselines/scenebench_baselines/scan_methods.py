"""The recipes of VoteNet, of Scan2Cap, and of the baselines in Scan2Cap's paper."""

from scenebench.api import Method

DETECTION = {
    "steps": 27000,  # 180 passes over ScanNet's 1,201 training scans
    "batch_size": 8,
    "learning_rate": 1e-3,
    "weight_decay": 0.0,
    "schedule": "step",
}
# 50 epochs over 36,665 descriptions take this many steps.
CAPTIONING = {"steps": 153_000, "batch_size": 12, "learning_rate": 1e-3, "weight_decay": 1e-5}
RETRIEVAL = {"decoder": "retrieval", "words": {"learn": True}}  # it reads no word vectors
FRAMES = {"relation_encoders": ["frame-crops"], "dataset": {"frames": 100}}
# 50 epochs over those descriptions, about 130 a step. Augmentation changes no picture.
FRAME_CAPTIONING = CAPTIONING | {"steps": 14_000, "batch_size": 2, "augment": False}

RECIPES: dict[str, dict[str, object]] = {
    "votenet": {"detector": "votenet", "train": DETECTION},
    "mask-votenet": {"detector": "mask-votenet", "train": DETECTION},
    "scan2cap": {
        "detector": "votenet",
        "relation_encoders": ["edgeconv"],
        "decoder": "attention-gru",
        "attention-gru": {"state_dropout": 0.0},
        "train": CAPTIONING,
    },
    "votenet-retr": {"detector": "votenet", **RETRIEVAL, "train": DETECTION},
    "oracle-retr-3d": {
        "detector": "gt-boxes",
        "gt-boxes": {"features": "points"},
        **RETRIEVAL,
        "train": DETECTION,
    },
    "oracle-retr-2d": {
        "detector": "annotated-boxes",
        **FRAMES,
        "frame-crops": {"whole": False},
        **RETRIEVAL,
        "train": {"epochs": 0},
    },
    "oracle2cap-2d": {
        "detector": "annotated-boxes",
        **FRAMES,
        "decoder": "gru",
        "train": FRAME_CAPTIONING,
    },
    "proj-2d-3d": {
        "detector": "frame-masks",
        **FRAMES,
        "decoder": "gru",
        "train": FRAME_CAPTIONING,
    },
    "proj-3d-2d": {
        "detector": "votenet",
        **FRAMES,
        "frame-crops": {"outline": "corners"},
        "decoder": "gru",
        "train": FRAME_CAPTIONING | {"augment": True},
    },
}
SCAN_METHODS = [Method(name, recipe) for name, recipe in RECIPES.items()]
