"""Explanations as data: each prim's authored values, their effective values, and the reasons."""
