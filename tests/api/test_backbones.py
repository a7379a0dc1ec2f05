import pickle
import struct

import pytest
import timm
import torch
from safetensors.torch import save_file

from scenebench import api
from scenebench.api.backbones import restoring
from scenebench.api.old_weights import read_old

NAME = "test_resnet"


@pytest.fixture(autouse=True)
def no_hub(monkeypatch):
    def refuse(*arguments, **keywords):
        raise ConnectionError("no network")

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", refuse)


@pytest.fixture(scope="module")
def trained():
    return timm.create_model(NAME, num_classes=365).state_dict()


@pytest.mark.parametrize("features_only", [False, True])
@pytest.mark.parametrize("name", ["places365.pth.tar", "places365.safetensors"])
def test_a_file_is_read_as_places365_ships_it(tmp_path, trained, name, features_only):
    if name.endswith("tar"):  # from DataParallel, in torch's first format
        state = {f"module.{k}": v for k, v in trained.items() if "num_batches" not in k}
        saved = {"epoch": 90, "arch": NAME, "state_dict": state, "best_prec1": 54.7}
        torch.save(saved, tmp_path / name, _use_new_zipfile_serialization=False)
    else:
        save_file(trained, tmp_path / name)
    network = api.load_backbone(
        NAME, pretrained=True, weights=tmp_path / name, features_only=features_only
    )
    assert all(torch.equal(value, trained[key]) for key, value in network.state_dict().items())


class Arbitrary:
    pass


def test_the_old_format_keeps_shared_and_strided_tensors(tmp_path):
    whole = torch.arange(24.0).view(4, 6)
    state = {"all": whole, "part": whole[1:, 2:].T, "count": torch.tensor(7), "h": whole.half()}
    torch.save(state, tmp_path / "old", _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_old(tmp_path / "old"), state, rtol=0, atol=0)


def test_the_old_format_takes_parameters_and_a_checkpoint_s_other_tensors(tmp_path):
    state = {
        "weight": torch.nn.Parameter(torch.rand(3)),
        "mask": torch.tensor([True, False]),
        "index": torch.arange(3, dtype=torch.int32),
    }
    saved = {"state_dict": state, "random": torch.get_rng_state()}
    torch.save(saved, tmp_path / "old", _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_old(tmp_path / "old"), state, rtol=0, atol=0)


def python_2_file(path, size, stride):
    """As before torch 0.4: byte strings, and a tensor on a part of a CUDA storage of 0 to 9."""
    storage = "(S'storage'\nctorch\nFloatStorage\nS'7'\nS'cuda:0'\nL10L\n(S'8'\nL2L\nL8L\nttQ"
    tensor = f"ctorch._utils\n_rebuild_tensor\n({storage}L1L\n(L{size}L\nt(L{stride}L\nttR"
    state = f"ccollections\nOrderedDict\n((l(lS'caf\\xe9'\na{tensor}aatR."
    head = b"".join(pickle.dumps(item, 2) for item in (0x1950A86A20F9469CFC6C, 1001, {}))
    numbers = struct.pack("<q10f", 10, *range(10))
    path.write_bytes(head + state.encode() + pickle.dumps(["7"], 2) + numbers)
    return path


def test_the_old_format_is_read_as_python_2_wrote_it(tmp_path):
    state = read_old(python_2_file(tmp_path / "old", size=3, stride=2))
    assert {name: value.tolist() for name, value in state.items()} == {"café": [3, 5, 7]}


@pytest.mark.parametrize("stride", [2, -1, 2**60])  # the last times 16 bytes overflows to 0
def test_an_old_tensor_that_leaves_its_storage_is_refused(tmp_path, stride):
    path = python_2_file(tmp_path / "old", size=5, stride=stride)
    with pytest.raises(api.InputError, match="not a file of plain tensors"):
        api.load_backbone(NAME, pretrained=True, weights=path)


