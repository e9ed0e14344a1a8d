"""Physics engines, each behind the `Engine` protocol."""
