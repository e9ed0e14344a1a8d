"""Rules for robots, and for what PhysX loses of one that was converted from MJCF or URDF."""
