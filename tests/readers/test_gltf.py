"""glTF scenes give the geometry that the glTF 2.0 specification defines."""

import base64
import json
import struct

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from simwright.errors import InputError, LimitError
from simwright.readers.mesh_files import read_mesh_file

POINTS = np.array([(0, 0, 0), (1, 0, 0), (0, 2, 0), (0, 0, 3)], "<f4")  # a tetrahedron of volume 1
INDICES = np.array([0, 2, 1, 0, 1, 3, 1, 2, 3, 2, 0, 3], "<u2")
COMPONENT_TYPES = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "float32": 5126}
INSTANCING = "EXT_mesh_gpu_instancing"


class GltfBuilder:
    """A document that starts with one node, which holds the tetrahedron."""

    def __init__(self, directory):
        self.directory, self.buffer = directory, b""
        self.root = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": []}
        self.primitive = {"attributes": {"POSITION": self.add_accessor(POINTS)}}
        self.primitive["indices"] = self.add_accessor(INDICES)
        self.node = {"mesh": 0}
        self.root |= {
            "meshes": [{"primitives": [self.primitive]}],
            "nodes": [self.node],
            "scenes": [{"nodes": [0]}],
        }

    def add_accessor(self, values, dtype=None, **properties):
        values, index = np.asarray(values, dtype).reshape(len(values), -1), len(self.root["accessors"])
        view = {"buffer": 0, "byteOffset": len(self.buffer), "byteLength": values.nbytes}
        self.root["bufferViews"].append(view)
        self.buffer += values.tobytes() + bytes(-values.nbytes % 4)
        accessor = {
            "bufferView": index,
            "count": len(values),
            "componentType": COMPONENT_TYPES[values.dtype.name],
        }
        accessor["type"] = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[values.shape[1]]
        self.root["accessors"].append(accessor | properties)
        return index

    def encode_glb(self):
        text = json.dumps(self.root | {"buffers": [{"byteLength": len(self.buffer)}]}).encode()
        chunks = {b"JSON": text + b" " * (-len(text) % 4), b"BIN\0": self.buffer}
        body = b"".join(struct.pack("<I4s", len(data), name) + data for name, data in chunks.items())
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body

    def read_scene(self, uri=None):
        file = self.directory / ("scene.gltf" if uri else "scene.glb")
        buffers = [{"byteLength": len(self.buffer), "uri": uri}]
        file.write_bytes(json.dumps(self.root | {"buffers": buffers}).encode() if uri else self.encode_glb())
        mesh = read_mesh_file(file, up="Z")
        return trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False)


@pytest.fixture
def builder(tmp_path):
    return GltfBuilder(tmp_path)


def assert_solid(mesh, expected_points=POINTS, expected_volume=1):
    distances = np.linalg.norm(mesh.vertices[:, None] - expected_points, axis=2)
    assert len(mesh.vertices) == len(expected_points) and distances.min(axis=0).max() < 1e-4
    assert mesh.volume == pytest.approx(expected_volume, rel=1e-4)


@pytest.mark.parametrize("uri", ["my%20m%C3%B6del.bin", "my mödel.bin", "./my%20mödel.bin"])
def test_a_buffer_uri_is_percent_decoded(builder, tmp_path, uri):
    (tmp_path / "my mödel.bin").write_bytes(builder.buffer)
    assert_solid(builder.read_scene(uri))


def test_a_buffer_may_be_a_data_uri(builder):
    assert_solid(
        builder.read_scene(
            f"data:application/octet-stream;base64,{base64.b64encode(builder.buffer).decode()}"
        )
    )


def test_a_node_may_hold_a_mesh_and_a_camera(builder):
    builder.root["cameras"] = [{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}}]
    builder.node["camera"] = 0
    assert_solid(builder.read_scene())


@pytest.mark.parametrize("seed", range(5))
def test_instances_are_transformed_by_their_node_and_its_parent_and_face_outwards(builder, seed):
    rng = np.random.default_rng(seed)
    rotations, translations = Rotation.random(3, rng=rng), rng.normal(size=(3, 3))
    scales = rng.uniform(1, 2, (3, 3)) * rng.choice([-1, 1], (3, 3))
    attributes = {"TRANSLATION": translations, "ROTATION": rotations.as_quat(), "SCALE": scales}
    attributes = {name: builder.add_accessor(values, "<f4") for name, values in attributes.items()}
    node_rotation = Rotation.random(rng=rng)
    builder.node |= {
        "extensions": {INSTANCING: {"attributes": attributes}},
        "rotation": node_rotation.as_quat().tolist(),
    }
    builder.root["nodes"].append(
        {"children": [0], "matrix": [-2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 7, 8, 9, 1]}
    )
    builder.root |= {"scenes": [{"nodes": [1]}], "extensionsRequired": [INSTANCING]}
    points = np.concatenate([rotations[i].apply(POINTS * scales[i]) + translations[i] for i in range(3)])
    expected_points = node_rotation.apply(points) * [-2, 1, 1] + [7, 8, 9]
    assert_solid(builder.read_scene(), expected_points, 2 * np.abs(scales.prod(axis=1)).sum())


def test_only_the_triangles_of_the_default_scene_are_read(builder):
    builder.root["nodes"].append({"mesh": 0, "translation": [5, 0, 0]})
    builder.root |= {"scenes": [{"nodes": [0]}, {"nodes": [1]}], "scene": 1}
    lines = {"attributes": {"POSITION": builder.add_accessor(POINTS * 9)}, "mode": 1}
    builder.root["meshes"][0]["primitives"].append(lines)
    assert_solid(builder.read_scene(), np.add(POINTS, [5, 0, 0]))


