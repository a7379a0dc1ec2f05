"""Which commands there are."""

import typer

from . import (
    board,
    browsing,
    captioning,
    checking,
    cluster,
    control,
    data,
    installation,
    recipes,
    scoring,
    training,
)
from .plugins import list_plugins, new

# Plain help: rich's takes longer to import than all the rest, and reads [brackets] as markup.
app = typer.Typer(
    help="Train, score and compare dense captioning and scene recognition methods.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    training.submit,
    training.evaluate,
    scoring.score,
    captioning.caption,
    browsing.runs,
    browsing.show,
    browsing.logs,
    control.cancel,
    control.resume,
    control.delete,
    scoring.compare,
    scoring.export,
    board.leaderboard,
    installation.doctor,
):
    app.command()(command)

plugins = typer.Typer(help="List, write and check plugins.", no_args_is_help=True)
plugins.command("list")(list_plugins)
plugins.command("new")(new)
plugins.command("check")(checking.check)
app.add_typer(plugins, name="plugins")

datasets = typer.Typer(help="Check and label data sets.", no_args_is_help=True)
datasets.command("check")(data.check)
datasets.command("label-scenes")(data.label_scenes)
app.add_typer(datasets, name="data")

clusters = typer.Typer(help="Start, watch and end a cluster.", no_args_is_help=True)
for action in (cluster.up, cluster.join, cluster.status, cluster.down):
    clusters.command()(action)
clusters.add_typer(recipes.init, name="init")
app.add_typer(clusters, name="cluster")
