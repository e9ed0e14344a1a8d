"""OBJ, STL and PLY as tools write them give the right solid, and a damaged file names its cause."""

import random
import struct

import numpy as np
import pytest
import trimesh

from simwright.errors import InputError
from simwright.readers.mesh_files import read_mesh_file

TETRAHEDRON_POINTS = [(0, 0, 0), (0.5, 0, 0), (0, 2, 0), (0, 0, 6)]  # volume 1
TETRAHEDRON_FACES = [(0, 2, 1), (0, 1, 3), (1, 2, 3), (2, 0, 3)]
# If a reader dropped a vertex, the indices would reach the unused last one.
OBJ = "v 0 0 0\nv 0.5 0 0\nv 0 2 0\nv 0 0 6\nv 9 9 9\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n"
ELBOW_OUTLINE = [(3, 0), (3, 1), (1, 1), (1, 2), (0, 2), (0, 0)]  # area 4, perimeter 10


def read_content(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode("cp1252") if isinstance(content, str) else content)
    mesh = read_mesh_file(tmp_path / name)
    return trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False)


def assert_is_tetrahedron(mesh):
    assert sorted(map(tuple, mesh.vertices)) == sorted(TETRAHEDRON_POINTS)
    assert len(mesh.faces) == 4 and mesh.volume == pytest.approx(1)


def create_ascii_stl(name="part", x_offset=0):
    facets = (
        "facet normal 0 0 0\nouter loop\n"
        + "".join(f"vertex {x + x_offset} {y} {z}\n" for x, y, z in (TETRAHEDRON_POINTS[i] for i in face))
        + "endloop\nendfacet\n"
        for face in TETRAHEDRON_FACES
    )
    return f"solid {name}\n{''.join(facets)}endsolid {name}\n"


def create_binary_stl(header=b""):
    corners = np.array(TETRAHEDRON_POINTS)[TETRAHEDRON_FACES].reshape(4, 9)
    records = b"".join(struct.pack("<12x9f2x", *triangle) for triangle in corners)
    return header.ljust(80) + struct.pack("<I", 4) + records


def create_ply(encoding, points=TETRAHEDRON_POINTS, faces=TETRAHEDRON_FACES):
    """Create a file with a scalar before each face's indices, a list after them, and an extra element."""
    header = (
        f"ply\nformat {encoding} 1.0\ncomment Größe\nelement vertex {len(points)}\n"
        "property uchar red\nproperty double x\nproperty double y\nproperty double z\n"
        "element material 1\nproperty list uchar short name\n"
        f"element face {len(faces)}\nproperty short flags\nproperty list uchar int vertex_indices\n"
        "property list ushort float texcoord\nend_header\n"
    )
    rows = [*(("B3d", (7, *point)) for point in points), ("B2h", (2, 5, 6))]
    rows += [(f"hB{len(face)}iH{len(face)}f", (-1, len(face), *face, len(face), *face)) for face in faces]
    if encoding == "ascii":
        return (header + "\n".join(" ".join(map(str, values)) for _, values in rows)).encode("cp1252")
    byte_order = "<" if "little" in encoding else ">"
    return header.encode("cp1252") + b"".join(
        struct.pack(byte_order + types, *values) for types, values in rows
    )


PLY_ENCODINGS = ["ascii", "binary_little_endian", "binary_big_endian"]
TEXT_FORMS = {
    "plain": lambda text: text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "indents": lambda text: "  " + text.replace("\n", "\n  "),
    "one indent": lambda text: text.replace("\n", "\n\t", 1),
    "trailing spaces": lambda text: text.replace("\n", " \n"),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
    "exponents": lambda text: text.replace("0.5", "+5.0E-001"),
    "byte-order mark": lambda text: b"\xef\xbb\xbf" + text.encode("cp1252"),
}
TEXT_FILES = {"a.obj": OBJ, "a.stl": create_ascii_stl(), "a.ply": create_ply("ascii").decode("cp1252")}


@pytest.mark.parametrize("form", TEXT_FORMS)
@pytest.mark.parametrize("name", TEXT_FILES)
def test_white_space_does_not_change_a_text_file(tmp_path, name, form):
    assert_is_tetrahedron(read_content(tmp_path, name, TEXT_FORMS[form](TEXT_FILES[name])))


