"""Synthetic rooms and images in the real data sets' formats, with captions that are true."""

from .dataset import RoomOptions, SyntheticRooms, write_rooms
from .images import PictureOptions, SyntheticImages, write_images

__all__ = [
    "PictureOptions",
    "RoomOptions",
    "SyntheticImages",
    "SyntheticRooms",
    "write_images",
    "write_rooms",
]
