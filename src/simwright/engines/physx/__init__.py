"""The PhysX 5.3.1 engine, on a CPU, through the SAPIEN binding. It needs the `physx` extra."""
