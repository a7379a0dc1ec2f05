"""The manual's examples work, and its links lead somewhere."""

import re
from dataclasses import fields
from pathlib import Path

from scenebench.config import resolve
from scenebench.config.resolving import SECTIONS

ROOT = Path(__file__).parents[1]


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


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
