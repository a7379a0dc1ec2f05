"""Scenes whose annotations are built when they are asked for, and not kept."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from scenebench.records import Annotations


class LazyScenes(Mapping[str, Annotations]):
    def __init__(self, ids: Iterable[str], build: Callable[[str], Annotations]) -> None:
        self._ids = dict.fromkeys(ids)
        self._build = build

    def __getitem__(self, scene_id: str) -> Annotations:
        if scene_id not in self._ids:
            raise KeyError(scene_id)
        return self._build(scene_id)

    def __contains__(self, scene_id: object) -> bool:
        return scene_id in self._ids

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)
