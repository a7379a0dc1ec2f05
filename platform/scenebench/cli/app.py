"""Which commands there are."""

import typer

# Plain help: rich's takes longer to import than all the rest, and reads [brackets] as markup.
app = typer.Typer(
    help="Train, score and compare dense captioning and scene recognition methods.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
