"""The manual's examples work, and its links lead somewhere."""

import re
from collections import Counter
from dataclasses import fields
from pathlib import Path

from scenebench.config import resolve
from scenebench.config.resolving import SECTIONS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```.*?\n(.*?)^ *```", re.S | re.M)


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


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.M)
    slugs = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


def test_links_lead_to_files_and_headings():
    links = [
        (page.name, page.parent / (file or page.name), anchor)
        for page in PAGES
        for file, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", FENCED.sub("", page.read_text())
        )
    ]
    assert sum(bool(anchor) for *_, anchor in links) > 10
    assert [link for link in links if not link[1].exists()] == []
    assert [link for link in links if link[2] and link[2] not in anchors(link[1])] == []


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text().partition("## Pages")[2]
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in table] == []
