"""Triangle meshes as arrays: validation, triangulation and primitives. The readers and cookers share them."""
