"""Writing a cooked asset as MJCF, URDF or USDZ, and its colliders as GLB or OBJ."""
