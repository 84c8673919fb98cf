"""This package's commands. Each parses its arguments, calls one function and prints."""
