"""Fetching known URLs again: how fast each changes, and which are most due."""
