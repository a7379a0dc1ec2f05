"""A synthetic room, and the forms in which people's programs save one."""

from itertools import islice

import numpy as np

from scenebench.data.synthetic.layout import draw_rooms
from scenebench.data.synthetic.surfaces import scan_room

TYPES = {"f4": "float", "f8": "double", "u1": "uchar", "u2": "ushort", "i4": "int"}
FORMATS = {"text": "ascii", "<": "binary_little_endian", ">": "binary_big_endian"}
RGB = ("red", "green", "blue")


def rooms(count, seed=7):
    """(N, 9) rows of xyz, RGB and normal for each."""
    rng = np.random.default_rng(seed)
    return [scan_room(room, rng).vertices.astype(float) for room in islice(draw_rooms(rng), count)]


def columns(values, names, kind):
    return {name: values[:, i].astype(kind) for i, name in enumerate(names)}


def save(path, vertex, faces=None, form="<", newline="\n", comment="made for a test"):
    """Written without plyfile or the reader. `vertex` maps names to columns."""
    header = ["ply", f"format {FORMATS[form]} 1.0", f"comment {comment}"]
    header.append(f"element vertex {len(next(iter(vertex.values())))}")
    header += [f"property {TYPES[x.dtype.str[1:]]} {name}" for name, x in vertex.items()]
    if faces is not None:
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
    with path.open("wb") as file:
        file.write(newline.join([*header, "end_header", ""]).encode())
        if form == "text":
            digits = ["%.17g" if x.dtype == "f8" else "%.9g" for x in vertex.values()]
            np.savetxt(file, np.column_stack([*vertex.values()]), digits, newline=newline)
        else:
            kinds = [(name, x.dtype.newbyteorder(form)) for name, x in vertex.items()]
            file.write(np.rec.fromarrays([*vertex.values()], dtype=kinds).tobytes())
        for face in () if faces is None else faces:
            if form == "text":
                file.write(f"{len(face)} {' '.join(map(str, face))}{newline}".encode())
            else:
                file.write(bytes([len(face)]) + np.array(face, f"{form}i4").tobytes())
    return path


def cloud(room, points=None, kind="f4"):
    xyz = room[:, :3] if points is None else points
    return columns(xyz, "xyz", kind) | columns(room[:, 3:6], RGB, "u1")


def y_up(points):
    return points[..., [0, 2, 1]] * [1, 1, -1]


def turned(points, degrees):
    """Anticlockwise about z."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def write_forms(folder, room):
    """For each form's file, the function that takes the room's points to the file's."""
    xyz, rgb, count = room[:, :3], room[:, 3:6], len(room)
    clean, bare = cloud(room), columns(xyz, "xyz", "f4")
    faces = np.arange(count // 3 * 3).reshape(-1, 3).tolist()
    holes = np.insert(room, np.arange(0, count, 50), [np.nan, 0, np.inf, *[0] * 6], axis=0)
    extra = {"quality": np.ones(count, "f8"), **clean, "alpha": np.full(count, 255, "u1")}

    def far(points):
        return np.add(points, [512_345.678, 5_412_345.678, 321])

    def millimetres(points):
        return 1000 * y_up(points)

    forms = {
        "clean": (clean, {}),
        "ascii": (clean, {"form": "text"}),
        "big-endian": (clean, {"form": ">"}),
        "double": (cloud(room, kind="f8"), {}),
        "mesh": (clean, {"faces": faces}),
        "ascii-polygons": (clean, {"faces": [[0, 1, 2, 3], *faces], "form": "text"}),
        "float-colours": (bare | columns(rgb / 255, RGB, "f4"), {}),
        "float-colours-to-255": (bare | columns(rgb, RGB, "f4"), {}),
        "16-bit-colours": (bare | columns(rgb * 257, RGB, "u2"), {}),
        "diffuse": (bare | columns(rgb, [f"diffuse_{name}" for name in RGB], "u1"), {}),
        "crlf": (clean, {"newline": "\r\n", "comment": "TextureFile küche.png"}),
        "crlf-ascii": (clean, {"newline": "\r\n", "form": "text"}),
        "extra": (extra, {}),
        "nan": (cloud(holes), {}),
        "nan-ascii": (cloud(holes), {"form": "text"}),
        "zeros": (cloud(np.vstack([np.zeros((999, 9)), room])), {}),
        "far": (cloud(room, far(xyz), "f8"), {}),
        "far-ascii": (cloud(room, far(xyz), "f8"), {"form": "text"}),
        "y-up": (cloud(room, y_up(xyz)), {}),
        "millimetres": (cloud(room, millimetres(xyz), "f8"), {}),
    }
    moves = {"far": far, "far-ascii": far, "y-up": y_up, "millimetres": millimetres}
    return {
        save(folder / f"{name}.ply", vertex, **options): moves.get(name, np.asarray)
        for name, (vertex, options) in forms.items()
    }
