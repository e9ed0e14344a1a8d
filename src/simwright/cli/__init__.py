"""The command line: parse arguments, run the work, and print a report."""
