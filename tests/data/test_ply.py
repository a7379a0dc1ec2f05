import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plyfile import PlyData, PlyElement

from scenebench.data import ply_rows
from scenebench.data.ply import read_ply
from scenebench.errors import InputError
from tests.data.plys import RGB, cloud, columns, rooms, save

POINTS = np.arange(15.0).reshape(5, 3)
XYZ = columns(POINTS, "xyz", "f4")
polygons = st.lists(st.lists(st.integers(0, 4), min_size=0, max_size=5), max_size=9)


@given(polygons, st.lists(st.integers(0, 2), min_size=5, max_size=5), st.booleans())
def test_lists_of_any_lengths_are_read_as_plyfile_wrote_them(tmp_path_factory, faces, views, text):
    vertex = np.empty(5, [("x", "f4"), ("views", "O"), ("y", "f8"), ("z", "i2")])
    face = np.empty(len(faces), [("vertex_index", "O"), ("texcoord", "O"), ("flags", "i4")])
    vertex[:] = [(x, np.arange(n), y, z) for (x, y, z), n in zip(POINTS, views, strict=True)]
    for row, corners in enumerate(faces):
        face[row] = np.array(corners), np.full(2 * len(corners), 0.5), 7
    elements = [
        PlyElement.describe(np.zeros(1, [("focal", "f4")]), "camera"),
        PlyElement.describe(vertex, "vertex"),
        PlyElement.describe(face, "face", {"texcoord": "u2"}, {"texcoord": "f4"}),
    ]
    path = tmp_path_factory.mktemp("ply") / "a.ply"
    PlyData(elements, text=text).write(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ply_rows, "_BLOCK", 3)
        mesh = read_ply(path)
    fans = [[face[0], *face[i : i + 2]] for face in faces for i in range(1, len(face) - 1)]
    assert mesh.points.tolist() == POINTS.tolist()
    assert sorted(mesh.faces.tolist()) == sorted(fans)


def test_big_endian_polygons_are_cut_into_triangles(tmp_path):
    mesh = read_ply(save(tmp_path / "a.ply", XYZ, [[0, 1, 2, 3], [2, 3, 4]], ">"))
    assert mesh.points.tolist() == POINTS.tolist()
    assert mesh.faces.tolist() == [[0, 1, 2], [0, 2, 3], [2, 3, 4]]


@pytest.mark.parametrize("name", ["ipad-ascii", "ipad-y-up", "xyz-only"])
def test_real_files_are_read_as_plyfile_reads_them(real_data, name):
    path = real_data / "ply" / f"{name}.ply"
    mesh, vertex = read_ply(path), PlyData.read(path)["vertex"].data
    ours = mesh.points if mesh.colors is None else np.hstack([mesh.points, mesh.colors])
    assert np.array_equal(ours, np.column_stack([vertex[name] for name in vertex.dtype.names]))


def test_text_keeps_the_digits_of_map_coordinates_that_it_calls_floats(tmp_path):
    path = save(tmp_path / "a.ply", columns(POINTS + 5_000_000.125, "xyz", "f8"), form="text")
    path.write_bytes(path.read_bytes().replace(b"double", b"float"))
    assert np.array_equal(read_ply(path).points, POINTS + 5_000_000.125)


def test_text_may_be_as_windows_and_editors_leave_it(tmp_path):
    path = save(tmp_path / "a.ply", XYZ, form="text", newline=" \r\n")
    text = path.read_bytes().replace(b"3 4 5", b"\r\n-nan(ind)\t4  1.#QNAN").rstrip()
    path.write_bytes(b"\xef\xbb\xbf" + text.replace(b"float x", b"float X"))
    expected = np.where(np.isin(POINTS, (3, 5)), np.nan, POINTS)
    assert np.array_equal(read_ply(path, finite=False).points, expected, equal_nan=True)
    with pytest.raises(InputError, match=r"row 1 .*NaN"):
        read_ply(path)


@pytest.mark.parametrize("form", ["text", "<"])
def test_other_properties_may_have_any_name(tmp_path, form):
    names = ["scalar_Intensität", "Return Number", "X", "twice", "again"]
    vertex = XYZ | {name: np.ones(5, "f4") for name in names}
    path = save(tmp_path / "a.ply", vertex, form=form)
    path.write_bytes(path.read_bytes().replace(b"again\n", b"twice\n\n"))
    assert read_ply(path).points.tolist() == POINTS.tolist()


@pytest.mark.parametrize(("full", "stray"), [(1, 3), (255, 300)])
def test_a_highlight_out_of_range_does_not_darken_the_other_colours(tmp_path, full, stray):
    colors = (POINTS + 100) / 255 * full
    colors[0, 0] = stray
    mesh = read_ply(save(tmp_path / "a.ply", XYZ | columns(colors, RGB, "f4")))
    assert mesh.colors.ravel().tolist() == [255, *range(101, 115)]


def test_colours_that_are_called_signed_are_bytes(tmp_path):
    path = save(tmp_path / "a.ply", XYZ | columns(POINTS + 120, RGB, "u1"))
    path.write_bytes(path.read_bytes().replace(b"uchar", b"char"))
    assert np.array_equal(read_ply(path).colors, POINTS + 120)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"ply\n", b"\n<!DOCTYPE html>", "it is a web page"),
        (b"ply\n", b"PK\3\4", "does not start with 'ply'"),
        (b"end_header", b"", "header has no end"),
        (b"vertex 5", b"vertex 0", "no points"),
        (b"vertex 5", b"point 5", "no points"),
        (b"vertex 5", b"vertex -5", "not a whole number"),
        (b"vertex 5", b"vertex 50000001", "limit of 50,000,000"),
        (b"face 1", b"face 99999999999999999999", "ends in face 2 of"),
        (b"face 1", b"face 0", "more rows than its header declares"),
        (b"float y", b"quad y", "field type 'quad'"),
        (b"float y", b"float u", "lack x, y or z"),
        (b"6 7 8", b"6 7,5 8", "vertex 3 does not fit the header: '6 7,5 8'"),
        (b"6 7 8", b"6 7", "vertex 3 does not fit"),
        (b"3 0 1 2", b"3 0 1 5", "face 1 has a corner that is no vertex"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(tmp_path, old, new, message):
    path = save(tmp_path / "a.ply", XYZ, [[0, 1, 2]], "text")
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(InputError, match=f"a.ply: .*{message}"):
        read_ply(path)


@pytest.mark.parametrize("form", ["text", "<"])
def test_a_file_cut_anywhere_is_refused(tmp_path, form):
    path = save(tmp_path / "a.ply", cloud(rooms(1)[0][:5]), [[0, 1, 2], [1, 2, 3]], form)
    whole = path.read_bytes().removesuffix(b"\n")
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="truncated"):
            read_ply(path)
