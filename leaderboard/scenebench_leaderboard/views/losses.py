"""The part of a run's page that says where its score is lost."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from scenebench.metrics import Breakdown, Confusion, breakdown, confusion, precision_table
from scenebench.metrics.images.protocols import IOU_THRESHOLDS, METEOR_THRESHOLDS
from scenebench.metrics.losses import POOR_CIDER
from scenebench.records import ProtocolResult

from ..charts import draw, plain
from ..examples.scores import FOUND_IOU, POOR_METEOR, region_fates
from ..markup import badges, join, table, tag
from ..notices import explain, heading
from ..wording import figure

_MATRIX = 40  # classes; of more, those with most mistakes are drawn


def show(result: ProtocolResult) -> None:
    if lost := breakdown(result):
        _classes(lost)
    if cells := precision_table(result):
        _fates(*region_fates(result), f"IoU {FOUND_IOU:g}", f"a METEOR of {POOR_METEOR:g} or less")
        heading("The average precisions behind map")
        values = np.reshape([cell["ap"] for cell in cells], (len(IOU_THRESHOLDS), -1))
        rows = (
            [f"IoU {iou:g}", *(f"{ap:.2f}" for ap in row)]
            for iou, row in zip(IOU_THRESHOLDS, values, strict=True)
        )
        header = ["", *(f"METEOR > {threshold:g}" for threshold in METEOR_THRESHOLDS)]
        st.html(table("Average precisions", header, rows, right=range(1, len(header))))
    if matrix := confusion(result):
        _confusion(matrix)


def _fates(total: int, missed: int, poor: int, found: str, poorly: str) -> None:
    heading("Missed against badly described")
    counts = {"missed": missed, "badly described": poor, "others": total - missed - poor}
    shares = (tag("i", kind=name, style=f"flex:{count}") for name, count in counts.items())
    legend = (badges([f"{count:,} {name}"], name) for name, count in counts.items())
    st.html(join([tag("div", *shares, kind="shares"), join(legend, " ")]))
    explain(f"Of {total:,}. Missed: not found at {found}. Badly described: found, with {poorly}.")


def _classes(lost: Breakdown) -> None:
    total = lost.total
    if total.objects:
        poorly = f"a CIDEr below {POOR_CIDER:g}"
        _fates(
            total.objects, total.missed, total.badly_described, f"IoU {lost.threshold:g}", poorly
        )
    columns = {
        "objects": "Objects",
        "missed": "Missed",
        "badly_described": "Badly described",
        "cider": "CIDEr",
        "cider_of_found": "CIDEr of those found",
        "lost_to_misses": "Lost to misses",
        "lost_to_captions": "Lost to captions",
        "average_precision": "AP",
    }
    columns = {key: name for key, name in columns.items() if total.objects or name == "AP"}
    rows = (
        [each.name, *(_number(getattr(each, key)) for key in columns)]
        for each in (total, *lost.classes)
    )
    heading(f"By class, at IoU {lost.threshold:g}")
    st.html(table("Classes", ["Class", *columns.values()], rows, range(1, len(columns) + 1)))
    if total.objects:
        explain("Lost: the CIDEr gained if those objects scored as the average found one does.")


def _number(value: float | None) -> str:
    return f"{value:,}" if isinstance(value, int) else figure("", value)


def _confusion(matrix: Confusion) -> None:
    counts, names = np.array(matrix.counts), matrix.classes
    images, right = counts.sum(axis=1) + matrix.unpredicted, counts.diagonal()
    drawn = np.sort(np.argsort(right - images, kind="stable")[:_MATRIX])
    labels = [plain(names[label]) for label in drawn]
    left, other = st.columns([3, 2], gap="large")
    with left:
        heading("Confusion matrix")
        cells = go.Heatmap(
            z=counts[np.ix_(drawn, drawn)].tolist(),
            x=labels,
            y=labels,
            texttemplate="%{z}" if len(drawn) <= 20 else "",
            hovertemplate="%{y} taken for %{x}: %{z}<extra></extra>",
            colorscale=[[0, "rgba(47,127,217,0.05)"], [1, "rgba(47,127,217,0.7)"]],
            showscale=False,
            xgap=2,
            ygap=2,
        )
        chart = go.Figure(cells).update_xaxes(type="category")
        chart.update_yaxes(type="category", autorange="reversed", showgrid=False)
        draw(chart, "confusion", x="Predicted", y="True", height=max(380, 18 * len(drawn)))
        if len(drawn) < len(names):
            explain(f"The {len(drawn)} of {len(names)} classes that have most mistakes.")
    wrong = counts - np.diag(right)
    rows = (
        [
            names[k],
            f"{images[k]:,}",
            f"{100 * right[k] / images[k]:.1f}",
            f"{names[wrong[k].argmax()]} ({wrong[k].max()})" if wrong[k].any() else None,
        ]
        for k in sorted(np.flatnonzero(images), key=lambda k: right[k] / images[k])
    )
    with other:
        heading("By class, worst first")
        sheet = table("Classes", ["Class", "Images", "Accuracy", "Most taken for"], rows, {1, 2})
        st.container(height=700 if len(names) > 20 else "content", border=len(names) > 20).html(
            sheet
        )
