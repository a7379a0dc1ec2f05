"""Small synthetic folders in the publishers' layouts."""

import json

import numpy as np
from PIL import Image

from scenebench.data.catalog import BUILT_IN

SIZE = (40, 30)
BOX = (4, 6, 10, 8)  # x, y, width, height
RED, GREY = (255, 0, 0), (120, 120, 120)


def dataset(name, root, **options):
    kind, build = BUILT_IN[name]
    return build(kind(root=root, **options))


def picture(size=SIZE, tint=0):
    """Grey, with `BOX` in red."""
    image = Image.new("RGB", size, GREY)
    x, y, width, height = BOX
    image.paste(RED, (x, y, x + width, y + height))
    image.putpixel((size[0] - 1, size[1] - 1), (120, 120, tint))
    return image


def save(image, path, kind="PNG", orientation=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[0x0112] = orientation or 1
    image.save(path, kind, **({"exif": exif} if orientation else {}))
    return path


def region(phrase="A red box.", box=BOX):
    return {"phrase": phrase, **dict(zip(("x", "y", "width", "height"), box, strict=True))}


def write_json(path, content):
    path.write_text(json.dumps(content), encoding="utf-8")
    return path


def write_genome(root, regions=None, *, version="1.2", folders=("images",)):
    """Images 1 and 2 are train, 3 is val and 4 is test. `regions` replaces those of val."""
    image_key, own_key, of_key = {
        "1.0": ("id", "id", "image"),
        "1.2": ("image_id", "region_id", "image_id"),
    }[version]
    entries, sizes = [], []
    for image in (1, 2, 3, 4):
        save(picture(tint=image), root / folders[image % len(folders)] / f"{image}.jpg")
        own = regions if image == 3 and regions is not None else [region()]
        own = [{**r, own_key: image * 100 + n, of_key: image} for n, r in enumerate(own)]
        entries.append({"id": image, "regions": own})
        sizes.insert(0, {image_key: image, "width": SIZE[0], "height": SIZE[1], "coco_id": None})
    write_json(root / "region_descriptions.json", entries)
    write_json(root / "image_data.json", sizes)
    write_json(root / "densecap_splits.json", {"train": [1, 2], "val": [3], "test": [4]})
    return root


def edit_json(path, change):
    content = json.loads(path.read_bytes())
    change(content)
    write_json(path, content)


def draw(data, image="3", split="val", seed=0, augment=False):
    scene = data.annotations(split)[image]
    return data.sample(image, scene, np.random.default_rng(seed), augment=augment)


def red_box(pixels):
    rows, columns = np.nonzero((pixels[..., 0] > 187) & (pixels[..., 1] < 60))
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
