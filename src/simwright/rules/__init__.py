"""The rules of `check`: their declaration, selection, execution and automatic fixes."""
