"""The point kernels, through their public functions: on one CPU thread, and on a GPU if any."""

import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from scenebench_kernels import ball_query, farthest_point_sample, plain, three_nn

from .timing import Comparison, time_interleaved

POINTS, CENTERS, RADIUS, NEIGHBORS = 40_000, 2048, 0.2, 64  # VoteNet's first layer
TUNED_ON = 3  # the first scans, scene0000_00 to scene0002_00

SAMPLING = f"sampling {CENTERS:,}"
BALLS = f"ball query, {CENTERS:,} centres, r = {RADIUS}"
THREE_NN = f"three-NN among {CENTERS:,}"

Cloud = NDArray[np.float32]
Call = Callable[[], object]


def comparisons(data: Path | None) -> Iterator[Comparison]:
    random = np.random.default_rng(0)
    if data:
        scans = real_scans(data, random)
        groups = {"scans tuned on": scans[:TUNED_ON], "other scans": scans[TUNED_ON:]}
    else:
        groups = {"synthetic rooms": synthetic_rooms(4, random)}
    last_kind, last = list(groups.items())[-1]

    if torch.cuda.is_available():
        for clouds in (last, [tile(last, random)]):
            yield from on_device(torch.from_numpy(np.stack(clouds)).cuda(), last_kind)
    if not (find_spec("fpsample") and find_spec("scipy")):
        print("No CPU kernel rows: their peers need `pip install '.[bench]'`.", file=sys.stderr)
        return
    for kind, clouds in groups.items():
        yield from on_cpu(clouds, f"{len(clouds)} {kind}")
    for kind, clouds in groups.items():
        yield from on_cpu([tile(clouds, random)], f"{kind}, tiled")
    stray = last[0].copy()
    stray[POINTS // 2] = 1e6
    yield from on_cpu([stray], f"one of the {last_kind}, with a far outlier")


def real_scans(data: Path, random: np.random.Generator) -> list[Cloud]:
    folder = data / "scanrefer-scans" / "scannet_data"
    paths = sorted(folder.glob("*[0-9]_vert.npy"))
    if len(paths) <= TUNED_ON:
        raise SystemExit(f"{folder} must hold more than {TUNED_ON} scans as *_vert.npy")
    scans = (np.load(path)[:, :3] for path in paths)
    return [random.choice(scan, POINTS, replace=len(scan) < POINTS) for scan in scans]


def synthetic_rooms(count: int, random: np.random.Generator) -> list[Cloud]:
    from scenebench.data.synthetic import layout, surfaces

    passes = -(-POINTS // surfaces.POINTS)  # each scan of a room draws new points
    rooms = [
        np.vstack([surfaces.scan_room(room, random).vertices[:, :3] for _ in range(passes)])
        for room in islice(layout.draw_rooms(random), count)
    ]
    return [random.choice(room, POINTS, replace=False) for room in rooms]


def tile(clouds: Sequence[Cloud], random: np.random.Generator) -> Cloud:
    """Ten rooms side by side, their points shuffled together."""
    pitch = max(np.ptp(cloud, axis=0).max() for cloud in clouds)
    rooms = [clouds[i % len(clouds)] for i in range(10)]
    moved = [
        room - room.min(axis=0) + pitch * np.array([i % 5, i // 5, 0], np.float32)
        for i, room in enumerate(rooms)
    ]
    return random.permutation(np.vstack(moved))


def centers_of(points: Tensor) -> Tensor:
    return points.take_along_dim(farthest_point_sample(points, CENTERS)[..., None], dim=1)


def our_calls(points: Tensor, centers: Tensor) -> dict[str, Call]:
    return {
        SAMPLING: partial(farthest_point_sample, points, CENTERS),
        BALLS: partial(ball_query, points, centers, RADIUS, NEIGHBORS),
        THREE_NN: partial(three_nn, points, centers),
    }


def cpu_peers(cloud: Cloud, centers: Cloud) -> dict[str, list[Call]]:
    """Each peer in several settings, of which the fastest counts. All build their index."""
    import fpsample
    from scipy.spatial import cKDTree

    quick = partial(cKDTree, balanced_tree=False, compact_nodes=False)
    trees = [cKDTree, quick, partial(quick, leafsize=64)]

    def balls(tree: Callable[[Cloud], cKDTree]) -> object:
        # Lists in index order; cutting and padding them is not charged to the peer.
        return tree(cloud).query_ball_point(centers, RADIUS, return_sorted=True)

    def neighbors(tree: Callable[[Cloud], cKDTree]) -> object:
        return tree(centers).query(cloud, k=3)

    return {
        SAMPLING: [
            partial(fpsample.fps_sampling, cloud, CENTERS, 0),
            partial(fpsample.bucket_fps_kdtree_sampling, cloud, CENTERS, 0),
            *(
                partial(fpsample.bucket_fps_kdline_sampling, cloud, CENTERS, height, 0)
                for height in range(4, 10)
            ),
        ],
        BALLS: [partial(balls, tree) for tree in trees],
        THREE_NN: [partial(neighbors, tree) for tree in trees],
    }


def race(ours: Call, peers: list[Call]) -> tuple[float, float]:
    """Our seconds and the fastest peer's. A trial run first drops the hopeless settings."""
    trial = time_interleaved(*peers, repeats=1, warmups=0)
    close = [peer for peer, seconds in zip(peers, trial, strict=True) if seconds < 1.5 * min(trial)]
    our_time, *their_times = time_interleaved(ours, *close, repeats=5)
    return our_time, min(their_times)


def on_cpu(clouds: Sequence[Cloud], source: str) -> Iterator[Comparison]:
    batches = [torch.from_numpy(cloud)[None] for cloud in clouds]
    calls = [
        (our_calls(points, centers), cpu_peers(points[0].numpy(), centers[0].numpy()))
        for points, centers in zip(batches, map(centers_of, batches), strict=True)
    ]
    for work, peer, target in (
        (SAMPLING, "fpsample, fastest exact method", 2),
        (BALLS, "SciPy cKDTree", 5),
        (THREE_NN, "SciPy cKDTree", 2),
    ):
        times = [race(ours[work], peers[work]) for ours, peers in calls]
        our_time, their_time = map(statistics.mean, zip(*times, strict=True))
        worst = min(theirs / ours for ours, theirs in times)
        yield Comparison(
            work=f"{work}, {len(clouds[0]):,} points",
            peer=peer,
            ours=our_time * 1e3,
            theirs=their_time * 1e3,
            unit="ms",
            ratio=their_time / our_time,
            target=target,
            remark=source + (f"; worst {worst:.1f}x" if len(clouds) > 1 else ""),
        )


def device_peers(points: Tensor, centers: Tensor) -> dict[str, dict[str, Call]]:
    compiled = partial(torch.compile, dynamic=False)
    step = compiled(plain.sampling_step)
    peers: dict[str, dict[str, Call]] = {
        "compiled PyTorch": {
            SAMPLING: partial(plain.farthest_point_sample, points, CENTERS, step),
            BALLS: partial(compiled(plain.ball_query), points, centers, RADIUS**2, NEIGHBORS),
            THREE_NN: partial(compiled(plain.three_nn), points, centers),
        }
    }
    if find_spec("torch_cluster"):  # a CUDA extension, which has to be built for the machine
        from torch_cluster import fps, knn, radius

        batch, size, _ = points.shape
        clouds = torch.arange(batch, device=points.device)
        x, y = points.flatten(0, 1), centers.flatten(0, 1)
        of_x, of_y = clouds.repeat_interleave(size), clouds.repeat_interleave(CENTERS)
        peers["torch-cluster"] = {
            SAMPLING: partial(fps, x, of_x, CENTERS / size, random_start=False, batch_size=batch),
            BALLS: partial(radius, x, y, RADIUS, of_x, of_y, NEIGHBORS, batch_size=batch),
            THREE_NN: partial(knn, y, x, 3, of_y, of_x, batch_size=batch),
        }
    return peers


def on_device(points: Tensor, source: str) -> Iterator[Comparison]:
    centers = centers_of(points)
    peers = device_peers(points, centers)

    def finished(call: Call) -> None:
        call()
        torch.get_device_module(points.device).synchronize()

    for work, ours in our_calls(points, centers).items():
        calls = [ours, *(peer[work] for peer in peers.values())]
        our_time, *times = time_interleaved(*(partial(finished, c) for c in calls), warmups=2)
        (their_time, fastest), *others = sorted(zip(times, peers, strict=True))
        yield Comparison(
            work=f"GPU: {work}, {len(points)} x {points.shape[1]:,} points",
            peer=fastest,
            ours=our_time * 1e3,
            theirs=their_time * 1e3,
            unit="ms",
            ratio=their_time / our_time,
            target=2,
            remark="; ".join([source, *(f"{name} {t * 1e3:.1f} ms" for t, name in others)]),
        )
