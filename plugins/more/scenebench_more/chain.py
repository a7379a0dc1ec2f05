"""What SLGC and OTAG ask of the relation encoder before them."""

from scenebench.api import Context, InputError, Regions


def check_chain(name: str, regions: Regions, context: Context) -> None:
    """Without a graph, nodes are the regions' features, but the stage was built for the items'."""
    if context.graph is None and context.items.shape[-1] != regions.features.shape[-1]:
        raise InputError(
            f"{name} reads a graph, and the encoder before it hands on none. Put {name} earlier "
            "in relation_encoders, or have that encoder return a `Context.graph`."
        )
