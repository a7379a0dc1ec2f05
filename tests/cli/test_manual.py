"""Every command in the manual is understood, and those that need no server or real data run."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from benchmarks.generated import write_genome, write_scans, write_sun
from scenebench.cli import app
from scenebench.config import refuse_idle, resolve, variants
from scenebench.registry import use_snapshots
from scenebench.store import open_store
from tests.cli.eager import find_everything
from tests.data.plys import cloud, rooms, save
from tests.store.keep_release import FOLDER
from tests.test_docs import FENCED, PAGES, ROOT

# What stands for the reader's own values, and for each synopsis an example.
VALUES = {"N": "2", "S": "1", "P": "strict", "OUT": "out.html", "A": "boxes", "B": "boxes"}
VALUES |= {"PLUGIN": "more", "CONFIG": "demo", "KEY=VALUE": "seed=1", "STAGE": "detector"}
VALUES |= {"KEY=A,B": "slgc.layers=1,2", "./my-encoder:NAME": "./my-encoder:my-encoder"}
# The configs that train in a second or two, and what makes them.
SMALL = {
    "scanrefer-layout": ["train.steps=1", "search.max_words=3"],
    "experiments/self-critical.yaml": ["train.steps=1", "search.max_words=3"],
    "demo-images": ["train.steps=1", "dataset.train_images=16", "dataset.val_images=2"],
}
# These need a server, other hosts or a well trained run. Their own tests have those.
PARSED = ("leaderboard", "cluster up", "cluster status", "cluster down", "cluster init ssh")
PARSED += ("data label-scenes",)


def commands(page):
    """The words after `platform` of each command in a code block, a synopsis's options and all."""
    for block in FENCED.findall(page.read_text()):
        joined = re.sub(r"\\\n|\n +(?=\[--)", " ", block)
        for line in re.findall(r"^ *(?:\w+=\S+ )*platform (.*)", joined, re.M):
            line = re.sub(r"(?<=\S) {3,}[a-z].*", "", line)  # a remark in a second column
            line = re.sub(r"(?<= )\[(.*?)\](?=\.\.\.| |$)", r"\1", line).replace("...", "")
            words = shlex.split(line, comments=True)
            yield [VALUES.get(word, word.partition("|")[0]) for word in words]


def find(words):
    """The command that the words start with, its name, and the other words."""
    command, count = get_command(app), 0
    while hasattr(command, "commands") and words[count:] and not words[count].startswith("-"):
        command, count = command.commands[words[count]], count + 1
    return command, " ".join(words[:count]), words[count:]


def resolve_submit(given, specs):
    """Keeps each named run's spec in `specs`, for the commands that start from it."""
    plugin, config, overrides = given["plugin"], given["config"], given["overrides"] or ()
    resolved = []
    for variant in variants(config, overrides, given["sweeps"] or ()):
        parent = specs.get(variant.start) or specs.get(given["from_run"])
        arguments = plugin, config, overrides, given["freeze"] or ()
        resolved.append(resolve(*arguments, variant=variant, parent=parent))
        if name := variant.name or given["name"]:
            specs[name] = resolved[-1].to_json()
    refuse_idle(overrides, resolved)
    use_snapshots(())


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Each data set's root, with predictions on it in `a.json`."""
    folder = tmp_path_factory.mktemp("data")
    write_scans(folder / "scanrefer", 3)
    write_genome(genome := folder / "visual-genome", 44, predictions=5)
    sides = json.loads((genome / "densecap_splits.json").read_text())
    shutil.copytree(genome, test := folder / "visual-genome test")
    (test / "densecap_splits.json").write_text(
        json.dumps(sides | {"val": [], "test": sides["val"]})
    )
    labels = "".join(f"{n},{'ab'[n % 2]}\n" for n in range(44))
    (folder / "labels.csv").write_text(f"id,label\n{labels}")
    write_sun(sun := folder / "sun397", 2, 2)
    for side in ("Training", "Testing"):
        shutil.copy(sun / f"{side}_01.txt", sun / f"{side}_03.txt")
    return folder


@pytest.fixture
def desk(data, home, tmp_path, monkeypatch):
    """The reader's folder, and a store with the trained runs `scans`, `boxes` and `images`."""
    shutil.unpack_archive(max(FOLDER.iterdir()), home, filter="data")
    with open_store() as store:
        find_everything(store.find("scans").folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("experiments").symlink_to(ROOT / "experiments")
    Path(".ssh").mkdir()
    Path(".ssh/scenebench").touch()
    shutil.copy(data / "visual-genome/images/0.jpg", "photo.jpg")
    save(Path("scan.ply"), cloud(rooms(1)[0]))


def filled(words, data, last):
    """With synthetic data and a stored run where the page has DIR, RUN and the like."""
    images = "photo.jpg" in words
    dataset = next((w for w in words if (data / w).is_dir() and "/" not in w), None)
    dataset = dataset or ("visual-genome" if "DATASET" in words else "scanrefer")
    root = data / (f"{dataset} test" if "test" in words else dataset)
    values = {"DIR": root, "dataset.root=DIR": f"dataset.root={root}", "DATASET": dataset}
    scans = (
        "scans" if words[0] in ("caption", "evaluate") else "boxes"
    )  # whose stored captions exist
    values |= {"RUN": "images" if images else scans, "NEW": last}
    if words[0] == "score":
        values |= {words[2]: root / "a.json", "labels.csv": data / "labels.csv"}
    if words[:2] == ["data", "check"]:  # no one data set takes both of its options
        words = [word for word in words if word not in ("--partition", VALUES["N"])]
        values["FILE"] = data / "labels.csv"
    return [str(values.get(word, word)) for word in words]


def test_no_command_is_overlooked():
    blocks = [block for page in PAGES for block in FENCED.findall(page.read_text())]
    lines = re.findall(r"(?<!: )(?<!`)\bplatform [a-z]", "\n".join(blocks))  # not as quoted
    assert sum(1 for page in PAGES for _ in commands(page)) == len(lines) > 50


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(commands(page))],
    ids=lambda page: page.name,
)
def test_the_commands_of_a_page_work(page, desk, data, platform):
    specs, last = {}, None
    if page.name == "checking.md":
        platform("plugins", "new", "relation-encoder", "my-encoder")
    for words in commands(page):
        words = filled([w.replace("~", str(Path.home())) for w in words], data, last)
        command, name, rest = find(words)
        given = command.make_context(name, rest).params
        if name in PARSED or page.name == "tutorial.md":  # which test_tutorial.py runs
            continue
        if name == "submit":
            resolve_submit(given, specs)
            if given["config"] not in SMALL:
                continue
            words += [f"--set={key}" for key in SMALL[given["config"]]]
        words += ["--in-process"] * (name in ("submit", "evaluate"))
        status, out, errors = platform(*words)
        assert status == 0, f"{shlex.join(words)}\n{errors}"
        if name == "evaluate":
            last = re.search(r"\b[0-9a-f]{10}\b", out)[0]


def test_commands_and_options_named_in_the_text_exist():
    named = [
        (page.name, text.split())
        for page in PAGES
        for text in re.findall(r"`platform ([^`]+)`", FENCED.sub("", page.read_text()))
    ]
    assert len(named) > 20
    for page, words in named:
        command, _, rest = find([word.partition("\\|")[0] for word in words])
        known = {"--help", *(flag for option in command.params for flag in option.opts)}
        assert set(re.findall(r"--[a-z-]+", " ".join(rest))) <= known, (page, words)
