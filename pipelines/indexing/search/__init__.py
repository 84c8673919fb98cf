"""Updating the search index from the tables."""
