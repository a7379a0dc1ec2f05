"""A store of real runs of all three tasks, tiny and on synthetic data."""

import json
from functools import partial
from pathlib import Path

import scenebench
from scenebench.data.synthetic import RoomOptions, SyntheticRooms

# Each of these does something in Markdown, HTML, Plotly, a spreadsheet or LaTeX.
NAME = "=1+1 **$x$** <img src=//a.invalid/x> :red[a] 5% a_b"
CAPTION = "<b>a</b> ![i](//a.invalid/i) </script> $y$"


def fill(folder: Path, *, steps: int = 4, scenes: int = 6) -> None:
    """Fill the environment's store. `folder` takes a predictions file."""
    submit = partial(scenebench.submit, in_process=True, announce=lambda line: None)
    images = [f"dataset.{side}_images={3 * scenes}" for side in ("train", "val")]
    images += ["dataset.test_images=1", f"train.steps={steps}"]
    (much,) = submit("much", "demo-images", overrides=images, name="captioner")
    again = {"overrides": images, "from_run": much.id, "freeze": ["captioner"]}
    submit("much", "demo-images", sweeps=["pooling=average,voting"], name="pooled", **again)

    rooms = [f"dataset.{side}_scenes={scenes}" for side in ("train", "val")]
    rooms += ["dataset.test_scenes=1", "dataset.points=512", f"train.steps={steps}"]
    rooms += ["detector=gt-boxes", "search.max_words=16"]
    submit("more", "demo", overrides=rooms, sweeps=["slgc.layers=1,2"], seeds=2, name="depth")
    submit("edgeconv", "demo", overrides=rooms, name="edges")

    source = SyntheticRooms(RoomOptions(train_scenes=scenes, val_scenes=scenes, test_scenes=1))
    score = partial(scenebench.score, "synthetic-rooms", root=source.folder.root, setting="layout")
    # Two files made from the annotations, which differ in one caption and miss one object a room.
    for file, name in (("copied", "copied"), ("marked", NAME)):
        document = {
            scene_id: [
                {"box": scene.boxes[row].tolist(), "score": 0.9, "caption": text}
                for row, text in list({d.region: d.text for d in scene.descriptions}.items())[1:]
            ]
            for scene_id, scene in source.annotations("val").items()
        }
        if name == NAME:
            document[min(document)][0]["caption"] = CAPTION
        (path := folder / f"{file}.json").write_text(json.dumps(document))
        score(path, name=name)