def test_a_triangle_strip_alternates_its_winding(builder):
    builder.primitive |= {"mode": 5, "indices": builder.add_accessor([0, 2, 1, 3, 0, 2], "u1")}
    assert_solid(builder.read_scene())


def test_a_triangle_fan_shares_its_first_vertex(builder):
    builder.primitive |= {"mode": 6, "indices": builder.add_accessor([3, 0, 1, 2, 0], "u1")}
    builder.root["meshes"][0]["primitives"].append(
        {"attributes": {"POSITION": builder.add_accessor(POINTS[[0, 2, 1]])}}
    )
    assert_solid(builder.read_scene())


def test_interleaved_quantized_points_are_normalized(builder):
    rows = np.column_stack([np.ones(4), np.sign(POINTS) * 32767])
    index = builder.add_accessor(rows, "<i2", type="VEC3", byteOffset=2, normalized=True)
    builder.root["bufferViews"][index]["byteStride"] = 8
    builder.primitive["attributes"]["POSITION"] = index
    builder.node["scale"] = [1, 2, 3]
    builder.root["extensionsRequired"] = ["KHR_mesh_quantization", "KHR_texture_basisu"]
    assert_solid(builder.read_scene())


def test_a_sparse_morph_target_is_applied_with_its_default_weight(builder):
    indices = {"bufferView": builder.add_accessor([3], "u1"), "componentType": COMPONENT_TYPES["uint8"]}
    sparse = {
        "count": 1,
        "indices": indices,
        "values": {"bufferView": builder.add_accessor([(0, 0, 6)], "<f4")},
    }
    index = builder.add_accessor(POINTS, sparse=sparse)
    del builder.root["accessors"][index]["bufferView"]
    builder.primitive["targets"] = [{"POSITION": index}]
    builder.root["meshes"][0]["weights"] = [0.5]
    assert_solid(builder.read_scene(), POINTS * [1, 1, 2], 2)


def test_a_skinned_mesh_follows_its_joints_and_not_its_node(builder):
    inverse_bind = builder.add_accessor([[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, -1, 0, 0, 1]], "<f4")
    builder.root["nodes"].append({"scale": [2, 2, 2]})
    builder.root |= {
        "skins": [{"joints": [1], "inverseBindMatrices": inverse_bind}],
        "scenes": [{"nodes": [0, 1]}],
    }
    builder.node |= {"skin": 0, "scale": [100, 100, 100]}
    builder.primitive["attributes"]["JOINTS_0"] = builder.add_accessor(np.zeros((4, 4)), "u1")
    builder.primitive["attributes"]["WEIGHTS_0"] = builder.add_accessor([(1, 0, 0, 0)] * 4, "<f4")
    assert_solid(builder.read_scene(), 2 * (POINTS - [1, 0, 0]), 8)


@pytest.mark.parametrize(
    ("changes", "expected_cause"),
    [
        ({"extensionsRequired": ["KHR_draco_mesh_compression"]}, "Draco compression"),
        ({"extensionsRequired": ["EXT_meshopt_compression"]}, "meshopt compression"),
        ({"extensionsRequired": ["ACME_geometry"]}, "requires the extension ACME_geometry"),
        ({"asset": {"version": "1.0"}}, "glTF 1.0"),
        ({"nodes": [{"mesh": 0, "children": [0]}]}, "its own ancestor"),
        ({"nodes": [{"mesh": -1}]}, r"meshes\[-1\]"),
        ({"nodes": [{}]}, "no faces"),
        ({"meshes": [{}]}, "primitives"),
        ({"bufferViews": [{"buffer": 0, "byteLength": 47}]}, r"exceeds bufferViews\[0\]"),
    ],
)
def test_an_unsupported_or_damaged_document_names_the_cause(builder, changes, expected_cause):
    builder.root |= changes
    with pytest.raises(InputError, match=f"scene.glb: .*{expected_cause}"):
        builder.read_scene()


@pytest.mark.parametrize(
    ("uri", "expected_cause"),
    [
        ("gone.bin", "is missing"),
        ("cut.bin", "is cut short"),
        ("%2E%2E/a.bin", "is outside"),
        ("file:a.bin", "is outside"),
    ],
)
def test_an_unusable_buffer_is_named(builder, tmp_path, uri, expected_cause):
    (tmp_path / "cut.bin").write_bytes(builder.buffer[:-1])
    with pytest.raises(InputError, match=f"buffer {uri} {expected_cause}"):
        builder.read_scene(uri)


def test_a_glb_truncated_at_any_byte_is_refused(builder, tmp_path):
    data = builder.encode_glb()
    for size in range(1, len(data)):
        (tmp_path / "cut.glb").write_bytes(data[:size])
        with pytest.raises(InputError, match="cut short"):
            read_mesh_file(tmp_path / "cut.glb")


def test_instances_past_the_triangle_limit_are_refused_before_they_are_expanded(builder):
    builder.primitive["indices"] = builder.add_accessor(np.tile(INDICES, 2000))
    builder.node["extensions"] = {
        INSTANCING: {"attributes": {"SCALE": builder.add_accessor(np.ones((5000, 3)), "<f4")}}
    }
    with pytest.raises(LimitError, match="40,000,000 triangles"):
        builder.read_scene()