@pytest.mark.parametrize("fault", ["object", "truncated", "huge"])
def test_an_old_file_with_more_or_less_than_tensors_is_refused(tmp_path, trained, fault):
    extra = {"object": {"more": Arbitrary()}, "huge": {"more": torch.ones(1).expand(10**12)}}
    path = tmp_path / "old.pth.tar"
    torch.save(trained | extra.get(fault, {}), path, _use_new_zipfile_serialization=False)
    if fault == "truncated":
        path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(api.InputError, match="not a file of plain tensors"):
        api.load_backbone(NAME, pretrained=True, weights=path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b"", "not a file of plain tensors"),
        (b"<html>Not found</html>", "not a file of plain tensors"),
        (b"hello\n", "not a file of plain tensors"),
        ({"state_dict": {}, "model": Arbitrary()}, "nothing else is unpickled"),
        ([torch.zeros(1)], "not a file of plain tensors"),
        ({}, "does not hold the weights"),
        ({"conv1.0.weight": torch.zeros(1)}, "does not hold the weights"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    path = tmp_path / "weights.pth"
    if isinstance(content, bytes):
        path.write_bytes(content)
    elif content is not None:
        torch.save(content, path)
    with pytest.raises(api.InputError, match=message):
        api.load_backbone(NAME, pretrained=True, weights=path)


def test_a_file_that_lacks_one_layer_is_refused(tmp_path, trained):
    torch.save({k: v for k, v in trained.items() if k != "bn1.bias"}, tmp_path / "part.pth")
    with pytest.raises(api.InputError, match="does not hold the weights"):
        api.load_backbone(NAME, pretrained=True, weights=tmp_path / "part.pth")


@pytest.mark.parametrize(
    ("name", "message"),
    [("resnet17", "no network named"), ("resnet18.nope", "no network named"), (NAME, "fetched")],
)
def test_an_unknown_name_or_an_absent_hub_gets_a_message(name, message):
    with pytest.raises(api.InputError, match=message):
        api.load_backbone(name, pretrained=True)


def test_a_stage_that_awaits_a_checkpoint_touches_neither_hub_nor_file(tmp_path):
    with restoring():
        for weights in (None, tmp_path / "gone.pth"):
            assert api.load_backbone(NAME, pretrained=True, weights=weights).num_classes == 0


@pytest.mark.parametrize(
    ("square", "shapes"), [(True, [32, 32, 32, 32]), (False, [32, 48, 96, 32])]
)
def test_whole_image_features_have_unit_length_at_any_shape_and_never_train(square, shapes):
    backbone, seen = api.load_backbone(NAME, pretrained=False), []
    backbone.register_forward_pre_hook(lambda _, pixels: seen.extend(pixels[0].shape[2:]))
    features = api.ImageFeatures(backbone, (32,), square=square).train()
    pixels = tuple(torch.full((3, *shape), 9, dtype=torch.uint8) for shape in [(20, 30), (900, 1)])
    vectors = features(api.Batch(("a", "b"), pixels=pixels))
    assert (seen, vectors.shape) == (shapes, (2, features.width))
    assert vectors.norm(dim=1).tolist() == pytest.approx([1, 1])
    assert (vectors.requires_grad, backbone.training) == (False, False)


def test_a_network_of_one_input_size_is_refused_at_any_other():
    network = api.load_backbone("test_vit", pretrained=False)
    batch = api.Batch(("a",), pixels=(torch.zeros(3, 40, 48),))
    assert api.ImageFeatures(network, (160,), square=True)(batch).shape == (1, 64)
    with pytest.raises(api.InputError, match="`size` to 160"):
        api.ImageFeatures(network, (224,), square=True)
    with pytest.raises(api.InputError, match="convolutional"):
        api.ImageFeatures(network, (160,), square=False)
    with pytest.raises(api.InputError, match="convolutional"):
        api.load_backbone("swin_tiny_patch4_window7_224", pretrained=False, features_only=True)
