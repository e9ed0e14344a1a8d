"""The column store, its builders, and the source behind it. Usable with no USD at all."""
