"""Image networks from timm, with published weights or those of a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from scenebench.errors import InputError

from .old_weights import is_old, read_old

_restoring = ContextVar("restoring", default=False)
fetched: set[str] = set()  # the hub repositories that this process took weights from


def load_backbone(
    name: str, *, pretrained: bool, weights: Path | None = None, features_only: bool = False
) -> nn.Module:
    """The timm network `name`, such as resnet18.a1_in1k, without its classifier.

    It gives pooled features or, with `features_only`, a list of feature maps. Its weights come
    from the file `weights`, else from timm's hub if `pretrained`, else they are random. In a
    stage that a checkpoint is about to fill, neither the file nor the hub is touched.
    """
    import timm

    try:
        config = timm.get_pretrained_cfg(name)  # raises on an unknown tag
        if not timm.is_model(name):
            raise RuntimeError("no such architecture")
    except RuntimeError as error:
        raise InputError(
            f"timm has no network named {name!r}. Name one such as resnet18.a1_in1k."
        ) from error
    if features_only and config and config.fixed_input_size:
        raise InputError(
            f"The backbone {name} takes images of one size alone. Name a convolutional network, "
            "such as resnet18.a1_in1k."
        )
    shape: dict[str, Any] = {"features_only": True} if features_only else {"num_classes": 0}
    if _restoring.get() or not (pretrained or weights):
        return timm.create_model(name, **shape)
    if weights is not None:
        whole = _from_file(name, weights)
        if not features_only:
            return whole
        source = {"state_dict": whole.state_dict()}
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source, **shape)
    try:
        network = timm.create_model(name, pretrained=True, **shape)
    except Exception as error:  # the hub's client raises its HTTP library's errors as they are
        raise InputError(
            f"The weights of {name} could not be fetched ({_first_line(error)}). Check the "
            "connection to Hugging Face, or name a file in the stage's option `weights`."
        ) from error
    if config and config.hf_hub_id:
        fetched.add(config.hf_hub_id.rstrip("/"))
    return network


def normalize_pixels(pixels: Tensor, backbone: nn.Module) -> Tensor:
    """RGB values (..., 3, H, W) from 0 to 255, as `backbone` was trained to take them."""
    config: Any = backbone.pretrained_cfg
    pixels = pixels.float()
    mean, spread = (255 * pixels.new_tensor(config[key])[:, None, None] for key in ("mean", "std"))
    return (pixels - mean) / spread


@contextmanager
def restoring(active: bool = True) -> Iterator[None]:
    """The engine builds a stage within this when its weights will come from a checkpoint."""
    token = _restoring.set(active)
    try:
        yield
    finally:
        _restoring.reset(token)


def _from_file(name: str, path: Path) -> nn.Module:
    import timm

    if not path.is_file():
        raise InputError(f"{path}: no such file. Name the file that holds the weights of {name}.")
    try:
        # Both drop the `module.` with which the keys of Places365's checkpoints start.
        if is_old(path):
            state = timm.models.clean_state_dict(read_old(path))
        else:
            state = timm.models.load_state_dict(str(path), weights_only=True)
    except Exception as error:  # an unpickler fails in any way on other bytes
        raise InputError(
            f"{path} is not a file of plain tensors, and nothing else is unpickled. "
            "Name a state dict saved by torch.save or safetensors."
        ) from error
    config: Any = timm.get_pretrained_cfg(name)
    body = {
        key: value for key, value in state.items() if key.rpartition(".")[0] != config.classifier
    }
    # With as many classes in the source as in the model, timm demands every key.
    source = {"state_dict": body, "num_classes": 0}
    try:
        if not body:  # timm would turn to its hub
            raise RuntimeError("no weights")
        return timm.create_model(
            name, pretrained=True, num_classes=0, pretrained_cfg_overlay=source
        )
    except RuntimeError as error:
        raise InputError(
            f"{path} does not hold the weights of {name}. Set the stage's option `backbone` to "
            "the architecture that the file was saved from."
        ) from error


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0][:200]
