"""Each stage's paired effect, from runs that differ in that stage alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import streamlit as st

from scenebench.runs.ablations import STAGE_KEYS, Arm, ablations, alike_starts
from scenebench.store import Run

from ..choosing import Contest, choose_contest, warn_of
from ..controls import Controls
from ..evidence import Evidence
from ..markup import aside, link, table, tag
from ..naming import chain_names, context_names
from ..notices import explain, notice
from ..shelf import Shelf
from ..wording import GAIN_HEADER, figure, gain_cells, gain_scale

_ROWS = 25  # of a page


@dataclass(frozen=True)
class _Swap:
    stage: str
    base: str
    context: str
    runs: tuple[Run, ...]
    base_runs: tuple[Run, ...]


def show(shelf: Shelf, controls: Controls) -> None:
    if not (contest := choose_contest(shelf, controls)):
        return
    warn_of(contest)
    arms = [a for a in shelf.arms(contest.cohort) if all(r.id in contest.values for r in a.runs)]
    sets = {kind: found for kind in STAGE_KEYS if (found := ablations(arms, kind))}
    if not sets:
        notice(
            "No two of these runs differ in one stage alone, with the same data, starting weights, "
            "frozen stages and steps. A sweep over a stage makes such runs:"
        )
        st.code("platform submit more demo --sweep decoder=attention-gru,gru --seeds 3", "bash")
        return
    left, middle, right = st.columns([2, 4, 4])
    kind = controls.one("Stage", "kind", {k: k.replace("-", " ") for k in sets}, where=left)
    chains = [arm.recipe.stages(kind) for each in sets[kind] for arm in each]
    names = dict(zip(chains, chain_names(chains), strict=True))
    # The commonest choice has most to be compared with.
    usual = [names[chain] for chain, _ in Counter(chains).most_common()]
    base = controls.one("Against", "against", usual, where=middle)

    swaps = []
    contexts = context_names([each[0] for each in sets[kind]], without=kind)
    for members, context in zip(sets[kind], contexts, strict=True):
        named = {names[arm.recipe.stages(kind)]: arm for arm in members}
        swaps += _swaps(named, next(n for n in (base, *usual) if n in named), context, contest)
    swaps.sort(key=lambda swap: swap.base != base)
    _table(shelf, contest, controls.page(swaps, _ROWS, where=right))
    explain(
        "Each row pairs runs that share their data, starting weights, frozen stages, training "
        "options and all other stages. Where no run has the stage chosen under Against, the "
        "commonest other stands in. Intervals count the noise of scenes, and that of seeds on a "
        "side that has several: with one seed a row compares two models, not two methods. They "
        "are not widened for the number of rows, so about one in twenty null effects stands out."
    )


def _swaps(named: dict[str, Arm], base: str, context: str, contest: Contest) -> list[_Swap]:
    def mean(swap: _Swap) -> float:
        return sum(contest.values[run.id] for run in swap.runs) / len(swap.runs)

    sides = {name: alike_starts([arm, named[base]]) for name, arm in named.items() if name != base}
    found = [_Swap(name, base, context, *pair) for name, pair in sides.items() if pair[0]]
    return sorted(found, key=mean, reverse=True)


def _table(shelf: Shelf, contest: Contest, swaps: Sequence[_Swap]) -> None:
    runs = [run for swap in swaps for run in (*swap.runs, *swap.base_runs)]
    evidence = Evidence(runs, contest.protocol, contest.metric).gather(shelf.store)
    gains = [(s, gain) for s in swaps if (gain := evidence.difference(s.base_runs, s.runs))]
    if not gains:
        notice("No pair has per-item scores of this metric and the same starting weights.")
        return
    scale = gain_scale([gain for _, gain in gains])
    rows = [
        [
            tag("div", _link(swap.stage, swap.runs), aside(f"with {swap.context}"), kind="name"),
            _link(swap.base, swap.base_runs),
            f"{len(swap.runs)} : {len(swap.base_runs)}",
            f"{figure(gain.name, gain.second)} : {figure(gain.name, gain.first)}",
            *gain_cells(gain, scale),
            _comparing(swap, contest),
        ]
        for swap, gain in gains
    ]
    header = ["Stage", "In place of", "Seeds", contest.metric, *GAIN_HEADER, ""]
    st.html(table("Stages", header, rows, right={2, 3, 4, 5, 7}))


def _comparing(swap: _Swap, contest: Contest) -> object:
    """A link, where each side is exactly one group. The Compare page takes no other sets."""
    sides = [{run.id for run in runs} for runs in (swap.base_runs, swap.runs)]
    first, second = (
        next(
            (
                e.group.id
                for e in contest.entries
                if e.group and e.runs[0].id in side and {r.id for r in e.runs} == side
            ),
            None,
        )
        for side in sides
    )
    if not (first and second):
        return None
    return link("compare", "compare", first=first, second=second, protocol=contest.protocol)


def _link(text: str, runs: Sequence[Run]) -> object:
    return link(text, "run", run=runs[0].id)
