"""The manual's examples work, and its links lead somewhere."""

import re
from dataclasses import fields
from pathlib import Path

from scenebench.config import resolve
from scenebench.config.resolving import SECTIONS
from scenebench.records import silent
from scenebench.runs.execute import execute
from scenebench.runs.plan import plan_training
from tests.registry.installing import installed

ROOT = Path(__file__).parents[1]


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


def test_the_example_plugin_trains(tmp_path):
    tiny = ["train.steps=2", "dataset.train_scenes=4", "dataset.val_scenes=2", "detector=gt-boxes"]
    with installed(tmp_path, my_encoder=block("plugins.md", "python")):
        plan = plan_training(resolve("nearest", "demo", ["nearest.neighbors=3", *tiny]))
        results = execute(plan, tmp_path, silent)
    assert plan.plugins["nearest"]["package"] == "my_encoder"
    assert "cider@0.5" in [score.name for score in results[0].scores]


def test_the_example_config_resolves(tmp_path):
    (tmp_path / "mine.yaml").write_text(block("configuration.md", "yaml"))
    spec = resolve("more", str(tmp_path / "mine.yaml"))
    assert (spec.train.learning_rate, spec.stages[1].options.layers) == (1e-3, 2)


def test_every_config_key_is_documented():
    page = (ROOT / "docs" / "configuration.md").read_text()
    names = [field.name for options in SECTIONS.values() for field in fields(options)]
    assert [name for name in names if f".{name}`" not in page] == []


def test_links_lead_to_files():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [
        (p, link) for p in pages for link in re.findall(r"\]\((?!http)([^)#]+)", p.read_text())
    ]
    assert len(links) > 10
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
