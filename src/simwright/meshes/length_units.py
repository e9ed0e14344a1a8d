"""The length units in which a mesh file or a size may be given."""

METERS_PER_LENGTH_UNIT = {"um": 1e-6, "µm": 1e-6, "μm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "in": 0.0254}
