"""File suffixes and URL syntax. This module does not load OpenUSD."""

import re

USD_LAYER_SUFFIXES = (".usd", ".usda", ".usdc")
USD_FILE_SUFFIXES = (*USD_LAYER_SUFFIXES, ".usdz")
MESH_FILE_SUFFIXES = (".obj", ".stl", ".ply", ".glb", ".gltf")
URL_SCHEME_PATTERN = r"[A-Za-z][A-Za-z0-9+.-]+:"  # at least two characters, unlike a Windows drive
URL_PATTERN = re.compile(f"{URL_SCHEME_PATTERN}/")
