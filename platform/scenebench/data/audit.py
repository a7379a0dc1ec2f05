"""What a pass over the scenes of a split found."""

from collections import Counter
from dataclasses import dataclass, field

from scenebench.errors import InputError

from .vocabulary import MAX_WORDS

CUT = f"descriptions cut to {MAX_WORDS} words for training"

_NAMED = 5  # faults, in one message


@dataclass(frozen=True)
class Audit:
    # How often each thing occurs that loading repairs, drops or does without.
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # the first scene of each count
    problems: list[str] = field(default_factory=list)  # each of these would stop a run
    missing: dict[str, str] = field(default_factory=dict)  # by scene, the file that is not there
    digests: dict[str, str] = field(default_factory=dict)  # of each scene's input, by id

    def add_fault(self, scene_id: str, error: Exception, *, missing: bool) -> None:
        if missing:
            self.missing[scene_id] = str(error)
        else:
            self.problems.append(str(error))

    def refuse_faults(self, total: int, modality: str) -> None:
        """Raise `InputError` if any of `total` scenes cannot be used."""
        if faults := [*self.problems, *self.missing.values()]:
            raise InputError(
                f"{len(faults):,} of {total:,} {modality}s cannot be used. None is skipped: repair "
                "them, or take them out of the split. `platform data check` tells more."
                + "".join(f"\n{fault}" for fault in faults[:_NAMED])
            )

    def count(self, what: str, scene_id: str, times: int = 1) -> None:
        if times:
            self.counts[what] += times
            self.examples.setdefault(what, scene_id)
