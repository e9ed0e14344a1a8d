"""Store to Model: the parser, with one file for each concept."""
