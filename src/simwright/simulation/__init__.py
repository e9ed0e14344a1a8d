"""Prim paths, argument validation, events and recording, over any engine."""
