"""The names of the engines, for modules that must not import NumPy."""

ENGINE_NAMES = ("mujoco", "rapier", "physx")
ENGINE_CHOICES = ("auto", *ENGINE_NAMES)
