"""USD stages and mesh files to a Store and a Source."""
