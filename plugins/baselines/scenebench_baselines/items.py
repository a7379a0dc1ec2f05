"""What a decoder without attention reads of a target."""

from torch import Tensor

from scenebench.api import Context, InputError, Setup


def check_items(name: str, setup: Setup) -> None:
    if not setup.context_width:
        raise InputError(
            f"{name} reads features, and this detector gives none. Use another, or "
            "--set relation_encoders=[frame-crops]."
        )


def mean_item(context: Context) -> Tensor:
    """The mean (T, C) of each target's real items. Before any encoder, that is its own feature."""
    real = context.mask[..., None]
    return context.items.where(real, 0).sum(1) / real.sum(1).clamp(min=1)
