"""What a decoder without attention needs of the stages before it."""

from scenebench.api import InputError, Setup


def check_items(name: str, setup: Setup) -> None:
    if not setup.context_width:
        raise InputError(
            f"{name} reads features, and this detector gives none. Use another, or "
            "--set relation_encoders=[frame-crops]."
        )
