"""The options that both stages have."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class TransformerOptions:
    width: int = 128
    layers: int = 2
    heads: int = 4
    dropout: float = 0.2

    def __post_init__(self) -> None:
        if min(self.width, self.layers, self.heads) < 1 or self.width % self.heads:
            raise ValueError("width, layers and heads must be at least 1, and heads divide width")
        if not 0 <= self.dropout < 1:
            raise ValueError("dropout must be from 0 to below 1")
