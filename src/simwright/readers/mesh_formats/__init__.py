"""A reader for each mesh file format. Each returns the file's parts in the file's own units and axes."""
