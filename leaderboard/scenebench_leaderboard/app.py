"""The board's page, which Streamlit runs as a script.

Stored text goes only into `st.text`, select boxes and data frames, which read no Markdown.
"""

import streamlit as st

from scenebench.errors import InputError
from scenebench.metrics.images.protocols import WITH_SCENE
from scenebench.store import Cohort, Reader, decimals, headline, read_store
from scenebench_leaderboard.ranking import Row, metrics, rank


def page() -> None:
    st.set_page_config(page_title="scenebench", layout="wide")
    st.title("Leaderboard", anchor=False)
    try:
        with read_store() as store:
            if store and (cohorts := store.cohorts()):
                _ranking(store, cohorts)
            else:
                st.info("No run has scores yet. This command makes one, on synthetic rooms:")
                st.code("platform submit more demo", language="bash")
    except InputError as error:
        st.error("The store cannot be read.")
        st.text(str(error))


def _ranking(store: Reader, cohorts: list[Cohort]) -> None:
    left, middle, right = st.columns([3, 1, 1])
    cohort = left.selectbox("Data and setting", cohorts, format_func=_label, key="cohort")
    protocol = middle.selectbox("Protocol", store.protocols(cohort))
    if not (runs := store.ranked(cohort, protocol)):
        st.info("These runs have no scores under this protocol. `platform show RUN` says why.")
        return
    names = metrics(runs, protocol)
    metric = right.selectbox("Rank by", names, index=names.index(headline(names)))
    if any(run.synthetic for run in runs):
        st.warning("Synthetic data: these scores say nothing about real scenes.")
    elif not all(run.official for run in runs):
        st.warning("Unofficial split: these scores cannot be compared with published ones.")
    if any(run.model_labelled for run in runs):
        st.warning("Model-labelled scenes: scene accuracy is agreement with the labelling model.")
    if len({run.self_critical for run in runs}) > 1:
        st.warning("Self-critical runs were trained on CIDEr itself, which favours them here.")
    if metric == WITH_SCENE:
        st.warning("This metric counts the scene words as matches, which flatters. Rank by map.")
    st.dataframe(
        [_cells(row, metric, names) for row in rank(runs, protocol, metric)],
        hide_index=True,
        placeholder="",
        column_config={
            name: st.column_config.NumberColumn(format=f"%.{decimals(name)}f") for name in names
        },
    )
    st.caption(
        "Scores are times 100. A single run shows its 95% interval, from a bootstrap over scenes. "
        "A group of seeds shows its mean ± the standard deviation between seeds. Runs are ranked "
        "together only if their task, scored data, setting and protocol agree."
    )


def _label(cohort: Cohort) -> str:
    return (
        f"{cohort.data} · {cohort.setting} · {cohort.task} · "
        f"data {cohort.evaluation_fingerprint[:8]}"
    )


def _cells(row: Row, metric: str, names: list[str]) -> dict[str, object]:
    run = row.group.runs[0]
    means = {name: row.spreads[name].mean if name in row.spreads else None for name in names}
    uncertainty, digits = "", decimals(metric)
    if row.interval:
        uncertainty = " to ".join(f"{end:.{digits}f}" for end in row.interval)
    elif row.rank and (deviation := row.spreads[metric].deviation) is not None:
        uncertainty = f"± {deviation:.{digits}f}"
    return {
        "rank": row.rank,
        "method": run.method,
        "name": run.name or "",
        metric: means.pop(metric),
        "interval or spread": uncertainty,
        "seeds": len(row.group.runs),
        "marks": ", ".join(run.marks),
        "run": row.group.id,
        **means,
    }


if __name__ == "__main__":
    page()
