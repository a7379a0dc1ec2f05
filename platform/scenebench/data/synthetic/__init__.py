"""Synthetic rooms in ScanRefer's formats, whose captions state true spatial relations."""

from .dataset import RoomOptions, SyntheticRooms, write_rooms

__all__ = ["RoomOptions", "SyntheticRooms", "write_rooms"]