VALID_FILES = {
    "comments.obj": "# C:\\models\\\n" + OBJ.replace("\n", " # v 1 1 1\n"),
    "names.obj": "mtllib gone.mtl\no Gehäuse\ng f\nusemtl v\ns off\n" + OBJ,
    "continued.obj": OBJ.replace("f 1 3", "f 1 \\\n3").replace("v 0.5", "v \\\n0.5"),
    "colors.obj": OBJ.replace("v 0.5 0 0", "v 0.5 0 0 1 0 0"),
    "corners.obj": "vt 0 0\nvn 0 0 1\n" + OBJ.replace("f 1 3 2", "f 1/1/1 3//1 2/1") + "l 1 5\np 5\n",
    "name.stl": create_ascii_stl("Gehäuse vertex endsolid"),
    "upper.stl": create_ascii_stl().upper(),
    "binary.stl": create_binary_stl(),
    "solid.stl": create_binary_stl(b"solid Geh\xe4use"),
    "padded.stl": create_binary_stl() + b"\r\n",
    **{f"{encoding}.ply": create_ply(encoding) for encoding in PLY_ENCODINGS},
}


@pytest.mark.parametrize("name", VALID_FILES)
def test_a_valid_form_gives_the_same_solid(tmp_path, name):
    assert_is_tetrahedron(read_content(tmp_path, name, VALID_FILES[name]))


def test_a_negative_obj_index_counts_back_from_its_own_line(tmp_path):
    lines = []
    for x_offset in (0, 5):
        lines += [f"o part{x_offset}", *(f"v {x + x_offset} {y} {z}" for x, y, z in TETRAHEDRON_POINTS)]
        lines += [f"f {a - 4} {b - 4} {c - 4}" for a, b, c in TETRAHEDRON_FACES]
    mesh = read_content(tmp_path, "two.obj", "\n".join(lines))
    assert mesh.extents.tolist() == [5.5, 2, 6] and mesh.volume == pytest.approx(2)


def test_every_solid_of_an_stl_is_read(tmp_path):
    mesh = read_content(tmp_path, "two.stl", create_ascii_stl("a") + create_ascii_stl("b", 5))
    assert mesh.extents.tolist() == [5.5, 2, 6] and mesh.volume == pytest.approx(2)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("encoding", PLY_ENCODINGS)
def test_a_ply_may_mix_triangles_quads_and_concave_polygons_far_from_the_origin(tmp_path, encoding, seed):
    points = [(x + 5e7, y, z) for z in (0, 1) for x, y in ELBOW_OUTLINE]  # float32 resolves 4 m there
    sides = [(i, (i + 1) % 6, (i + 1) % 6 + 6, i + 6) for i in range(6)]
    faces = [(5, 4, 3, 2, 1, 0), (6, 7, 8, 9, 10, 11), sides[0][:3], (*sides[0][2:], 0), *sides[1:]]
    faces = [np.roll(face, seed).tolist() for face in random.Random(seed).sample(faces, len(faces))]
    mesh = read_content(tmp_path, "elbow.ply", create_ply(encoding, points, faces))
    mesh.apply_translation([-5e7, 0, 0])
    assert (mesh.area, mesh.volume) == pytest.approx((2 * 4 + 10, 4))


TRUNCATED_FILES = {
    "binary.stl": create_binary_stl(),
    "solid.stl": create_binary_stl(b"solid part"),
    "ascii.stl": create_ascii_stl().encode().removesuffix(b"solid part\n"),
    **{f"{encoding}.ply": create_ply(encoding) for encoding in PLY_ENCODINGS},
}


@pytest.mark.parametrize("name", TRUNCATED_FILES)
def test_a_file_truncated_at_any_byte_is_refused(tmp_path, name):
    content = TRUNCATED_FILES[name]
    for size in range(5, len(content)):
        with pytest.raises(InputError, match=r"cut short|only numbers"):
            read_content(tmp_path, name, content[:size])


