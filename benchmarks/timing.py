"""Fair timing of two callables, and the record of one row of the table."""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Comparison:
    work: str
    peer: str
    ours: float
    theirs: float  # the peer's figure
    unit: str
    ratio: float  # how many times better ours is, whichever way the unit runs
    target: float | None  # the least ratio aimed for
    remark: str = ""

    @property
    def missed(self) -> bool:
        return self.target is not None and not self.ratio >= self.target  # NaN is a miss


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Hold torch, and so the kernels, to `count` threads, if torch is loaded."""
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def time_interleaved(
    *calls: Callable[[], object], repeats: int = 7, warmups: int = 1, threads: int = 1
) -> list[float]:
    """The median seconds of each call, after untimed warm-up.

    The calls take turns, so that a slow spell of the machine falls on all of them.
    A call that works on a GPU has to wait for it before it returns.
    """
    seconds: list[list[float]] = [[] for _ in calls]
    with torch_threads(threads):
        for _ in range(warmups + repeats):
            for call, samples in zip(calls, seconds, strict=True):
                start = time.perf_counter()
                call()
                samples.append(time.perf_counter() - start)
    return [statistics.median(samples[warmups:]) for samples in seconds]


def compare_times(
    work: str,
    peer: str,
    ours: Callable[[], object],
    theirs: Callable[[], object],
    *,
    target: float | None,
    repeats: int = 7,
    warmups: int = 1,
    threads: int = 1,
    remark: str = "",
) -> Comparison:
    """Time two ways to do the same work, as a row in milliseconds."""
    our_time, their_time = time_interleaved(
        ours, theirs, repeats=repeats, warmups=warmups, threads=threads
    )
    return Comparison(
        work=work,
        peer=peer,
        ours=our_time * 1e3,
        theirs=their_time * 1e3,
        unit="ms",
        ratio=their_time / our_time,
        target=target,
        remark=remark,
    )


def against_limit(work: str, ours: float, limit: float, unit: str, remark: str = "") -> Comparison:
    """A cost that has a budget, and no peer."""
    return Comparison(
        work=work,
        peer="the limit",
        ours=ours,
        theirs=limit,
        unit=unit,
        ratio=limit / max(ours, 1e-3),
        target=1,
        remark=remark,
    )
