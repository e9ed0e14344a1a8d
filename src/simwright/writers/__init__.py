"""Layers over an asset: animations, bakes, fixes and props."""
