"""One kind of object for each of the 18 classes: a size, a colour and a few cuboids."""

from dataclasses import dataclass

Cuboid = tuple[float, float, float, float, float, float]  # low and high corner in the unit cube


@dataclass(frozen=True)
class Kind:
    name: str
    size: tuple[float, float, float]  # metres: width, depth, height; its back is at y = 0
    color: str
    rgb: tuple[int, int, int]
    parts: tuple[Cuboid, ...]
    lift: float = 0.0  # height above the floor at which it hangs on a wall


def _legs(top: float, side: float = 0.1) -> tuple[Cuboid, ...]:
    return tuple((x, y, 0, x + side, y + side, top) for x in (0, 1 - side) for y in (0, 1 - side))


def _basin(rim: float) -> tuple[Cuboid, ...]:
    ends = ((0, 0, 0, 0.08, 1, rim), (0.92, 0, 0, 1, 1, rim))
    return (*ends, (0, 0, 0, 1, 0.1, rim), (0, 0.9, 0, 1, 1, rim), (0, 0, 0, 1, 1, 0.1))


_BLOCK = ((0, 0, 0, 1, 1, 1),)
_BED = ((0, 0, 0, 1, 1, 0.55), (0, 0, 0.55, 1, 0.08, 1))
_CHAIR = (*_legs(0.45), (0, 0, 0.45, 1, 1, 0.55), (0, 0, 0.55, 1, 0.12, 1))
_ARMS = ((0, 0.25, 0.45, 0.12, 1, 0.7), (0.88, 0.25, 0.45, 1, 1, 0.7))
_SOFA = ((0, 0, 0, 1, 1, 0.45), (0, 0, 0.45, 1, 0.25, 1), *_ARMS)
_TABLE = (*_legs(0.9), (0, 0, 0.9, 1, 1, 1))
_DOOR = ((0, 0, 0, 1, 0.5, 1), (0.75, 0.5, 0.45, 0.95, 1, 0.55))
_WINDOW = (
    *((x, 0, 0, x + 0.08, 1, 1) for x in (0, 0.46, 0.92)),
    *((0, 0, z, 1, 1, z + 0.08) for z in (0, 0.92)),
)
_SHELVES = ((0, 0, 0, 1, 0.1, 1), *((0, 0, z, 1, 1, z + 0.04) for z in (0, 0.32, 0.64, 0.96)))
_PICTURE = ((0, 0, 0, 1, 0.6, 1), (0, 0.6, 0, 1, 1, 0.12))
_COUNTER = ((0, 0, 0.6, 1, 1, 1), (0.1, 0, 0, 0.9, 0.7, 0.6))
_DESK = ((0, 0, 0.9, 1, 1, 1), (0, 0, 0, 0.3, 1, 0.9), (0.95, 0, 0, 1, 1, 0.9))
_PLEATS = tuple((i / 6, i % 2 / 2, 0, (i + 1) / 6, (i % 2 + 1) / 2, 1) for i in range(6))
_FRIDGE = ((0, 0, 0, 1, 1, 0.62), (0, 0, 0.68, 1, 1, 1))
_CUBICLE = ((0, 0, 0, 1, 0.1, 1), (0, 0, 0, 0.1, 1, 1))
_TOILET = ((0, 0, 0.4, 1, 0.3, 1), (0.1, 0.3, 0.3, 0.9, 1, 0.55), (0.3, 0.2, 0, 0.7, 0.7, 0.3))
_SINK = (*_basin(0.7), (0.42, 0, 0.7, 0.58, 0.35, 1))
_LAMP = ((0.2, 0.2, 0, 0.8, 0.8, 0.1), (0.42, 0.42, 0.1, 0.58, 0.58, 0.55), (0, 0, 0.55, 1, 1, 1))

# In class order. Sizes are near ScanNet's class means, and colours far from one another.
KINDS = (
    Kind("cabinet", (0.9, 0.75, 0.95), "brown", (130, 80, 30), _BLOCK),
    Kind("bed", (1.6, 1.8, 1.05), "blue", (30, 50, 230), _BED),
    Kind("chair", (0.6, 0.6, 0.8), "red", (230, 30, 30), _CHAIR),
    Kind("sofa", (1.6, 1.1, 0.85), "green", (30, 130, 40), _SOFA),
    Kind("table", (1.2, 1.0, 0.65), "orange", (245, 140, 25), _TABLE),
    Kind("door", (0.7, 0.45, 1.7), "maroon", (115, 15, 35), _DOOR),
    Kind("window", (1.05, 0.55, 1.1), "cyan", (40, 230, 235), _WINDOW, lift=0.7),
    Kind("bookshelf", (1.25, 0.65, 1.7), "olive", (150, 160, 25), _SHELVES),
    Kind("picture", (0.55, 0.35, 0.6), "magenta", (235, 35, 225), _PICTURE, lift=1.0),
    Kind("counter", (1.7, 1.1, 0.35), "black", (25, 25, 25), _COUNTER, lift=0.55),
    Kind("desk", (1.45, 0.95, 0.85), "yellow", (240, 230, 35), _DESK),
    Kind("curtain", (1.35, 0.55, 1.65), "purple", (130, 35, 170), _PLEATS),
    Kind("refrigerator", (0.65, 0.7, 1.35), "teal", (20, 135, 145), _FRIDGE),
    Kind("shower curtain", (0.5, 0.5, 1.7), "pink", (245, 150, 185), _CUBICLE),
    Kind("toilet", (0.55, 0.65, 0.75), "white", (240, 240, 240), _TOILET),
    Kind("sink", (0.55, 0.55, 0.4), "navy", (20, 25, 120), _SINK, lift=0.6),
    Kind("bathtub", (1.3, 0.9, 0.55), "lavender", (150, 150, 245), _basin(1)),
    Kind("lamp", (0.5, 0.5, 0.55), "lime", (90, 240, 70), _LAMP),
)
SUPPORTS = frozenset({"cabinet", "table", "counter", "desk"})  # flat on top
PORTABLE = frozenset({"picture", "sink", "lamp"})
