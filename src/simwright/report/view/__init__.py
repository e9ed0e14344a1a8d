"""The web page: one asset in 3D, or a library report as tables."""
