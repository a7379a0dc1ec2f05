"""Scores, differences and costs as the board spells them."""

from collections.abc import Callable, Mapping

from scenebench.metrics.comparison import Difference
from scenebench.store import decimals

from .evidence import is_tie
from .markup import Html, Scale, badges


def figure(metric: str, value: float | None, *, signed: bool = False) -> str:
    if value is None:
        return ""
    return f"{value:{'+' * signed}z.{decimals(metric)}f}".replace("-", "−")


def span(metric: str, low: float | None, high: float | None, *, signed: bool = False) -> str:
    if low is None or high is None:
        return ""
    return " to ".join(figure(metric, end, signed=signed) for end in (low, high))


GAIN_HEADER = ("Difference", "95% interval", "", "p", "")


def gain_cells(gain: Difference, scale: Scale) -> list[str | Html]:
    """Under `GAIN_HEADER`."""
    tie, ends = is_tie(gain), (gain.low, gain.high)
    verdict = "higher" if gain.difference > 0 else "lower"
    verdict = "no interval" if tie is None else "within noise" if tie else verdict
    # Such as between two BLEUs of nought, which differ in their smoothing alone.
    if tie is False and not any(round(end or 0, decimals(gain.name)) for end in ends):
        verdict = "negligible"
    p = gain.p_value
    return [
        figure(gain.name, gain.difference, signed=True),
        span(gain.name, gain.low, gain.high, signed=True),
        scale.bar(gain.difference, gain.low, gain.high, verdict),
        "" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}",
        badges([verdict], verdict),
    ]


def gain_scale(gains: list[Difference]) -> Scale:
    return Scale((end for g in gains for end in (g.difference, g.low, g.high)), zero=True)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _parameters(number: float) -> str:
    return f"{number / 1e6:.2f} M" if number >= 1e4 else f"{number:,.0f}"


def _memory(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


# By the fact of a run: its heading, and how to spell it.
COSTS: Mapping[str, tuple[str, Callable[[float], str]]] = {
    "parameters": ("Parameters", _parameters),
    "wall_seconds": ("Time", duration),
    "peak_memory": ("Memory", _memory),
}
