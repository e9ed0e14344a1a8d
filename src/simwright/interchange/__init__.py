"""What `diff` and `export` share: MJCF and URDF as models, and views of a model that no format dictates."""
