"""Plotly figures in the board's manner."""

import html

import plotly.graph_objects as go
import streamlit as st

# Okabe and Ito's, which suit colour-blind readers, without those that a light or dark page hides.
COLORS = ("#2f7fd9", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#9a8f1e", "#8d8d8d")


def plain(text: str) -> str:
    """Plotly reads tags in every label, LaTeX between dollars, and %{...} in hover texts."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def shortened(text: str, most: int = 44) -> str:
    return plain(text if len(text) <= most else f"{text[: most - 1]}…")


def draw(figure: go.Figure, key: str, *, x: str = "", y: str = "", height: int = 440) -> None:
    figure.update_layout(
        colorway=COLORS, margin={"l": 10, "r": 10, "t": 24, "b": 10}, hoverlabel_namelength=-1
    )
    figure.update_xaxes(title_text=plain(x), automargin=True)
    figure.update_yaxes(title_text=plain(y), automargin=True)
    config = {"displaylogo": False, "modeBarButtons": [["resetScale2d", "toImage"]]}
    st.plotly_chart(figure, key=f"chart-{key}", height=height, config=config)
