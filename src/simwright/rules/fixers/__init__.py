"""The automatic fixes of `check --fix`, for findings whose intended result is unambiguous."""
