"""Drawing a synthetic picture: a few coloured shapes in front of a scene."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Color = tuple[int, int, int]


class Scene(NamedTuple):
    above: Color  # the horizon
    below: Color
    own_color: str  # of at least one of its shapes, and of none in another scene


SCENES = {
    "beach": Scene((150, 185, 205), (190, 175, 135), "red"),
    "forest": Scene((105, 135, 105), (75, 100, 65), "yellow"),
    "street": Scene((150, 150, 155), (95, 95, 100), "green"),
    "desert": Scene((200, 170, 150), (160, 115, 80), "blue"),
}
COLORS: dict[str, Color] = {
    "red": (230, 25, 25),
    "yellow": (250, 235, 20),
    "green": (20, 215, 40),
    "blue": (25, 55, 240),
    "white": (255, 255, 255),
    "black": (5, 5, 5),
}
SHARED_COLORS = ("white", "black")
FORMS = ("circle", "square", "triangle", "cross")
SIDES = {"small": (22, 28), "large": (36, 44)}  # pixels; apart, so that the word can be told
IMAGE_SIDES = (96, 128)


@dataclass(frozen=True)
class Shape:
    form: str
    color: str
    size: str
    x: int
    y: int
    side: int

    def phrases(self) -> tuple[str, str]:
        """None speaks of left or right, so they stay true in a mirror."""
        return f"a {self.color} {self.form}", f"a {self.size} {self.color} {self.form}"

    def mask(self) -> NDArray[np.bool_]:
        """(side, side), touching all four edges."""
        steps = np.linspace(-1, 1, self.side)
        down, out = np.meshgrid(steps, np.abs(steps), indexing="ij")
        masks = {
            "circle": np.hypot(out, down) <= 1.02,
            "square": out <= 1,
            "triangle": out <= (down + 1) / 2 + 0.05,
            "cross": np.minimum(out, np.abs(down)) <= 0.3,
        }
        return np.asarray(masks[self.form])


def draw_picture(scene: Scene, rng: np.random.Generator) -> tuple[NDArray[np.uint8], list[Shape]]:
    width, height = rng.integers(*IMAGE_SIDES, size=2, endpoint=True).tolist()
    pixels = np.empty((height, width, 3))
    horizon = int(height * rng.uniform(0.3, 0.6))
    pixels[:horizon], pixels[horizon:] = rng.normal([scene.above, scene.below], 6)

    # Each shape in a quarter of its own, so that none hides another.
    shapes = []
    for number, quarter in enumerate(rng.permutation(4)[: rng.integers(2, 5)].tolist()):
        own = number == 0 or rng.random() < 0.5
        color = scene.own_color if own else str(rng.choice(SHARED_COLORS))
        size = str(rng.choice(list(SIDES)))
        side = int(rng.integers(*SIDES[size], endpoint=True))
        x, y = (
            half * (length // 2) + int(rng.integers(1, length // 2 - side))
            for half, length in zip(divmod(quarter, 2), (width, height), strict=True)
        )
        shapes.append(shape := Shape(str(rng.choice(FORMS)), color, size, x, y, side))
        pixels[y : y + side, x : x + side][shape.mask()] = COLORS[color]
    pixels += rng.normal(0, 4, (height, width, 1))
    return pixels.clip(0, 255).astype(np.uint8), shapes
