"""Parsing a fetch: its scope decision and its outlinks."""
