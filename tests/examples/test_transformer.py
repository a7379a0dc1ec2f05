import ast
from pathlib import Path

import pytest
import torch

import scenebench
from scenebench import api
from scenebench.data.vocabulary import MARKERS
from scenebench.registry import select
from scenebench.testing import assert_conforms
from tests.scaffold.sizes import small

PACKAGE = Path(__file__).parents[2] / "examples/transformer"


def test_it_imports_only_the_public_api():
    nodes = [n for file in PACKAGE.rglob("*.py") for n in ast.walk(ast.parse(file.read_text()))]
    imports = [(n.module, a.name) for n in nodes if isinstance(n, ast.ImportFrom) for a in n.names]
    imports += [(a.name, "") for n in nodes if isinstance(n, ast.Import) for a in n.names]
    ours = {(module, name) for module, name in imports if module.startswith("scenebench")}
    assert set() < ours <= {("scenebench.api", name) for name in api.__all__}


def test_it_keeps_the_contract():
    assert_conforms(PACKAGE)


@pytest.mark.parametrize(
    ("name", "preset", "overrides"),
    [("relative-attention", "demo-images", []), ("transformer", "demo", ["search.mode=beam"])],
)
def test_it_runs_on_scans_and_images(name, preset, overrides):
    overrides = [*small("stage", preset), *overrides]
    (run,) = scenebench.submit(f"{PACKAGE}:{name}", preset, overrides=overrides, in_process=True)
    assert run.scores


@pytest.mark.parametrize(("modality", "axes"), [("scan", 3), ("image", 2)])
def test_the_encoder_sees_where_regions_lie_from_each_other_and_not_the_origin(modality, axes):
    torch.manual_seed(0)
    component = select(f"{PACKAGE}:relative-attention")[0].component
    widths = {"region_width": 8, "context_width": 8}
    setup = api.Setup(modality=modality, vocabulary=api.Vocabulary(MARKERS), **widths)
    encoder = component.build(component.options(), setup).eval()
    low, features = 5 * torch.rand(1, 6, axes), torch.randn(1, 6, 8)
    real = torch.ones(1, 6, dtype=torch.bool)

    def nodes(low):
        regions = api.Regions(torch.cat([low, low + 1], -1), real.float(), features, real)
        targets = api.Targets(torch.zeros(6, dtype=torch.long), torch.arange(6))
        context = api.Context(features[0], features[0, :, None], real.T)
        return encoder(api.Batch(("a",)), regions, targets, context)[0].graph.nodes

    torch.testing.assert_close(nodes(low + 3), nodes(low), atol=1e-4, rtol=0)
    assert not torch.allclose(nodes(low.flip(1)), nodes(low), atol=1e-3)
