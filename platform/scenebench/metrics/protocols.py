"""The six ways in which papers score 3D dense captions. Their quirks are kept on purpose."""

from dataclasses import dataclass
from typing import Literal

Targets = Literal["all", "described", "described-by-first-mention"]
Pairing = Literal["nearest-center", "best-object", "assignment", "any"]
Corpus = Literal["standard", "untruncated", "ptb"]

THRESHOLDS = (0.25, 0.5)


@dataclass(frozen=True, kw_only=True)
class Protocol:
    name: str
    targets: Targets  # the annotated boxes that predictions are paired with
    pairing: Pairing  # which objects a prediction may serve
    last_wins: bool = False  # of the predictions that pass; otherwise the first of highest IoU
    unpaired_take_first: bool = False  # an object left over tries the scene's prediction 0
    inclusive: bool = False  # IoU ≥ k is a hit; otherwise only IoU > k
    dtype: Literal["float32", "float64"] = "float32"  # decides IoUs that fall on a threshold
    corpus: Corpus = "standard"
    # Masked: the mean of per-object scores, 0 for a miss. Otherwise a miss gets an empty
    # caption, and BLEU and METEOR pool their counts over the corpus.
    masked: bool = False
    precision: bool = False  # also divide by the number of predictions, and give F1
    thresholds: tuple[float, ...] = THRESHOLDS
    detects: Literal["all", "described"] = "all"  # the objects that mAP asks for
    approximation: str = ""  # what no predictions file can reproduce


SCAN_PROTOCOLS = (
    # ch3cook-fdu/Vote2Cap-DETR, engine.py
    Protocol(name="vote2cap", targets="all", pairing="best-object"),
    # daveredrum/Scan2Cap, lib/eval_helper.py
    Protocol(name="scan2cap", targets="all", pairing="nearest-center", last_wins=True),
    # daveredrum/D3Net, lib/captioning/eval_helper.py
    Protocol(
        name="d3net",
        targets="all",
        pairing="assignment",
        inclusive=True,
        approximation="Approximated: D3Net's own filter of proposals, its padding to 128 with "
        "empty boxes and its refitting of annotated boxes to points are not applied.",
    ),
    # daveredrum/Scan2Cap, benchmark/eval.py
    Protocol(
        name="benchmark",
        targets="described-by-first-mention",
        pairing="assignment",
        unpaired_take_first=True,
        inclusive=True,
        corpus="untruncated",
        masked=True,
        precision=True,
        thresholds=(0.0, *THRESHOLDS),
        detects="described",
    ),
    # ZzZZCHS/Chat-Scene, preprocess/prepare_scan2cap_annos.py and utils/eval.py
    Protocol(
        name="chat-scene",
        targets="described",
        pairing="best-object",
        inclusive=True,
        dtype="float64",
        corpus="ptb",
    ),
    # m@kIoU as Chen et al., Scan2Cap (CVPR 2021) define it
    Protocol(name="strict", targets="described", pairing="any", masked=True),
)
