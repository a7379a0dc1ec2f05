"""What a pass over the scenes of a split found."""

from collections import Counter
from dataclasses import dataclass, field

from .vocabulary import MAX_WORDS

CUT = f"descriptions cut to {MAX_WORDS} words for training"


@dataclass(frozen=True)
class Audit:
    # How often each thing occurs that loading repairs, drops or does without.
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # the first scene of each count
    problems: list[str] = field(default_factory=list)  # each of these would stop a run
    digests: dict[str, str] = field(default_factory=dict)  # of each scene's input, by id

    def count(self, what: str, scene_id: str, times: int = 1) -> None:
        if times:
            self.counts[what] += times
            self.examples.setdefault(what, scene_id)
