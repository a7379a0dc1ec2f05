"""From images of any size to a backbone's feature maps."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from scenebench.api import InputError, load_backbone, normalize_pixels

from .options import FeatureOptions

STRIDE = 16
Maps = tuple[Tensor, ...]  # of one image, each (C, H, W)


def together(function: Callable[..., Sequence[Tensor]], images: Sequence[Maps]) -> list[Maps]:
    """Apply a function of batches to each image: at once if their sizes agree, and never padded."""
    if len({maps[0].shape for maps in images}) > 1:
        return [together(function, [maps])[0] for maps in images]
    outputs = function(*(torch.stack(level) for level in zip(*images, strict=True)))
    return list(zip(*(output.unbind() for output in outputs), strict=True))


class Trunk(nn.Module):
    """A VGG's map conv5_3, or any other network's maps at strides 16 and 32."""

    def __init__(self, options: FeatureOptions) -> None:
        super().__init__()
        self.options, self.is_vgg = options, options.backbone.startswith("vgg")
        network: Any = load_backbone(
            options.backbone,
            pretrained=options.pretrained,
            weights=options.weights,
            features_only=not self.is_vgg,
        )
        self.network = network
        if self.is_vgg:
            del network.features[-1]  # the last pooling, which RoI align replaces
            self.channels: list[int] = [network.num_features]
        elif network.feature_info.reduction()[-2:] == [STRIDE, 2 * STRIDE]:
            self.channels = network.feature_info.channels()[-2:]
        else:
            raise InputError(
                f"The backbone {options.backbone} has no maps at strides 16 and 32. "
                "Name a convolutional network, such as resnet18.a1_in1k."
            )
        self.layers.to(memory_format=torch.channels_last).eval()
        self._freeze()
        self.cache: dict[bytes, Maps] = {}
        self.cached_bytes = 0
        self.register_load_state_dict_post_hook(Trunk._forget)  # type: ignore[no-untyped-call]

    @property
    def layers(self) -> Any:
        return self.network.features if self.is_vgg else self.network

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.layers.eval()  # a few images a step are too few for batch statistics
        return self

    def resize(self, pixels: Tensor) -> Tensor:
        from torchvision.transforms.v2.functional import resize

        options, sides = self.options, pixels.shape[1:]
        scale = min(options.short_side / min(sides), options.long_side / max(sides))
        size = [max(2 * STRIDE, round(side * scale)) for side in sides]
        resized: Tensor = resize(pixels, [options.short_side] * 2 if options.square else size)
        return resized

    def forward(self, images: Sequence[Tensor]) -> list[Maps]:
        """The maps of resized images."""
        if self.options.cache_gb and not any(w.requires_grad for w in self.layers.parameters()):
            return [self._remember(image) for image in images]
        return together(self._maps, [(image,) for image in images])

    def _maps(self, images: Tensor) -> list[Tensor]:
        pixels = normalize_pixels(images, self.network)
        output = self.layers(pixels.contiguous(memory_format=torch.channels_last))
        maps = [output] if self.is_vgg else [_standardize(level) for level in output[-2:]]
        for level in maps:
            if level.requires_grad:
                level.register_hook(lambda gradient: gradient * self.options.trunk_gradient)
        return maps

    def _remember(self, image: Tensor) -> Maps:
        """Keyed by content, so a mirrored image is another image.

        A full cache stays as it is: an epoch's order would evict each entry before its reuse.
        """
        digest = hashlib.sha256(image.cpu().numpy().tobytes())
        key = digest.digest() + repr((image.shape, torch.is_autocast_enabled())).encode()
        if key in self.cache:
            return tuple(level.to(image.device) for level in self.cache[key])
        maps = tuple(level[0] for level in self._maps(image[None]))
        size = sum(level.nbytes for level in maps)
        if self.cached_bytes + size <= self.options.cache_gb * 1e9:
            self.cache[key] = tuple(level.cpu() for level in maps)
            self.cached_bytes += size
        return maps

    def _forget(self, _: object) -> None:
        self.cache, self.cached_bytes = {}, 0

    @torch.no_grad()
    def _freeze(self) -> None:
        side = 8 * STRIDE

        def decide(layer: nn.Module, _: object, output: Tensor) -> None:
            layer.requires_grad_(side // output.shape[-1] > self.options.frozen_stride)

        self.layers.requires_grad_(False)
        if self.options.frozen_stride < 2 * STRIDE:
            hooks = [layer.register_forward_hook(decide) for layer in self.layers.children()]
            self.layers(torch.zeros(1, 3, side, side))
            for hook in hooks:
                hook.remove()


def _standardize(maps: Tensor) -> Tensor:
    """Zero mean and unit spread at each cell, so that one initialisation suits every backbone."""
    return functional.layer_norm(maps.movedim(1, -1), maps.shape[1:2]).movedim(-1, 1)
