"""Runtime trials: build a test scene around an asset, simulate it, and return a verdict."""
