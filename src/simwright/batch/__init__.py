"""Many assets, each isolated from the others."""