INVALID_FILES = {
    "face.obj": (OBJ[:-3], "line 9.*cut short"),
    "vertex.obj": (OBJ + "v 1 2", "line 10.*cut short"),
    "vertices.obj": (OBJ + "v 1 2 3", "line 10.*cut short"),
    "short.obj": (OBJ.replace("v 0.5 0 0", "v 0.5 0"), "line 2.*3 coordinates"),
    "comma.obj": (OBJ.replace(".", ","), "line 2.*decimal point"),
    "joined.obj": (OBJ.replace("v 0.5", "v0.5"), "line 2.*must start with"),
    "zero.obj": (OBJ.replace("f 1 2 4", "f 0 1 3"), "line 7.*index that is 0"),
    "fraction.obj": (OBJ.replace("f 1 2 4", "f 1 2.5 4"), "line 7.*not an integer"),
    "above.obj": (OBJ.replace("f 1 2 4", "f 1 2 6"), "line 7.*not among the file's 5"),
    "below.obj": (OBJ.replace("f 1 2 4", "f 1 2 -6"), "line 7.*not among the file's 5"),
    "nan.obj": (OBJ.replace("0.5", "nan"), "finite"),
    "nurbs.obj": (OBJ + "surf 0 1 0 1 1 2 3 4\n", "free-form"),
    "second.stl": (create_ascii_stl() + create_ascii_stl().rpartition("endloop")[0], "cut short"),
    "comma.stl": (create_ascii_stl().replace(".", ","), "line 6.*decimal point"),
    "quad.stl": (create_ascii_stl().replace("endloop", "vertex 1 1 1\nendloop"), "line 7.*`endloop`"),
    "surplus.stl": (create_binary_stl() + bytes(50), "declares 4 triangles and holds 5"),
    "comma.ply": (create_ply("ascii").replace(b"0.5", b"0,5"), "line 17.*decimal point"),
    "surplus.ply": (create_ply("ascii").replace(b"face 4", b"face 3"), "more values than its header"),
    "huge.ply": (create_ply("ascii").replace(b"face 4", b"face 4000000000000"), "cut short"),
    "type.ply": (create_ply("binary_big_endian").replace(b"double x", b"real x"), "line 6"),
    "cloud.ply": (create_ply("ascii", faces=[]), "no faces"),
    "strips.ply": (create_ply("ascii").replace(b"face 4", b"tristrips 4"), "triangle strips"),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_an_invalid_file_gets_its_name_and_the_cause(tmp_path, name):
    content, expected_cause = INVALID_FILES[name]
    with pytest.raises(InputError, match=f"cannot read .*{name}: .*{expected_cause}"):
        read_content(tmp_path, name, content)


@pytest.mark.parametrize("name", VALID_FILES)
def test_corrupt_bytes_raise_nothing_but_input_error(tmp_path, name):
    rng, content, error_count = random.Random(name), VALID_FILES[name], 0
    for _ in range(60):
        data = bytearray(content.encode("cp1252") if isinstance(content, str) else content)
        for _ in range(4):
            data[rng.randrange(len(data))] = rng.choice(b"\0\xff-9e. \n")
        try:
            read_content(tmp_path, name, bytes(data[: rng.choice([None, -9])]))
        except InputError:
            error_count += 1
    assert error_count


@pytest.mark.parametrize("extension", ["obj", "stl", "ply", "glb"])
def test_a_file_that_trimesh_writes_is_read_as_it_was(tmp_path, extension):
    expected = trimesh.creation.torus(1, 0.3)
    expected.export(file := tmp_path / f"ring.{extension}")
    mesh = read_mesh_file(file, up="Z")
    np.testing.assert_allclose(mesh.vertices[mesh.triangles], expected.triangles, atol=1e-6)


def test_the_real_meshes_have_the_area_and_bounds_that_trimesh_reads(corpus):
    files = sorted((corpus / "meshes").glob("*.ply"))
    assert files
    for file in files:
        expected, mesh = trimesh.load_mesh(file, process=False), read_mesh_file(file)
        actual = trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False)
        assert actual.area == pytest.approx(expected.area), file
        np.testing.assert_allclose(actual.bounds, expected.bounds)
