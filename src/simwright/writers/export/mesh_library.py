"""The mesh files beside an MJCF or URDF file."""

import hashlib

from simwright.meshes.mesh_types import Mesh

_DIGEST_LENGTH = 12
_MAX_STEM_LENGTH = 40


def format_obj(mesh: Mesh, first_index: int = 1) -> str:
    """Return the `v` and `f` lines of an OBJ file, in which the first vertex of `mesh` is `first_index`."""
    vertex_lines = "v %.9g %.9g %.9g\n" * len(mesh.vertices) % tuple(mesh.vertices.ravel().tolist())
    return vertex_lines + "f %d %d %d\n" * len(mesh.triangles) % tuple(
        (mesh.triangles + first_index).ravel().tolist()
    )


class MeshLibrary:
    """Names each distinct mesh by its content, so that no export changes a file that another refers to.

    Attributes:
        files: The bytes of each file, by its path relative to the exported file.
    """

    def __init__(self, directory_name: str) -> None:
        self.files: dict[str, bytes] = {}
        self._directory_name = directory_name
        self._paths_by_mesh: dict[Mesh, str] = {}
        self._paths_by_digest: dict[str, str] = {}

    def add_mesh(self, mesh: Mesh, name: str) -> str:
        """Return the relative path of the file that holds `mesh`. If it is new, `name` starts its name."""
        if mesh not in self._paths_by_mesh:
            content = format_obj(mesh).encode()
            digest = hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]
            path = self._paths_by_digest.setdefault(
                digest, f"{self._directory_name}/{name[-_MAX_STEM_LENGTH:]}_{digest}.obj"
            )
            self._paths_by_mesh[mesh], self.files[path] = path, content
        return self._paths_by_mesh[mesh]
