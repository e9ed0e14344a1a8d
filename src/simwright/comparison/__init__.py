"""Run one asset on several engines, and report where they disagree."""
