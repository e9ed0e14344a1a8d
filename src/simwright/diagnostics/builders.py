"""Notes on a store that is filled from arrays. Their examples are Python."""

from simwright.diagnostics.note_type import NoteType

ABSENT_COLUMN = NoteType(
    "SW011",
    "absent-column",
    "info",
    "write the column, to get the same result as from USD",
    page="""
    A store omits a column whose default when absent differs from its USD fallback.

    The same prim in USD would get the fallback, so the two can simulate differently.

    ```diff
    -PrimBatch("/Box").define_cube().apply_collision().write(store)
    +PrimBatch("/Box").define_cube(size=2).apply_collision().write(store)
    ```
    """,
)

WRITE_DROPS_SCHEMAS = NoteType(
    "SW190",
    "write-drops-schemas",
    "warning",
    "apply every API again in the batch, or apply none",
    needs="stage",
    page="""
    A second write to a prim applies different API schemas from the first.

    A batch's API schemas replace the prim's previous ones, so those that it omits are removed.

    ```diff
     PrimBatch("/Box").define_cube().apply_collision().write(store)
    -PrimBatch("/Box").define_cube().apply_rigid_body().write(store)
    +PrimBatch("/Box").define_cube().apply_collision().apply_rigid_body().write(store)
    ```
    """,
)

WRITE_DROPS_TRANSFORM = NoteType(
    "SW191",
    "write-drops-transform",
    "warning",
    "give the transform in every batch",
    needs="stage",
    page="""
    A second write to a prim gives no transform.

    Every batch replaces the local transform, so it is reset to the identity.

    ```diff
     PrimBatch("/Box").define_cube(position=(0, 0, 1)).write(store)
    -PrimBatch("/Box").define_cube(size=0.5).write(store)
    +PrimBatch("/Box").define_cube(size=0.5, position=(0, 0, 1)).write(store)
    ```
    """,
)
