"""The camera frames of a scan, and the geometry between their pixels and its points."""

from dataclasses import dataclass

import torch
from torch import Tensor

from scenebench.records import FrameArrays

DEPTH_TOLERANCE = 0.05  # metres, as in ScanRefer's projection of multiview features


@dataclass(frozen=True, eq=False)
class Frames:
    """K >= 1 RGB-D frames of one scan. A camera looks along z, with x right and y down.

    A pixel is (u, v), column and row, with its centre at whole numbers.
    """

    colors: Tensor  # (K, 3, H, W) uint8 RGB
    depths: Tensor  # (K, H, W) float32 metres along the camera's z; 0 where there is none
    # (K, 4, 4) from the camera to the frame of the points. Augmentation moves the cameras with
    # the scan and leaves the pictures alone, so under a flip the determinant is -1.
    poses: Tensor
    intrinsics: Tensor  # (3, 3) of colours and depths alike

    @classmethod
    def of(cls, arrays: FrameArrays) -> "Frames":
        """From a sample's arrays."""
        return cls(
            colors=torch.tensor(arrays.colors).permute(0, 3, 1, 2),
            depths=torch.from_numpy(arrays.depths.astype("float32")).div_(1000),
            poses=torch.tensor(arrays.poses, dtype=torch.float32),
            intrinsics=torch.tensor(arrays.intrinsics, dtype=torch.float32),
        )

    def pick(self, index: Tensor | slice) -> "Frames":
        """Some of the frames."""
        return Frames(self.colors[index], self.depths[index], self.poses[index], self.intrinsics)

    def project(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The pixels (K, N, 2) and depths (K, N) of (N, 3) points, or of (K, N, 3).

        A pixel may lie outside the picture, and means nothing where the depth is not positive.
        """
        with torch.autocast(points.device.type, enabled=False):  # 16 bits lose centimetres
            local = (points.float() - self.poses[:, None, :3, 3]) @ self.poses[:, :3, :3]
            depths = local[..., 2]
            return local @ self.intrinsics[:2].T / depths[..., None].clamp(min=1e-6), depths

    def locate(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The points' pixels (K, N, 2), and whether each frame sees them there (K, N).

        A frame sees a point whose depth is within 5 cm of the one it measured at that pixel.
        """
        pixels, depths = self.project(points)
        height, width = self.depths.shape[1:]
        u, v = pixels.round().unbind(-1)
        inside = (u >= 0) & (u < width) & (v >= 0) & (v < height) & (depths > 0)
        measured = self.depths.flatten(1).gather(1, (v * width + u).where(inside, 0).long())
        return pixels, inside & (measured > 0) & ((measured - depths).abs() <= DEPTH_TOLERANCE)

    def lift(self) -> Tensor:
        """The point (K, H, W, 3) that each pixel shows. It means nothing where the depth is 0."""
        rows, columns = (torch.arange(n, device=self.depths.device) for n in self.depths.shape[1:])
        pixels = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1)
        slopes = (pixels - self.intrinsics[:2, 2]) / self.intrinsics.diagonal()[:2]
        local = torch.cat([slopes * self.depths[..., None], self.depths[..., None]], dim=-1)
        with torch.autocast(local.device.type, enabled=False):
            return local @ self.poses[:, None, :3, :3].mT + self.poses[:, None, None, :3, 3]
