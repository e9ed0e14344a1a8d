"""The physical comparison of two assets, each USD, MJCF or URDF."""
